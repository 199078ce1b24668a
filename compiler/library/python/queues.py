"""`collections.deque`, `heapq` and `bisect`."""

import bisect
import collections
import heapq
import operator
from collections.abc import Iterator
from typing import Any

from msc.compiler.frontend.storage import fetch, put, size
from msc.compiler.library.python.marks import methods_of, replaces
from msc.compiler.library.python.records import mention
from msc.compiler.library.python.sequences import equal, index_of, position, resize


def _slot(self: Any, offset: int) -> Any:
    """A deque is a ring: `_length` items from `_head`, in a number of rows that is a power of two."""
    return (self._head + offset) & (size(self) - 1)


def _make_room(self: Any) -> None:
    rows = size(self)
    if self._length == rows:
        resize(self, max(2 * rows, 4))
        for i in range(self._head):
            put(self, "items", rows + i, fetch(self, "items", i))


@methods_of(collections.deque)
class DequeMethods:
    def __init__(self: Any, iterable: Any = (), maxlen: int | None = None) -> None:
        if maxlen is not None and maxlen < 0:
            raise ValueError("maxlen must be non-negative")
        self.maxlen = maxlen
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

    def rotate(self: Any, steps: int = 1) -> None:
        for _ in range(steps % max(self._length, 1)):
            self.appendleft(self.pop())

    def clear(self: Any) -> None:
        self._head = self._length = 0

    def copy(self: Any) -> Any:
        return collections.deque(self, self.maxlen)

    def __getitem__(self: Any, index: Any) -> Any:
        return fetch(self, "items", _slot(self, position(index, self._length, "deque index out of range")))

    def __setitem__(self: Any, index: Any, item: Any) -> None:
        put(self, "items", _slot(self, position(index, self._length, "deque index out of range")), item)

    def __iter__(self: Any) -> Iterator[Any]:
        head, length = self._head, self._length
        for i in range(length):
            yield fetch(self, "items", _slot(self, i))
            if self._head != head or self._length != length:
                raise RuntimeError("deque mutated during iteration")

    def __reversed__(self: Any) -> Any:
        return reversed(list(self))

    def __contains__(self: Any, item: Any) -> bool:
        return index_of(self, item) >= 0

    def count(self: Any, item: Any) -> Any:
        return sum(1 for candidate in self if candidate == item)

    def __eq__(self: Any, other: Any) -> Any:
        return equal(self, other) if isinstance(other, collections.deque) else NotImplemented

    def __ne__(self: Any, other: Any) -> Any:
        return not equal(self, other) if isinstance(other, collections.deque) else NotImplemented


# The heap functions make the same moves as CPython's, because the order of the list is visible to the model.
def _bubble_up(heap: Any, top: int, at: int, item: Any) -> None:
    while at > top:
        parent = fetch(heap, "items", (at - 1) >> 1)
        if not item < parent:
            break
        put(heap, "items", at, parent)
        at = (at - 1) >> 1
    put(heap, "items", at, item)


def _sink(heap: Any, top: int, item: Any) -> None:
    at, count = top, size(heap)
    while (child := 2 * at + 1) < count:
        if child + 1 < count and not fetch(heap, "items", child) < fetch(heap, "items", child + 1):
            child += 1
        put(heap, "items", at, fetch(heap, "items", child))
        at = child
    _bubble_up(heap, top, at, item)


@replaces(heapq.heappush)
def heappush(heap: Any, item: Any, /) -> None:
    heap.append(item)
    _bubble_up(heap, 0, size(heap) - 1, item)


@replaces(heapq.heapreplace)
def heapreplace(heap: Any, item: Any, /) -> Any:
    if not heap:
        raise IndexError("index out of range")
    least = fetch(heap, "items", 0)
    _sink(heap, 0, item)
    return least


@replaces(heapq.heappop)
def heappop(heap: Any, /) -> Any:
    if not heap:
        raise IndexError("index out of range")
    last = heap.pop()
    return heapreplace(heap, last) if heap else last


@replaces(heapq.heappushpop)
def heappushpop(heap: Any, item: Any, /) -> Any:
    return heapreplace(heap, item) if heap and heap[0] < item else item


@replaces(heapq.heapify)
def heapify(heap: Any, /) -> None:
    for top in range(size(heap) // 2 - 1, -1, -1):
        _sink(heap, top, fetch(heap, "items", top))


@replaces(heapq.nsmallest)
def nsmallest(n: int, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key)[: max(n, 0)]


@replaces(heapq.nlargest)
def nlargest(n: int, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key, reverse=True)[: max(n, 0)]


@replaces(heapq.merge)
def merge(*sources: Any, key: Any = None, reverse: Any = False) -> Iterator[Any]:
    queues = [collections.deque(source) for source in sources]
    first = max if reverse else min
    while waiting := [queue for queue in queues if queue]:
        yield first(waiting, key=lambda queue: queue[0] if key is None else key(queue[0])).popleft()


def _bisect(a: Any, x: Any, lo: Any, hi: Any, key: Any, right: bool) -> int:
    if lo < 0:
        raise ValueError("lo must be non-negative")
    low, high = operator.index(lo), len(a) if hi is None else operator.index(hi)
    while low < high:
        middle = (low + high) // 2
        item = a[middle] if key is None else key(a[middle])
        if x < item if right else not item < x:
            high = middle
        else:
            low = middle + 1
    return low


@replaces(bisect.bisect_left)
def bisect_left(a: Any, x: Any, lo: int = 0, hi: int | None = None, *, key: Any = None) -> int:
    return _bisect(a, x, lo, hi, key, False)


@replaces(bisect.bisect_right)
def bisect_right(a: Any, x: Any, lo: int = 0, hi: int | None = None, *, key: Any = None) -> int:
    return _bisect(a, x, lo, hi, key, True)


@replaces(bisect.insort_left)
def insort_left(a: Any, x: Any, lo: int = 0, hi: int | None = None, *, key: Any = None) -> None:
    a.insert(_bisect(a, x if key is None else key(x), lo, hi, key, False), x)


@replaces(bisect.insort_right)
def insort_right(a: Any, x: Any, lo: int = 0, hi: int | None = None, *, key: Any = None) -> None:
    a.insert(_bisect(a, x if key is None else key(x), lo, hi, key, True), x)
