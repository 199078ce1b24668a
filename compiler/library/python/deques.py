"""`collections.deque`."""

import collections
import operator
from collections.abc import Iterator
from typing import Any

from msc.compiler.frontend.storage import fetch, put, size
from msc.compiler.library.python.equality import count_among, is_among
from msc.compiler.library.python.marks import methods_of, outlined
from msc.compiler.library.python.records import mention
from msc.compiler.library.python.rows import move, resize
from msc.compiler.library.python.sequences import equal, index_of, ordered, position


def _slot(self: Any, offset: int) -> Any:
    """A deque is a ring: `_length` items from `_head`, in a number of rows that is a power of two."""
    return (self._head + offset) & (size(self) - 1)


@outlined
def _enlarge(self: Any) -> None:
    rows = size(self)
    resize(self, max(2 * rows, 4))
    move(self, 0, rows, self._head)


def _make_room(self: Any) -> None:
    self._additions += 1
    if self._length == size(self):
        _enlarge(self)


def _items(self: Any, offsets: range) -> Iterator[Any]:
    additions, length = self._additions, self._length
    for offset in offsets:
        yield fetch(self, "items", _slot(self, offset))
        if self._additions != additions or self._length != length:
            raise RuntimeError("deque mutated during iteration")


def _compared(compare: Any, a: Any, b: Any) -> Any:
    return ordered(compare, a, b) if isinstance(b, collections.deque) else NotImplemented


@methods_of(collections.deque)
class DequeMethods:
    def __init__(self: Any, iterable: Any = (), maxlen: int | None = None) -> None:
        if maxlen is not None and maxlen < 0:
            raise ValueError("maxlen must be non-negative")
        self.maxlen = maxlen
        self._additions = 0
        self.extend(iterable)

    def __len__(self: Any) -> Any:
        return self._length

    def append(self: Any, item: Any) -> None:
        _make_room(self)
        put(self, "items", _slot(self, self._length), item)
        self._length += 1
        if self.maxlen is not None and self._length > self.maxlen:
            self.popleft()

    def appendleft(self: Any, item: Any) -> None:
        _make_room(self)
        self._head = _slot(self, -1)
        put(self, "items", self._head, item)
        self._length += 1
        if self.maxlen is not None and self._length > self.maxlen:
            self.pop()

    def pop(self: Any) -> Any:
        if self._length == 0:
            raise IndexError("pop from an empty deque")
        self._length -= 1
        return fetch(self, "items", _slot(self, self._length))

    def popleft(self: Any) -> Any:
        if self._length == 0:
            raise IndexError("pop from an empty deque")
        item = fetch(self, "items", self._head)
        self._head = _slot(self, 1)
        self._length -= 1
        return item

    def extend(self: Any, items: Any) -> None:
        for item in list(items) if isinstance(items, collections.deque) else items:
            self.append(item)

    def extendleft(self: Any, items: Any) -> None:
        for item in list(items):
            self.appendleft(item)

    def index(self: Any, item: Any, start: int = 0, stop: int | None = None) -> int:
        if (at := index_of(self, item, start, stop)) < 0:
            raise ValueError(f"{mention(item)} is not in deque")
        return at

    def remove(self: Any, item: Any) -> None:
        del self[self.index(item)]

    def __delitem__(self: Any, index: Any) -> None:
        for at in range(position(index, self._length, "deque index out of range"), self._length - 1):
            self[at] = self[at + 1]
        self._length -= 1

    def insert(self: Any, index: int, item: Any) -> None:
        if self._length == self.maxlen:
            raise IndexError("deque already at its maximum size")
        items = list(self)
        items.insert(index, item)
        self.clear()
        self.extend(items)

    def reverse(self: Any) -> None:
        for at in range(self._length // 2):
            self[at], self[-1 - at] = self[-1 - at], self[at]

    def __iadd__(self: Any, items: Any) -> Any:
        self.extend(items)
        return self

    def __add__(self: Any, other: Any) -> Any:
        return self.copy().__iadd__(other) if isinstance(other, collections.deque) else NotImplemented

    def __imul__(self: Any, times: Any) -> Any:
        items = list(self) * times
        self.clear()
        return self.__iadd__(items)

    def __mul__(self: Any, times: Any) -> Any:
        return self.copy().__imul__(times)

    __rmul__ = __mul__

    def rotate(self: Any, steps: int = 1) -> None:
        steps = operator.index(steps) % max(self._length, 1)
        steps -= self._length * (2 * steps > self._length)
        for _ in range(steps):
            self.appendleft(self.pop())
        for _ in range(-steps):
            self.append(self.popleft())

    def clear(self: Any) -> None:
        self._head = self._length = 0

    def copy(self: Any) -> Any:
        return collections.deque(self, self.maxlen)

    __copy__ = copy

    def __getitem__(self: Any, index: Any) -> Any:
        return fetch(self, "items", _slot(self, position(index, self._length, "deque index out of range")))

    def __setitem__(self: Any, index: Any, item: Any) -> None:
        put(self, "items", _slot(self, position(index, self._length, "deque index out of range")), item)

    def __iter__(self: Any) -> Iterator[Any]:
        return _items(self, range(self._length))

    def __reversed__(self: Any) -> Iterator[Any]:
        return _items(self, range(self._length - 1, -1, -1))

    __contains__ = is_among
    count = count_among

    def __lt__(self: Any, other: Any) -> Any:
        return _compared(operator.lt, self, other)

    def __le__(self: Any, other: Any) -> Any:
        return _compared(operator.le, self, other)

    def __gt__(self: Any, other: Any) -> Any:
        return _compared(operator.gt, self, other)

    def __ge__(self: Any, other: Any) -> Any:
        return _compared(operator.ge, self, other)

    def __eq__(self: Any, other: Any) -> Any:
        return equal(self, other) if isinstance(other, collections.deque) else NotImplemented

    def __ne__(self: Any, other: Any) -> Any:
        return not equal(self, other) if isinstance(other, collections.deque) else NotImplemented
