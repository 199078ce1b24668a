"""`dict`, its views, `OrderedDict` and `defaultdict`."""

import collections
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msc.compiler.frontend.storage import fetch, put
from msc.compiler.library.python import hashing
from msc.compiler.library.python.equality import is_among, matches
from msc.compiler.library.python.marks import methods_of

_NO_DEFAULT = object()


def store(self: Any, key: Any, value: Any) -> None:
    put(self, "values", hashing.insert(self, key), value)


def _pairs(source: Any, named: Any) -> Iterator[Any]:
    if isinstance(source, dict):
        yield from source.items()
    else:
        yield from ((key, source[key]) for key in source.keys()) if hasattr(source, "keys") else source  # noqa: SIM118
    yield from named.items()


def _holds(table: Any, key: Any, value: Any) -> Any:
    row = hashing.find(table, key)
    return row >= 0 and matches(value, fetch(table, "values", row))


@dataclass(frozen=True, eq=False, repr=False)
class View:
    table: Any
    kind: str

    def __len__(self) -> Any:
        return hashing.count(self.table)

    def _entries(self, backwards: bool) -> Iterator[Any]:
        for row in hashing.rows(self.table, backwards):
            if self.kind == "items":
                yield fetch(self.table, "keys", row), fetch(self.table, "values", row)
            else:
                yield fetch(self.table, self.kind, row)

    def __iter__(self) -> Iterator[Any]:
        return self._entries(False)

    def __reversed__(self) -> Iterator[Any]:
        return self._entries(True)

    def __contains__(self, item: Any) -> bool:
        return item in self.table if self.kind == "keys" else is_among(self, item)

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
        return f"{'o' * isinstance(self.table, collections.OrderedDict)}dict_{self.kind}({list(self)})"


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
        return reversed(View(self, "keys"))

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

    def pop(self: Any, key: Any, default: Any = _NO_DEFAULT) -> Any:
        row = hashing.find(self, key)
        if row < 0:
            if default is _NO_DEFAULT:
                raise KeyError(key)
            return default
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

    def fromkeys(cls: Any, iterable: Any, value: Any = None) -> Any:
        result = cls()
        for key in iterable:
            result[key] = value
        return result

    def __or__(self: Any, other: Any) -> Any:
        if not isinstance(other, dict):
            return NotImplemented
        result = self.copy()
        dict.update(result, other)
        return result

    def __ror__(self: Any, other: Any) -> Any:
        if not isinstance(other, dict):
            return NotImplemented
        result = self.copy()
        result.clear()
        dict.update(result, other)
        dict.update(result, self)
        return result

    def __ior__(self: Any, other: Any) -> Any:
        self.update(other)
        return self

    def __eq__(self: Any, other: Any) -> Any:
        if not isinstance(other, dict):
            return NotImplemented
        if isinstance(self, collections.OrderedDict) and isinstance(other, collections.OrderedDict):
            return list(self.items()) == list(other.items())
        return len(self) == len(other) and all(_holds(other, key, value) for key, value in self.items())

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

    __copy__ = copy
    __or__ = DictMethods.__or__
    __ror__ = DictMethods.__ror__


def without(table: Any, keys: Any) -> Any:
    """What `**rest` takes in a mapping pattern."""
    return {key: value for key, value in table.items() if key not in keys}
