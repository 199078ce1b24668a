"""`dict`, its views, and its subclasses in `collections`."""

import collections
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msc.compiler.frontend.storage import fetch, put
from msc.compiler.library.python import hashing
from msc.compiler.library.python.marks import methods_of


def store(self: Any, key: Any, value: Any) -> None:
    put(self, "values", hashing.insert(self, key), value)


def _pairs(source: Any, named: Any) -> Iterator[Any]:
    yield from source.items() if isinstance(source, dict) else source
    yield from named.items()


@dataclass(frozen=True, eq=False, repr=False)
class View:
    table: Any
    kind: str

    def __len__(self) -> Any:
        return hashing.count(self.table)

    def __iter__(self) -> Iterator[Any]:
        for row in hashing.rows(self.table):
            if self.kind == "items":
                yield fetch(self.table, "keys", row), fetch(self.table, "values", row)
            else:
                yield fetch(self.table, self.kind, row)

    def __reversed__(self) -> Any:
        return reversed(list(self))

    def __contains__(self, item: Any) -> bool:
        return item in self.table if self.kind == "keys" else any(candidate == item for candidate in self)

    def __eq__(self, other: Any) -> Any:
        return self._is_comparable(other) and len(self) == len(other) and self <= other

    def _is_comparable(self, other: Any) -> bool:
        return self.kind != "values" and isinstance(other, View | set | frozenset)

    def __le__(self, other: Any) -> Any:
        return all(item in other for item in self) if self._is_comparable(other) else NotImplemented

    def __ge__(self, other: Any) -> Any:
        return all(item in self for item in other) if self._is_comparable(other) else NotImplemented

    def __lt__(self, other: Any) -> Any:
        return len(self) < len(other) and self <= other if self._is_comparable(other) else NotImplemented

    def __gt__(self, other: Any) -> Any:
        return len(self) > len(other) and self >= other if self._is_comparable(other) else NotImplemented

    def isdisjoint(self, other: Any) -> bool:
        return not any(item in self for item in other)

    def __and__(self, other: Any) -> Any:
        return set(self).intersection(other)

    def __or__(self, other: Any) -> Any:
        return set(self).union(other)

    def __sub__(self, other: Any) -> Any:
        return set(self).difference(other)

    def __rsub__(self, other: Any) -> Any:
        return set(other).difference(self)

    def __xor__(self, other: Any) -> Any:
        return set(self).symmetric_difference(other)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __repr__(self) -> str:
        return f"dict_{self.kind}({list(self)})"


@methods_of(dict, collections.OrderedDict)
class DictMethods:
    def update(self: Any, source: Any = (), /, **named: Any) -> None:
        for key, value in _pairs(source, named):
            store(self, key, value)

    __init__ = update
    __setitem__ = store
    __len__ = hashing.count
    clear = hashing.clear

    def __getitem__(self: Any, key: Any) -> Any:
        row = hashing.find(self, key)
        if row < 0:
            if hasattr(self, "__missing__"):
                return self.__missing__(key)
            raise KeyError(key)
        return fetch(self, "values", row)

    def __delitem__(self: Any, key: Any) -> None:
        dict.pop(self, key)

    def __contains__(self: Any, key: Any) -> Any:
        return hashing.find(self, key) >= 0

    def __iter__(self: Any) -> Iterator[Any]:
        for row in hashing.rows(self):
            yield fetch(self, "keys", row)

    def __reversed__(self: Any) -> Any:
        return reversed(list(self))

    def keys(self: Any) -> View:
        return View(self, "keys")

    def values(self: Any) -> View:
        return View(self, "values")

    def items(self: Any) -> View:
        return View(self, "items")

    def get(self: Any, key: Any, default: Any = None, /) -> Any:
        row = hashing.find(self, key)
        return default if row < 0 else fetch(self, "values", row)

    def setdefault(self: Any, key: Any, default: Any = None) -> Any:
        row = hashing.find(self, key)
        if row >= 0:
            return fetch(self, "values", row)
        store(self, key, default)
        return default

    def pop(self: Any, key: Any, *default: Any) -> Any:
        row = hashing.find(self, key)
        if row < 0:
            if default:
                return default[0]
            raise KeyError(key)
        value = fetch(self, "values", row)
        hashing.remove(self, row)
        return value

    def popitem(self: Any, last: Any = True) -> Any:
        if not self:
            raise KeyError("dictionary is empty" if type(self) is not dict else "popitem(): dictionary is empty")
        row = hashing.end_row(self, last)
        pair = fetch(self, "keys", row), fetch(self, "values", row)
        hashing.remove(self, row)
        return pair

    def move_to_end(self: Any, key: Any, last: Any = True) -> None:
        value = dict.pop(self, key)
        rest = [] if last else [*self.items()]
        if not last:
            hashing.clear(self)
        store(self, key, value)
        dict.update(self, rest)

    def copy(self: Any) -> Any:
        return collections.OrderedDict(self) if isinstance(self, collections.OrderedDict) else dict(self)

    def fromkeys(cls: Any, keys: Any, value: Any = None) -> Any:
        result = cls()
        for key in keys:
            result[key] = value
        return result

    def __or__(self: Any, other: Any) -> Any:
        if not isinstance(other, dict):
            return NotImplemented
        result = self.copy()
        result.update(other)
        return result

    def __ior__(self: Any, other: Any) -> Any:
        self.update(other)
        return self

    def __eq__(self: Any, other: Any) -> Any:
        if not isinstance(other, dict):
            return NotImplemented
        if isinstance(self, collections.OrderedDict) and isinstance(other, collections.OrderedDict):
            return list(self.items()) == list(other.items())
        return len(self) == len(other) and all(key in other and other[key] == value for key, value in self.items())

    def __ne__(self: Any, other: Any) -> Any:
        return not self == other if isinstance(other, dict) else NotImplemented


@methods_of(collections.defaultdict)
class DefaultDictMethods:
    def __init__(self: Any, factory: Any = None, source: Any = (), /, **named: Any) -> None:
        self.default_factory = factory
        dict.update(self, source, **named)

    def __missing__(self: Any, key: Any) -> Any:
        if self.default_factory is None:
            raise KeyError(key)
        value = self.default_factory()
        store(self, key, value)
        return value

    def copy(self: Any) -> Any:
        return collections.defaultdict(self.default_factory, self)


def _count(self: Any, source: Any, named: Any, sign: int) -> None:
    if isinstance(source, dict):
        for key, times in source.items():
            store(self, key, self.get(key, 0) + sign * times)
    elif source is not None:
        for key in source:
            store(self, key, self.get(key, 0) + sign)
    if named:
        _count(self, named, {}, sign)


def _combined(a: Any, b: Any, combine: Any) -> Any:
    result: Any = collections.Counter()
    for key in [*a, *(key for key in b if key not in a)]:
        if (times := combine(a[key], b[key])) > 0:
            result[key] = times
    return result


def _keep_positive(self: Any) -> Any:
    for key in [key for key, times in self.items() if not times > 0]:
        dict.pop(self, key)
    return self


@methods_of(collections.Counter)
class CounterMethods:
    def update(self: Any, source: Any = None, /, **named: Any) -> None:
        _count(self, source, named, 1)

    __init__ = update

    def subtract(self: Any, source: Any = None, /, **named: Any) -> None:
        _count(self, source, named, -1)

    def __missing__(self: Any, key: Any) -> int:
        return 0

    def __delitem__(self: Any, key: Any) -> None:
        self.pop(key, None)

    def total(self: Any) -> Any:
        return sum(self.values())

    def most_common(self: Any, n: int | None = None) -> Any:
        ranked = sorted(self.items(), key=lambda pair: pair[1], reverse=True)
        return ranked if n is None else ranked[: max(n, 0)]

    def elements(self: Any) -> Iterator[Any]:
        return (key for key, times in self.items() for _ in range(times))

    def copy(self: Any) -> Any:
        return collections.Counter(self)

    def __eq__(self: Any, other: Any) -> Any:
        if not isinstance(other, collections.Counter):
            return NotImplemented
        return all(self[key] == other[key] for table in (self, other) for key in table)

    def __ne__(self: Any, other: Any) -> Any:
        return not self == other

    def __add__(self: Any, other: Any) -> Any:
        return _combined(self, other, lambda a, b: a + b)

    def __sub__(self: Any, other: Any) -> Any:
        return _combined(self, other, lambda a, b: a - b)

    def __and__(self: Any, other: Any) -> Any:
        return _combined(self, other, min)

    def __or__(self: Any, other: Any) -> Any:
        return _combined(self, other, max)

    def __pos__(self: Any) -> Any:
        return _keep_positive(self.copy())

    def __iadd__(self: Any, other: Any) -> Any:
        self.update(other)
        return _keep_positive(self)

    def __isub__(self: Any, other: Any) -> Any:
        self.subtract(other)
        return _keep_positive(self)

    def __iand__(self: Any, other: Any) -> Any:
        for key in self:
            self[key] = min(self[key], other[key])
        return _keep_positive(self)

    def __ior__(self: Any, other: Any) -> Any:
        for key, times in other.items():
            if times > self[key]:
                self[key] = times
        return _keep_positive(self)

    def __le__(self: Any, other: Any) -> Any:
        return all(self[key] <= other[key] for table in (self, other) for key in table)

    def __ge__(self: Any, other: Any) -> Any:
        return other <= self


def without(table: Any, keys: Any) -> Any:
    """What `**rest` takes in a mapping pattern."""
    return {key: value for key, value in table.items() if key not in keys}
