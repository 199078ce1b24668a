"""Lists, and what they share with tuples and deques. The same code serves dissolved and heap containers."""

import operator
from collections.abc import Iterator
from typing import Any

import msc
from msc.compiler.frontend.reflection import as_tuple, each_option, is_known, is_sized, raise_at_run_time
from msc.compiler.frontend.shortcuts import checked_offset
from msc.compiler.frontend.storage import MAX_DISSOLVED, fetch, is_static, put, repeat_static, size
from msc.compiler.library.python.equality import count_among, is_among, matches
from msc.compiler.library.python.iterators import from_end
from msc.compiler.library.python.marks import methods_of, outlined, replaces
from msc.compiler.library.python.ranges import slice_range
from msc.compiler.library.python.records import mention
from msc.compiler.library.python.rows import append, copy_rows, move, resize, reverse_rows, splice, truncate

_SYMBOLS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_SHORT = 8


def position(index: Any, count: int, message: str) -> Any:
    """Python's index, which may count from the end, as a checked offset."""
    return checked_offset(operator.index(index), count, message)


def sliced(self: Any, key: slice) -> list[Any]:
    places = slice_range(key, size(self))
    if is_static(self):
        return [fetch(self, "items", i) for i in places]
    result: list[Any] = []
    copy_rows(result, self, places)
    return result


def index_of(self: Any, item: Any, start: int = 0, stop: int | None = None) -> int:
    for i in slice_range(slice(start, stop), len(self)):
        if matches(self[i], item):
            return i
    return -1


# Inlined, a comparison of nested lists would repeat its code at each level and for each type of item.
@outlined
def _shared_equal(a: Any, b: Any) -> Any:
    return _equal(a, b)


@outlined
def _shared_ordered(compare: Any, a: Any, b: Any) -> Any:
    return _ordered(compare, a, b)


def _on_heap(a: Any, b: Any) -> Any:
    return not is_static(a) and not is_static(b)


def equal(a: Any, b: Any) -> Any:
    return _shared_equal(a, b) if _on_heap(a, b) else _equal(a, b)


def ordered(compare: Any, a: Any, b: Any) -> Any:
    return _shared_ordered(compare, a, b) if _on_heap(a, b) else _ordered(compare, a, b)


def _equal(a: Any, b: Any) -> bool:
    if len(a) != len(b):
        return False
    for x, y in zip(a, b):  # noqa: SIM110
        if not matches(x, y):
            return False
    return True


@msc.constexpr
def _lacks_order(cls: type) -> bool:
    return cls in (dict, complex, range) or all(
        getattr(cls, name) is getattr(object, name) for name in ("__lt__", "__gt__", "__le__")
    )


def _are_unordered(x: Any, y: Any) -> bool:
    return (x is None or _lacks_order(type(x))) and (y is None or _lacks_order(type(y)))


def _decided_by(compare: Any, x: Any, y: Any) -> Any:
    if each_option(_are_unordered, x, y):
        each_option(_raise_unordered, compare, x, y)
    return compare(x, y)


def _raise_unordered(compare: Any, x: Any, y: Any) -> None:
    """Not a build error: in `(priority, counter, task)`, the comparison never gets as far as the task."""
    names = f"'{type(x).__name__}' and '{type(y).__name__}'"
    raise_at_run_time(TypeError, f"'{_SYMBOLS[compare.__name__]}' not supported between instances of {names}")


def _ordered_from(at: int, compare: Any, a: Any, b: Any) -> Any:
    """Nested choices are leaner than a loop that is left early, and short tuples are the keys of most heaps."""
    if at == len(a) or at == len(b):
        return compare(len(a), len(b))
    return _ordered_from(at + 1, compare, a, b) if matches(a[at], b[at]) else _decided_by(compare, a[at], b[at])


def _ordered(compare: Any, a: Any, b: Any) -> Any:
    if type(a) is tuple and type(b) is tuple and is_known((len(a), len(b))) and len(a) <= _SHORT:
        return _ordered_from(0, compare, a, b)
    for x, y in zip(a, b):
        if not matches(x, y):
            return _decided_by(compare, x, y)
    return compare(len(a), len(b))


def _same_kind(a: Any, b: Any) -> bool:
    return isinstance(b, tuple if isinstance(a, tuple) else list)


@methods_of(list, tuple)
class SequenceMethods:
    def __len__(self: Any) -> Any:
        return size(self)

    def __iter__(self: Any) -> Iterator[Any]:
        i = 0
        while i < size(self):
            yield fetch(self, "items", i)
            i += 1

    def __reversed__(self: Any) -> Iterator[Any]:
        return from_end(size(self), self)

    __contains__ = is_among
    count = count_among

    def __eq__(self: Any, other: Any) -> Any:
        return equal(self, other) if _same_kind(self, other) else NotImplemented

    def __ne__(self: Any, other: Any) -> Any:
        return not equal(self, other) if _same_kind(self, other) else NotImplemented

    def __lt__(self: Any, other: Any) -> Any:
        return ordered(operator.lt, self, other) if _same_kind(self, other) else NotImplemented

    def __le__(self: Any, other: Any) -> Any:
        return ordered(operator.le, self, other) if _same_kind(self, other) else NotImplemented

    def __gt__(self: Any, other: Any) -> Any:
        return ordered(operator.gt, self, other) if _same_kind(self, other) else NotImplemented

    def __ge__(self: Any, other: Any) -> Any:
        return ordered(operator.ge, self, other) if _same_kind(self, other) else NotImplemented


@replaces(tuple)
def make_tuple(items: Any = (), /) -> Any:
    return items if type(items) is tuple else as_tuple(list(items))


@methods_of(tuple)
class TupleMethods:
    def __getitem__(self: Any, key: Any) -> Any:
        if isinstance(key, slice):
            return as_tuple(sliced(self, key))
        return fetch(self, "items", position(key, size(self), "tuple index out of range"))

    def __add__(self: Any, other: Any) -> Any:
        return (*self, *other) if isinstance(other, tuple) else NotImplemented

    def __mul__(self: Any, times: Any) -> Any:
        return as_tuple(list(self) * times)

    __rmul__ = __mul__

    def index(self: Any, item: Any, start: int = 0, stop: int | None = None) -> int:
        at = index_of(self, item, start, stop)
        if at < 0:
            raise ValueError("tuple.index(x): x not in tuple")
        return at


@methods_of(list)
class ListMethods:
    def __init__(self: Any, items: Any = (), /) -> None:
        ListMethods.extend(self, items)

    append = append

    def __getitem__(self: Any, key: Any) -> Any:
        if isinstance(key, slice):
            return sliced(self, key)
        return fetch(self, "items", position(key, size(self), "list index out of range"))

    def __setitem__(self: Any, key: Any, value: Any) -> None:
        if not isinstance(key, slice):
            put(self, "items", position(key, size(self), "list assignment index out of range"), value)
            return
        items, places = list(value), slice_range(key, size(self))
        if places.step == 1:
            splice(self, places.start, max(places.start, places.stop), items)
            return
        if len(items) != len(places):
            raise ValueError(f"attempt to assign sequence of size {len(items)} to extended slice of size {len(places)}")
        for at, item in zip(places, items):
            put(self, "items", at, item)

    def __delitem__(self: Any, key: Any) -> None:
        if not isinstance(key, slice):
            at = position(key, size(self), "list assignment index out of range")
            splice(self, at, at + 1, ())
            return
        places, kept = slice_range(key, size(self)), 0
        for i in range(size(self)):
            if i not in places:
                put(self, "items", kept, fetch(self, "items", i))
                kept += 1
        truncate(self, kept)

    def extend(self: Any, items: Any) -> None:
        if type(items) is not list:
            for item in items:
                append(self, item)
        elif is_static(items):
            for i in range(size(items)):  # counted first, as `items` may be this list
                append(self, fetch(items, "items", i))
        else:
            copy_rows(self, items, range(size(items)))

    def __iadd__(self: Any, items: Any) -> Any:
        list.extend(self, items)
        return self

    def __add__(self: Any, other: Any) -> Any:
        return [*self, *other] if isinstance(other, list) else NotImplemented

    def __mul__(self: Any, times: Any) -> Any:
        count, repeats = size(self), max(operator.index(times), 0)
        if is_static(self) and is_known(repeats) and count * repeats <= MAX_DISSOLVED:
            return repeat_static(self, repeats)
        result: list[Any] = []
        resize(result, count * repeats)
        for turn in range(repeats):
            for i in range(count):
                put(result, "items", turn * count + i, fetch(self, "items", i))
        return result

    __rmul__ = __mul__

    def __imul__(self: Any, times: Any) -> Any:
        self[:] = self * times
        return self

    def insert(self: Any, index: Any, item: Any) -> None:
        at = slice_range(slice(operator.index(index), None), size(self)).start
        splice(self, at, at, (item,))

    def pop(self: Any, index: Any = -1) -> Any:
        count = size(self)
        if count == 0:
            raise IndexError("pop from empty list")
        at = position(index, count, "pop index out of range")
        item = fetch(self, "items", at)
        if not is_known(index) or index != -1:
            move(self, at + 1, at, count - at - 1)
        truncate(self, count - 1)
        return item

    def remove(self: Any, item: Any) -> None:
        at = index_of(self, item)
        if at < 0:
            raise ValueError("list.remove(x): x not in list")
        splice(self, at, at + 1, ())

    def index(self: Any, item: Any, start: int = 0, stop: int | None = None) -> int:
        at = index_of(self, item, start, stop)
        if at < 0:
            raise ValueError(f"{mention(item)} is not in list")
        return at

    def clear(self: Any) -> None:
        truncate(self, 0)

    def copy(self: Any) -> Any:
        return list(self)

    def reverse(self: Any) -> None:
        reverse_rows(self, 0, size(self))


def _at_most(limit: int, source: Any) -> list[Any]:
    items = []
    for item in source:
        items.append(item)
        if len(items) == limit:
            break
    return items


def unpack(source: Any, before: int, starred: bool, after: int) -> Any:
    """The values for the targets of `a, *b, c = source`, where the length of `source` is known only at run time."""
    items = source if is_sized(source) else list(source) if starred else _at_most(before + 1, source)
    count, wanted = len(items), before + after
    if count < wanted:
        raise ValueError(f"not enough values to unpack (expected {'at least ' * starred}{wanted}, got {count})")
    if not starred and count > wanted:
        raise ValueError(f"too many values to unpack (expected {wanted})")
    middle = [[items[i] for i in range(before, count - after)]] if starred else []
    return (*[items[i] for i in range(before)], *middle, *[items[count - after + i] for i in range(after)])
