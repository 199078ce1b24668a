"""`collections.Counter`."""

import collections
import operator
from collections.abc import Iterator
from typing import Any

from msc.compiler.library.python.dicts import store
from msc.compiler.library.python.marks import methods_of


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
    if not isinstance(b, collections.Counter):
        return NotImplemented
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
        dict.pop(self, key, None)

    def total(self: Any) -> Any:
        return sum(self.values())

    def most_common(self: Any, n: int | None = None) -> Any:
        ranked = sorted(self.items(), key=operator.itemgetter(1), reverse=True)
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
        return _combined(self, other, operator.add)

    def __sub__(self: Any, other: Any) -> Any:
        return _combined(self, other, operator.sub)

    def __and__(self: Any, other: Any) -> Any:
        return _combined(self, other, min)

    def __or__(self: Any, other: Any) -> Any:
        return _combined(self, other, max)

    def __pos__(self: Any) -> Any:
        return _keep_positive(self.copy())

    def __neg__(self: Any) -> Any:
        return collections.Counter() - self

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
        if not isinstance(other, collections.Counter):
            return NotImplemented
        return all(self[key] <= other[key] for table in (self, other) for key in table)

    def __ge__(self: Any, other: Any) -> Any:
        return other <= self

    def __lt__(self: Any, other: Any) -> Any:
        return self <= other and self != other

    def __gt__(self: Any, other: Any) -> Any:
        return other < self
