"""The functions of `itertools` that read their sources as they go."""

import collections
import itertools
import operator
from collections.abc import Iterator
from typing import Any

from msc.compiler.library.python.equality import matches
from msc.compiler.library.python.generators import resumable
from msc.compiler.library.python.iterators import Resumable
from msc.compiler.library.python.marks import replaces


class _Count(Resumable):
    def __init__(self, start: Any, step: Any) -> None:
        self.value = start
        self.step = step

    def take(self) -> Any:
        value = self.value
        self.value = value + self.step
        return value


@replaces(itertools.count)
def count(start: Any = 0, step: Any = 1) -> Any:
    return _Count(start, step)


@replaces(itertools.repeat)
def repeat(object: Any, times: Any = None) -> Iterator[Any]:
    for _ in count() if times is None else range(times):
        yield object


@replaces(itertools.cycle)
def cycle(source: Any, /) -> Iterator[Any]:
    cursor, saved, at = resumable(source), [], -1
    while True:
        if at < 0 and cursor.has_next():
            item = cursor.take()
            saved.append(item)
        elif saved:
            at = at + 1 if at + 1 < len(saved) else 0
            item = saved[at]
        else:
            return
        yield item


@replaces(itertools.chain)
def chain(*sources: Any) -> Iterator[Any]:
    for source in sources:
        yield from source


@replaces(vars(itertools.chain)["from_iterable"])
def chain_from_iterable(_: Any, sources: Any, /) -> Iterator[Any]:
    for source in sources:
        yield from source


@replaces(itertools.islice)
def islice(source: Any, /, *bounds: Any) -> Iterator[Any]:
    span = slice(*bounds)
    start, step = span.start or 0, 1 if span.step is None else span.step
    if span.stop is not None and span.stop < 0:
        raise ValueError("Stop argument for islice() must be None or an integer: 0 <= x <= sys.maxsize.")
    if start < 0:
        raise ValueError("Indices for islice() must be None or an integer: 0 <= x <= sys.maxsize.")
    if step <= 0:
        raise ValueError("Step for islice() must be a positive integer or None.")
    return _slice_of(source, start, None if span.stop is None else max(start, span.stop), step)


def _slice_of(source: Any, start: int, stop: int | None, step: int) -> Iterator[Any]:
    if stop == 0:
        return
    for at, item in enumerate(source):
        if at >= start and (at - start) % step == 0:
            yield item
        if stop is not None and at + 1 >= stop:
            return


@replaces(itertools.accumulate)
def accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    total = accumulate if initial is None else initial
    if initial is not None:
        yield initial
    for item in iterable:
        total = item if total is accumulate else (func or operator.add)(total, item)
        yield total


@replaces(itertools.pairwise)
def pairwise(source: Any, /) -> Iterator[Any]:
    previous: Any = pairwise
    for item in source:
        if previous is not pairwise:
            yield previous, item
        previous = item


class _Branch(Resumable):
    """One of the iterators of `tee`. Whichever is ahead fills the queues of all."""

    def __init__(self, cursor: Any, queues: Any, own: Any) -> None:
        self.cursor = cursor
        self.queues = queues
        self.own = own

    def has_next(self) -> Any:
        if not self.own and self.cursor.has_next():
            item = self.cursor.take()
            for queue in self.queues:
                queue.append(item)
        return bool(self.own)

    def take(self) -> Any:
        return self.own.popleft()


@replaces(itertools.tee)
def tee(source: Any, n: int = 2, /) -> Any:
    if n < 0:
        raise ValueError("n must be >= 0")
    cursor, queues = resumable(source), tuple([collections.deque[Any]() for _ in range(n)])
    return tuple([_Branch(cursor, queues, own) for own in queues])


@replaces(*[vars(itertools)[name] for name in vars(itertools).keys() & {"batched"}])  # new in Python 3.12
def batched(iterable: Any, n: int) -> Iterator[Any]:
    if n < 1:
        raise ValueError("n must be at least one")
    batch = []
    for item in iterable:
        batch.append(item)
        if len(batch) == n:
            yield tuple(batch)
            batch.clear()
    if batch:
        yield tuple(batch)


@replaces(itertools.starmap)
def starmap(function: Any, source: Any, /) -> Iterator[Any]:
    for args in source:
        yield function(*args)


@replaces(itertools.takewhile)
def takewhile(predicate: Any, source: Any, /) -> Iterator[Any]:
    for item in source:
        if not predicate(item):
            return
        yield item


@replaces(itertools.dropwhile)
def dropwhile(predicate: Any, source: Any, /) -> Iterator[Any]:
    dropping = True
    for item in source:
        dropping = dropping and bool(predicate(item))
        if not dropping:
            yield item


@replaces(itertools.filterfalse)
def filterfalse(predicate: Any, source: Any, /) -> Iterator[Any]:
    return (item for item in source if not (item if predicate is None else predicate(item)))


@replaces(itertools.compress)
def compress(data: Any, selectors: Any) -> Iterator[Any]:
    return (item for item, selected in zip(data, selectors) if selected)


class _Padded:
    def __init__(self, source: Any) -> None:
        self.cursor = resumable(source)
        self.ended = False

    def take(self, filler: Any) -> Any:
        self.ended = self.ended or not self.cursor.has_next()
        return filler if self.ended else self.cursor.take()


def longest_rows(sources: Any, *, fillvalue: Any = None) -> Iterator[Any]:
    columns = tuple([_Padded(source) for source in sources])
    while True:
        row = tuple([column.take(fillvalue) for column in columns])
        if all(column.ended for column in columns):
            return
        yield row


@replaces(itertools.zip_longest)
def zip_longest(*sources: Any, fillvalue: Any = None) -> Iterator[Any]:
    return longest_rows(sources, fillvalue=fillvalue)


class _Labelled:
    """What the groups of `groupby` share: the source, with one item read ahead, and the number of the current group."""

    def __init__(self, source: Any, key: Any) -> None:
        self.cursor = resumable(source)
        self.key = key
        self.ready = False
        self.group = 0

    def peek(self) -> bool:
        if not self.ready and self.cursor.has_next():
            self.item = self.cursor.take()
            self.label = self.item if self.key is None else self.key(self.item)
            self.ready = True
        return self.ready


class _Group(Resumable):
    def __init__(self, source: _Labelled) -> None:
        self.source = source
        self.number = source.group
        self.label = source.label

    def has_next(self) -> Any:
        return self.source.group == self.number and self.source.peek() and bool(matches(self.label, self.source.label))

    def take(self) -> Any:
        self.source.ready = False
        return self.source.item


@replaces(itertools.groupby)
def groupby(iterable: Any, key: Any = None) -> Iterator[Any]:
    source = _Labelled(iterable, key)
    while source.peek():
        group = _Group(source)
        yield group.label, group
        while group.has_next():
            group.take()
        source.group += 1
