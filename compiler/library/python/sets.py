"""`set` and `frozenset`. They iterate in order of insertion, an order that Python leaves unspecified."""

from collections.abc import Iterator
from typing import Any

from msc.compiler.frontend.storage import fetch, new
from msc.compiler.library.python import hashing
from msc.compiler.library.python.marks import methods_of, replaces


def _filled(cls: Any, *sources: Any) -> Any:
    result = new(cls)
    SetMethods.update(result, *sources)
    return result


def _as_set(items: Any) -> Any:
    return items if isinstance(items, set | frozenset) else set(items)


def _is_set(value: Any) -> bool:
    return isinstance(value, set | frozenset)


def _row_of(self: Any, item: Any) -> Any:
    return hashing.find(self, frozenset(item) if isinstance(item, set) else item)


def _become(self: Any, other: Any) -> Any:
    self.clear()
    self.update(other)
    return self


@replaces(frozenset)
def make_frozenset(items: Any = (), /) -> Any:
    return _filled(frozenset, items)


@methods_of(set, frozenset)
class SetMethods:
    def update(self: Any, *sources: Any) -> None:
        for source in sources:
            for item in source:
                hashing.insert(self, item)

    __init__ = update
    __len__ = hashing.count
    clear = hashing.clear

    def __iter__(self: Any) -> Iterator[Any]:
        for row in hashing.rows(self):
            yield fetch(self, "keys", row)

    def __contains__(self: Any, item: Any) -> Any:
        return _row_of(self, item) >= 0

    def add(self: Any, item: Any) -> None:
        hashing.insert(self, item)

    def discard(self: Any, item: Any) -> None:
        if (row := _row_of(self, item)) >= 0:
            hashing.remove(self, row)

    def remove(self: Any, item: Any) -> None:
        if (row := _row_of(self, item)) < 0:
            raise KeyError(item)
        hashing.remove(self, row)

    def pop(self: Any) -> Any:
        if not self:
            raise KeyError("pop from an empty set")
        row = hashing.end_row(self, False)
        item = fetch(self, "keys", row)
        hashing.remove(self, row)
        return item

    def union(self: Any, *others: Any) -> Any:
        return _filled(type(self), self, *others)

    copy = union

    def intersection(self: Any, *others: Any) -> Any:
        tables = [_as_set(other) for other in others]
        return _filled(type(self), (item for item in self if all(item in table for table in tables)))

    def difference(self: Any, *others: Any) -> Any:
        tables = [_as_set(other) for other in others]
        return _filled(type(self), (item for item in self if not any(item in table for table in tables)))

    def symmetric_difference(self: Any, other: Any) -> Any:
        table = _as_set(other)
        return _filled(type(self), self.difference(table), table.difference(self))

    def intersection_update(self: Any, *others: Any) -> None:
        _become(self, self.intersection(*others))

    def difference_update(self: Any, *others: Any) -> None:
        for other in others:
            for item in list(other):
                self.discard(item)

    def symmetric_difference_update(self: Any, other: Any) -> None:
        _become(self, self.symmetric_difference(other))

    def issubset(self: Any, other: Any) -> bool:
        table = _as_set(other)
        return all(item in table for item in self)

    def issuperset(self: Any, other: Any) -> bool:
        return all(item in self for item in other)

    def isdisjoint(self: Any, other: Any) -> bool:
        return not any(item in self for item in other)

    def __or__(self: Any, other: Any) -> Any:
        return self.union(other) if _is_set(other) else NotImplemented

    def __and__(self: Any, other: Any) -> Any:
        return self.intersection(other) if _is_set(other) else NotImplemented

    def __sub__(self: Any, other: Any) -> Any:
        return self.difference(other) if _is_set(other) else NotImplemented

    def __xor__(self: Any, other: Any) -> Any:
        return self.symmetric_difference(other) if _is_set(other) else NotImplemented

    def __ior__(self: Any, other: Any) -> Any:
        return (self.update(other) or self) if _is_set(other) else NotImplemented

    def __iand__(self: Any, other: Any) -> Any:
        return _become(self, self & other) if _is_set(other) else NotImplemented

    def __isub__(self: Any, other: Any) -> Any:
        return (self.difference_update(other) or self) if _is_set(other) else NotImplemented

    def __ixor__(self: Any, other: Any) -> Any:
        return _become(self, self ^ other) if _is_set(other) else NotImplemented

    def __eq__(self: Any, other: Any) -> Any:
        return len(self) == len(other) and self.issubset(other) if _is_set(other) else NotImplemented

    def __ne__(self: Any, other: Any) -> Any:
        return len(self) != len(other) or not self.issubset(other) if _is_set(other) else NotImplemented

    def __le__(self: Any, other: Any) -> Any:
        return self.issubset(other) if _is_set(other) else NotImplemented

    def __lt__(self: Any, other: Any) -> Any:
        return len(self) < len(other) and self.issubset(other) if _is_set(other) else NotImplemented

    def __ge__(self: Any, other: Any) -> Any:
        return self.issuperset(other) if _is_set(other) else NotImplemented

    def __gt__(self: Any, other: Any) -> Any:
        return len(self) > len(other) and self.issuperset(other) if _is_set(other) else NotImplemented
