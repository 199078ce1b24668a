"""The products, combinations and permutations of `itertools`."""

import itertools
from collections.abc import Iterator
from typing import Any

from msc.compiler.frontend.reflection import is_known
from msc.compiler.library.python.marks import replaces
from msc.compiler.library.python.rows import reverse_rows


def _product(pools: Any, chosen: Any) -> Iterator[Any]:
    if pools:
        for item in pools[0]:
            yield from _product(pools[1:], (*chosen, item))
    else:
        yield chosen


@replaces(itertools.product)
def product(*sources: Any, repeat: int = 1) -> Iterator[Any]:
    if repeat < 0:
        raise ValueError("repeat argument cannot be negative")
    pools = tuple([source if isinstance(source, range) else tuple(source) for source in sources])
    if is_known(repeat) and len(pools) * repeat <= 4:
        return _product(pools * repeat, ())
    return odometer(pools, repeat)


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


def _size(r: int) -> int:
    if r < 0:
        raise ValueError("r must be non-negative")
    return r


def _ascending(pool: Any, size: int, gap: int) -> Iterator[Any]:
    """The choices of `size` positions, each at least `gap` after the one before."""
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
    return _ascending(tuple(iterable), _size(r), 1)


@replaces(itertools.combinations_with_replacement)
def combinations_with_replacement(iterable: Any, r: int) -> Iterator[Any]:
    return _ascending(tuple(iterable), _size(r), 0)


@replaces(itertools.permutations)
def permutations(iterable: Any, r: int | None = None) -> Iterator[Any]:
    pool = tuple(iterable)
    return _orderings(pool, len(pool) if r is None else _size(r))


def _orderings(pool: Any, size: int) -> Iterator[Any]:
    order = list(range(len(pool)))
    while size <= len(pool):
        yield _chosen(pool, order, size)
        # With the unused tail descending, the next full permutation is the next one to change the first `size`.
        reverse_rows(order, size, len(order))
        pivot = len(order) - 2
        while pivot >= 0 and order[pivot] > order[pivot + 1]:
            pivot -= 1
        if pivot < 0:
            return
        larger = len(order) - 1
        while order[larger] < order[pivot]:
            larger -= 1
        order[pivot], order[larger] = order[larger], order[pivot]
        reverse_rows(order, pivot + 1, len(order))
