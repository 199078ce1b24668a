"""The heaps and the merge of `heapq`."""

import heapq
from collections.abc import Iterator
from typing import Any

from msc.compiler.frontend.storage import fetch, put, size
from msc.compiler.library.python.generators import resumable
from msc.compiler.library.python.marks import replaces


def _require_list(heap: Any) -> None:
    if not isinstance(heap, list):
        raise TypeError(f"a heap must be a list, not {type(heap).__name__}")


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
        if child + 1 < count:
            child += not fetch(heap, "items", child) < fetch(heap, "items", child + 1)
        put(heap, "items", at, fetch(heap, "items", child))
        at = child
    _bubble_up(heap, top, at, item)


@replaces(heapq.heappush)
def heappush(heap: Any, item: Any, /) -> None:
    _require_list(heap)
    list.append(heap, item)
    _bubble_up(heap, 0, size(heap) - 1, item)


@replaces(heapq.heapreplace)
def heapreplace(heap: Any, item: Any, /) -> Any:
    _require_list(heap)
    if not heap:
        raise IndexError("index out of range")
    least = fetch(heap, "items", 0)
    _sink(heap, 0, item)
    return least


@replaces(heapq.heappop)
def heappop(heap: Any, /) -> Any:
    _require_list(heap)
    if not heap:
        raise IndexError("index out of range")
    last = list.pop(heap)
    return heapreplace(heap, last) if heap else last


@replaces(heapq.heappushpop)
def heappushpop(heap: Any, item: Any, /) -> Any:
    return heapreplace(heap, item) if heap and heap[0] < item else item


@replaces(heapq.heapify)
def heapify(heap: Any, /) -> None:
    _require_list(heap)
    for top in range(size(heap) // 2 - 1, -1, -1):
        _sink(heap, top, fetch(heap, "items", top))


class _Head:
    """The next item of one of the sources of `merge`."""

    def __init__(self, source: Any) -> None:
        self.cursor = resumable(source)

    def advance(self, key: Any) -> bool:
        if not self.cursor.has_next():
            return False
        self.item = self.cursor.take()
        self.rank = self.item if key is None else key(self.item)
        return True


def merged(sources: Any, *, key: Any = None, reverse: Any = False) -> Iterator[Any]:
    heads = [head for source in sources if (head := _Head(source)).advance(key)]
    while heads:
        first = (max if reverse else min)(range(len(heads)), key=lambda at: heads[at].rank)
        yield heads[first].item
        if not heads[first].advance(key):
            del heads[first]


@replaces(heapq.merge)
def merge(*sources: Any, key: Any = None, reverse: Any = False) -> Iterator[Any]:
    return merged(sources, key=key, reverse=reverse)
