"""Adds, removes and moves the rows of a container. Arithmetic here isn't checked, so it must be on rows that exist."""

from collections.abc import Iterator
from typing import Any

from msc.compiler.frontend.storage import append_static, fetch, is_static, put, reallocate, resize_static, size
from msc.compiler.library.python.marks import outlined


@outlined
def _grow(self: Any, count: int) -> None:
    self._capacity = max(count, 2 * self._capacity, 4)
    reallocate(self, self._capacity)


def resize(self: Any, count: int) -> None:
    """Sets the number of rows in all the columns of a container. New rows must be `put` before they are read."""
    if is_static(self):
        resize_static(self, count)
    else:
        if count > self._capacity:
            _grow(self, count)
        self._count = count


def append(self: Any, item: Any) -> None:
    if not append_static(self, item):
        count = self._count
        resize(self, count + 1)
        put(self, "items", count, item)


def truncate(self: Any, count: int) -> None:
    """As `resize`, to no more rows than there are."""
    if is_static(self):
        resize_static(self, count)
    else:
        self._count = count


def numbered(source: Any, start: int) -> Iterator[Any]:
    for item in source:
        yield start, item
        start += 1


def copy_rows(self: Any, source: Any, places: range) -> None:
    """Copies rows between heap containers, with one test for room."""
    count = size(self)
    resize(self, count + len(places))
    for at, place in enumerate(places):
        put(self, "items", count + at, fetch(source, "items", place))


def move(self: Any, source: int, target: int, count: int) -> None:
    if target < source:
        for i in range(count):
            put(self, "items", target + i, fetch(self, "items", source + i))
    else:
        for i in range(count - 1, -1, -1):
            put(self, "items", target + i, fetch(self, "items", source + i))


def reverse_rows(self: Any, start: int, stop: int) -> None:
    for i in range((stop - start) // 2):
        item = fetch(self, "items", start + i)
        put(self, "items", start + i, fetch(self, "items", stop - 1 - i))
        put(self, "items", stop - 1 - i, item)


def splice(self: Any, start: int, stop: int, items: Any) -> None:
    count, end = size(self), start + len(items)
    if end > stop:
        resize(self, count + end - stop)
    move(self, stop, end, count - stop)
    truncate(self, count + end - stop)
    for i, item in enumerate(items):
        put(self, "items", start + i, item)
