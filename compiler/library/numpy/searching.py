"""Finding items: true ones, places in a sorted array, and neighbours to interpolate between."""

import numpy as np

from msc.compiler.library.numpy.arguments import one_of, product
from msc.compiler.library.numpy.intrinsics import Array, Like, peek, poke, require, tabulate
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.numpy.sorting import precedes


@implements("numpy.nonzero", "numpy.ndarray.nonzero")
def nonzero(a: Like) -> tuple[Array, ...]:
    if np.ndim(a) == 0:
        raise TypeError("Calling nonzero on 0d arrays is not allowed. Use np.atleast_1d(scalar).nonzero() instead.")
    items, shape = np.flatnonzero(a), np.shape(a)
    if len(shape) == 1:
        return (items,)
    return tuple([items // product(shape[axis + 1 :]) % shape[axis] for axis in range(len(shape))])


@implements("numpy.argwhere")
def argwhere(a: Like) -> Like:
    return np.stack(nonzero(a)).T


def bisect(items: Array, value: Like, right: bool) -> int:
    """The place for `value` in the sorted vector `items`, before or to the right of its equals."""
    low, count = 0, len(items)
    while count > 0:
        half = count // 2
        item = peek(items, low + half)
        beyond = int(~precedes(value, item) if right else precedes(item, value))
        low, count = low + beyond * (half + 1), half + beyond * (count - 2 * half - 1)
    return low


@implements("numpy.searchsorted", "numpy.ndarray.searchsorted")
def searchsorted(a: Like, v: Like, side: str = "left", sorter: Like = None) -> Like:
    one_of("side", side, "left", "right")
    if np.ndim(a) != 1:
        raise TypeError("searchsorted needs a one-dimensional array to search")
    dtype = np.promote_types(np.asarray(a).dtype, np.asarray(v).dtype)
    items, values = np.asarray(a if sorter is None else np.take(a, sorter), dtype), np.asarray(v, dtype)
    places = np.empty(values.shape, np.int64)
    for index in np.ndindex(values.shape):
        poke(places, index, bisect(items, peek(values, *index), side == "right"))
    return places[()]


@implements("numpy.digitize")
def digitize(x: Like, bins: Like, right: bool = False) -> Like:
    bins = np.asarray(bins)
    side = "left" if right else "right"
    if np.all(bins[1:] >= bins[:-1]):
        return searchsorted(bins, x, side)
    require(np.all(bins[1:] <= bins[:-1]), ValueError, "bins must be monotonically increasing or decreasing")
    return len(bins) - searchsorted(bins[::-1], x, side)


@implements("numpy.interp")
def interp(x: Like, xp: Like, fp: Like, left: Like = None, right: Like = None, period: Like = None) -> Like:
    dtype = np.promote_types(np.asarray(fp).dtype, np.float64)
    points, knots, values = np.asarray(x, np.float64), np.asarray(xp, np.float64), np.asarray(fp, dtype)
    require(len(knots) == len(values), ValueError, "fp and xp are not of the same length.")
    require(len(knots) > 0, ValueError, "array of sample points is empty")
    if period is not None:
        require(period != 0, ValueError, "period must be a non-zero value")
        order = np.argsort(knots % abs(period))
        points, knots, values = np.asarray(points % abs(period)), knots[order] % abs(period), values[order]
        knots = np.concatenate((knots[-1:] - abs(period), knots, knots[:1] + abs(period)))
        values = np.concatenate((values[-1:], values, values[:1]))
    below, above = dtype.type(values[0] if left is None else left), dtype.type(values[-1] if right is None else right)
    places = np.asarray(searchsorted(knots, points, "right"))

    def sample(*index: int) -> Like:
        point, j = peek(points, *index), int(peek(places, *index)) - 1
        if point != point:
            return dtype.type(point)
        if j < 0:
            return below
        if j == len(knots) - 1 and (j == 0 or point != peek(knots, j)):
            return peek(values, j) if point == peek(knots, j) else above
        k = min(j, len(knots) - 2)  # a point on a knot takes a slope too, for the sake of its derivative
        slope = (peek(values, k + 1) - peek(values, k)) / (peek(knots, k + 1) - peek(knots, k))
        value = slope * (point - peek(knots, j)) + peek(values, j)
        if value == value:
            return value
        value = slope * (point - peek(knots, k + 1)) + peek(values, k + 1)  # an infinite end: try from the other one
        is_level = value != value and peek(values, k) == peek(values, k + 1)
        return peek(values, j) if is_level or point == peek(knots, j) else value

    return tabulate(points.shape, sample, dtype)[()]
