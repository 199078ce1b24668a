"""Counting items into bins."""

import numpy as np

from msc.compiler.library.numpy.arguments import flat, inexact, one_of, product
from msc.compiler.library.numpy.intrinsics import Array, Like, add_term, is_constant, peek, require, tabulate
from msc.compiler.library.numpy.marks import implements


def _tally(places: Array, weights: Like, size: int, dtype: Like) -> Array:
    """How much falls on each of `size` places, which must all be in range."""
    totals = np.zeros(size, dtype)
    for i in range(len(places)):
        add_term(totals, peek(places, i), 1 if weights is None else peek(weights, i))
    return totals


@implements("numpy.bincount")
def bincount(x: Like, /, weights: Like = None, minlength: int = 0) -> Array:
    x = np.asarray(x)
    if x.ndim != 1 or not (x.dtype.kind in "biu" or (is_constant(len(x)) and len(x) == 0)):
        raise TypeError("bincount needs a one-dimensional array of integers")
    places = x.astype(np.int64)
    require(minlength >= 0, ValueError, "'minlength' must not be negative")
    require(np.all(places >= 0), ValueError, "'list' argument must have no negative elements")
    largest = int(places.max(initial=-1))
    require(largest < 2**59, ValueError, "array is too big")
    if weights is None or len(places) == 0:  # with nothing to count, NumPy gives integers whatever the weights
        return _tally(places, None, max(largest + 1, minlength), np.int64)
    require(len(weights) == len(x), ValueError, "The weights and list don't have the same length.")
    return _tally(places, np.asarray(weights, np.float64), max(largest + 1, minlength), np.float64)


def _bin_width(x: Array, rule: str) -> Like:
    one_of("bins", rule, "auto", "fd", "rice", "scott", "sqrt", "sturges")
    if rule == "scott":
        return (24.0 * np.pi**0.5 / x.size) ** (1 / 3) * np.std(x)
    if rule == "fd":
        return 2.0 * np.subtract(*np.percentile(x, [75, 25])) * x.size ** (-1 / 3)
    if rule == "auto":
        return min(max(_bin_width(x, "fd"), _bin_width(x, "sqrt") / 2), _bin_width(x, "sturges"))
    count = np.sqrt(x.size) if rule == "sqrt" else 2.0 * x.size ** (1 / 3) if rule == "rice" else np.log2(x.size) + 1
    return np.ptp(x.astype(inexact(x.dtype))) / count


def _estimated_count(a: Array, rule: str, low: Like, high: Like) -> int:
    inside = a[(a >= low) & (a <= high)]
    width = float(_bin_width(inside, rule)) if inside.size else 0.0
    return int(np.ceil((high - low) / (max(width, 1.0) if a.dtype.kind in "iu" else width))) if width else 1


@implements("numpy.histogram_bin_edges")
def histogram_bin_edges(a: Like, bins: Like = 10, range: Like = None) -> Like:
    a = np.asarray(a)
    if np.ndim(bins) > 0:
        edges = np.asarray(bins)
        require(np.all(edges[:-1] <= edges[1:]), ValueError, "`bins` must increase monotonically, when an array")
        return edges
    require(isinstance(bins, str) or bins > 0, ValueError, "`bins` must be positive, when an integer")
    if range is not None:
        dtype = inexact(np.result_type(range[0], range[1], a))
        low, high = float(range[0]), float(range[1])
        require(
            low <= high or low != low or high != high, ValueError, "max must be larger than min in range parameter."
        )
    else:
        dtype = inexact(a.dtype)
        low, high = (dtype.type(a.min()), dtype.type(a.max())) if a.size else (dtype.type(0), dtype.type(1))
    require(np.isfinite(low) and np.isfinite(high), ValueError, "range of the histogram is not finite")
    if low == high:
        low, high = low - 0.5, high + 0.5
    count = _estimated_count(a, bins, low, high) if isinstance(bins, str) else bins
    return np.linspace(low, high, count + 1, dtype=dtype)


def _bin_of(values: Array, edges: Array) -> Like:
    """Each value's bin, counted from 1, with a bin beyond each end. The last edge belongs to the last bin."""
    return np.searchsorted(edges, values, "right") - (values == edges[-1])


def _even_bin_of(values: Array, edges: Array) -> Like:
    """As `_bin_of`, with no search: a quotient is off by one bin at most."""
    count = len(edges) - 1
    low, high = edges[0], edges[-1]
    scale = count / (np.float64(high) - low)

    def place(i: int) -> int:
        value = peek(values, i)
        guess = min(
            max(int(((np.fmin(np.fmax(np.float64(value), low), high) - low) * scale).astype(np.int64)), 0), count - 1
        )
        inside = guess + 1 - int(value < peek(edges, guess)) + int((value >= peek(edges, guess + 1)) & (value != high))
        return inside if value == value else 0

    return tabulate(values.shape, place, np.int64)


def _weights(weights: Like, count: int) -> Like:
    require(weights is None or np.size(weights) == count, ValueError, "weights should have the same shape as a.")
    return None if weights is None else flat(weights)


@implements("numpy.histogram")
def histogram(a: Like, bins: Like = 10, range: Like = None, density: bool | None = None, weights: Like = None) -> Like:
    values = flat(a)
    edges = histogram_bin_edges(values, bins, range)
    w = _weights(weights, len(values))
    places = _bin_of(values, edges) if np.ndim(bins) else _even_bin_of(values, edges)
    counts = _tally(places, w, len(edges) + 1, np.int64 if w is None else w.dtype)[1:-1]
    return (counts / np.diff(edges).astype(np.float64) / counts.sum() if density else counts), edges


@implements("numpy.histogramdd")
def histogramdd(
    sample: Like, bins: Like = 10, range: Like = None, density: bool | None = None, weights: Like = None
) -> Like:
    columns = [np.asarray(c) for c in (np.atleast_2d(sample.T) if isinstance(sample, np.ndarray) else sample)]
    if not is_constant(len(columns)):
        raise NotImplementedError("histogramdd needs a fixed number of dimensions; pass a tuple of coordinate vectors")
    each = [bins for _ in columns] if isinstance(bins, (int, np.integer)) else bins
    require(
        len(each) == len(columns), ValueError, "The dimension of bins must be equal to the dimension of the sample x."
    )
    edges = [histogram_bin_edges(c, each[k], None if range is None else range[k]) for k, c in enumerate(columns)]
    shape = tuple([len(e) + 1 for e in edges])
    places = np.ravel_multi_index([_bin_of(c, edges[k]) for k, c in enumerate(columns)], shape)
    counts = _tally(places, _weights(weights, len(places)), product(shape), np.float64)
    inner = counts.reshape(shape)[(slice(1, -1),) * len(shape)].copy()
    if density:
        total = inner.sum()
        for k, e in enumerate(edges):
            inner /= np.diff(e)[(..., *(None,) * (len(shape) - 1 - k))]
        inner /= total
    return inner, edges


@implements("numpy.histogram2d")
def histogram2d(
    x: Like, y: Like, bins: Like = 10, range: Like = None, density: bool | None = None, weights: Like = None
) -> Like:
    require(len(x) == len(y), ValueError, "x and y must have the same length.")
    each = bins if isinstance(bins, (list, tuple)) and len(bins) == 2 else (bins, bins)
    counts, (x_edges, y_edges) = histogramdd((x, y), each, range, density, weights)
    return counts, x_edges, y_edges
