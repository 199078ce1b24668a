"""`itertools`."""

import itertools
import operator
from collections.abc import Iterator
from typing import Any

from msc.compiler.frontend.reflection import is_known
from msc.compiler.library.python.iterators import Cursor, Resumable
from msc.compiler.library.python.marks import replaces


class _Count(Resumable):
    def __init__(self, start: Any, step: Any) -> None:
        self.value = start
        self.step = step

    def take(self) -> Any:
        value = self.value
        self.value = value + self.step
        return value


class _Cycle(Cursor):
    def take(self) -> Any:
        item = self.items[self.at]
        self.at = (self.at + 1) % len(self.items)
        return item


@replaces(itertools.count)
def count(start: Any = 0, step: Any = 1) -> Any:
    return _Count(start, step)


@replaces(itertools.repeat)
def repeat(object: Any, times: Any = None) -> Iterator[Any]:
    for _ in count() if times is None else range(times):
        yield object


@replaces(itertools.cycle)
def cycle(source: Any, /) -> Any:
    return _Cycle(list(source))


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
    if start < 0 or step <= 0 or (span.stop is not None and span.stop < 0):
        raise ValueError("Indices for islice() must be None or an integer: 0 <= x <= sys.maxsize.")
    if span.stop == 0:
        return
    for at, item in enumerate(source):
        if at >= start and (at - start) % step == 0:
            yield item
        if span.stop is not None and at + 1 >= span.stop:
            return


@replaces(itertools.accumulate)
def accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    total = initial
    if total is not None:
        yield total
    for item in iterable:
        total = item if total is None else (func or operator.add)(total, item)
        yield total


@replaces(itertools.pairwise)
def pairwise(source: Any, /) -> Iterator[Any]:
    previous: Any = pairwise
    for item in source:
        if previous is not pairwise:
            yield previous, item
        previous = item


@replaces(itertools.tee)
def tee(source: Any, n: int = 2, /) -> Any:
    items = list(source)
    return tuple([iter(items) for _ in range(n)])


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


@replaces(itertools.zip_longest)
def zip_longest(*sources: Any, fillvalue: Any = None) -> Iterator[Any]:
    tables = [list(source) for source in sources]
    for row in range(max([len(table) for table in tables], default=0)):
        yield tuple([table[row] if row < len(table) else fillvalue for table in tables])


@replaces(itertools.groupby)
def groupby(iterable: Any, key: Any = None) -> Iterator[Any]:
    items, start = list(iterable), 0
    keys = items if key is None else [key(item) for item in items]
    for end in range(1, len(items) + 1):
        if end == len(items) or keys[end] != keys[start]:
            yield keys[start], iter(items[start:end])
            start = end


def _product(pools: Any, chosen: Any) -> Iterator[Any]:
    if pools:
        for item in pools[0]:
            yield from _product(pools[1:], (*chosen, item))
    else:
        yield chosen


@replaces(itertools.product)
def product(*sources: Any, repeat: int = 1) -> Iterator[Any]:
    pools = tuple([source if isinstance(source, range) else tuple(source) for source in sources])
    if is_known(repeat) and len(pools) * repeat <= 4:
        yield from _product(pools * repeat, ())
    else:
        yield from odometer(pools, repeat)


def odometer(pools: Any, repeat: int) -> Iterator[Any]:
    """The product of any number of pools."""
    digits = [0] * (len(pools) * repeat)
    while all(len(pool) > 0 for pool in pools) or not digits:
        yield tuple([pools[at % len(pools)][digit] for at, digit in enumerate(digits)])
        at = len(digits) - 1
        while at >= 0 and digits[at] == len(pools[at % len(pools)]) - 1:
            digits[at] = 0
            at -= 1
        if at < 0:
            return
        digits[at] += 1


def _chosen(pool: Any, positions: Any, size: int) -> Any:
    return tuple([pool[positions[at]] for at in range(size)])


def _ascending(source: Any, size: int, gap: int) -> Iterator[Any]:
    """The choices of `size` positions, each at least `gap` after the one before."""
    pool = tuple(source)
    if size < 0:
        raise ValueError("r must be non-negative")
    positions, last = [at * gap for at in range(size)], len(pool) - 1 - (size - 1) * gap
    while last >= 0 or size == 0:
        yield _chosen(pool, positions, size)
        at = size - 1
        while at >= 0 and positions[at] == last + at * gap:
            at -= 1
        if at < 0:
            return
        first = positions[at] + 1
        for later in range(at, size):
            positions[later] = first + (later - at) * gap


@replaces(itertools.combinations)
def combinations(iterable: Any, r: int) -> Iterator[Any]:
    return _ascending(iterable, r, 1)


@replaces(itertools.combinations_with_replacement)
def combinations_with_replacement(iterable: Any, r: int) -> Iterator[Any]:
    return _ascending(iterable, r, 0)


@replaces(itertools.permutations)
def permutations(iterable: Any, r: int | None = None) -> Iterator[Any]:
    pool = tuple(iterable)
    size = len(pool) if r is None else r
    if size < 0:
        raise ValueError("r must be non-negative")
    order = list(range(len(pool)))
    while size <= len(pool):
        yield _chosen(pool, order, size)
        # With the unused tail descending, the next full permutation is the next one to change the first `size`.
        order[size:] = order[size:][::-1]
        pivot = len(order) - 2
        while pivot >= 0 and order[pivot] > order[pivot + 1]:
            pivot -= 1
        if pivot < 0:
            return
        larger = len(order) - 1
        while order[larger] < order[pivot]:
            larger -= 1
        order[pivot], order[larger] = order[larger], order[pivot]
        order[pivot + 1 :] = order[pivot + 1 :][::-1]
