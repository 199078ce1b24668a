"""Sorts many short lanes at once by Batcher's merge exchange, whose comparisons don't depend on the data.

So a few lanes lie side by side in a vector, and their groups run on threads.
"""

from collections.abc import Callable

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, Like, peek, poke, tabulate

_FEWEST, _LONGEST = 8, 4096


def suits_network(count: int, length: int) -> bool:
    return count >= _FEWEST and 1 < length <= _LONGEST


def _comparisons(n: int) -> Array:
    """The pairs of places to put in order, one after another."""
    top, levels = 1, 1
    while 2 * top < n:
        top, levels = 2 * top, levels + 1
    pairs, count, bit = np.empty((n * levels * (levels + 1) // 4 + 1, 2), np.int32), 0, top
    while bit > 0:
        span, distance, wanted = 2 * top, bit, 0
        while span > bit:
            for i in range(n - distance):
                poke(pairs, (count, 0), i)
                poke(pairs, (count, 1), i + distance)
                count += i & bit == wanted
            span //= 2
            distance, wanted = span - bit, bit
        bit //= 2
    return pairs[:count]


def _side_by_side(rows: Array, first: int, shape: tuple[int, int]) -> Array:
    return tabulate(shape, lambda i, lane: peek(rows, min(first + lane, len(rows) - 1), i), rows.dtype)


def _exchange(tile: Array, low: int, high: int, swap: Array) -> None:
    tile[low], tile[high] = np.where(swap, tile[high], tile[low]), np.where(swap, tile[low], tile[high])


def by_network(rows: Array, precedes: Callable[[Like, Like], Like], indirect: bool) -> Array:
    """Each row of a matrix in order, or if `indirect` the places that it takes them from, which are stable."""
    count, n = len(rows), max(rows.shape[1], 1)
    width = 8 if indirect or rows.dtype.itemsize > 4 else 16
    groups, pairs = (count + width - 1) // width, _comparisons(n)
    result = np.empty((groups, width, n), np.int64 if indirect else rows.dtype)
    for group in range(groups):
        keys, places = _side_by_side(rows, group * width, (n, width)), tabulate((n, width), lambda i, _: i, np.int32)
        for step in range(len(pairs)):
            low, high = [max(0, min(int(peek(pairs, step, side)), n - 1)) for side in (0, 1)]  # spares the checks
            swap = precedes(keys[high], keys[low])
            if indirect:
                swap = swap | ~precedes(keys[low], keys[high]) & (places[high] < places[low])
                _exchange(places, low, high, swap)
            _exchange(keys, low, high, swap)
        result[group] = (places if indirect else keys).T
    return result.reshape(groups * width, n)[:count]
