"""Counting items into bins."""

import numpy as np

from msc.compiler.library.numpy.arguments import flat, inexact, product
from msc.compiler.library.numpy.intrinsics import Array, Like, is_constant, peek, poke, require
from msc.compiler.library.numpy.marks import implements


def _tally(places: Array, weights: Like, size: int, dtype: Like) -> Array:
    """How much falls on each of `size` places, which must all be in range."""
    totals = np.zeros(size, dtype)
    for i in range(len(places)):
        place = peek(places, i)
        poke(totals, place, peek(totals, place) + (1 if weights is None else peek(weights, i)))
    return totals


@implements("numpy.bincount")
def bincount(x: Like, /, weights: Like = None, minlength: int = 0) -> Array:
    x = np.asarray(x)
    if x.ndim != 1 or x.dtype.kind not in "biu":
        raise TypeError("bincount needs a one-dimensional array of integers")
    places = x.astype(np.int64)
    require(minlength >= 0, ValueError, "'minlength' must not be negative")
    require(np.all(places >= 0), ValueError, "'list' argument must have no negative elements")
    largest = int(places.max(initial=-1))
    require(largest < 2**59, ValueError, "array is too big")
    if weights is None:
        return _tally(places, None, max(largest + 1, minlength), np.int64)
    require(len(weights) == len(x), ValueError, "The weights and list don't have the same length.")
    return _tally(places, np.asarray(weights, np.float64), max(largest + 1, minlength), np.float64)


@implements("numpy.histogram_bin_edges")
def histogram_bin_edges(a: Like, bins: Like = 10, range: Like = None) -> Like:
    if isinstance(bins, str):
        raise NotImplementedError("estimating the number of bins is not supported; pass a count or the edges")
    a = np.asarray(a)
    if np.ndim(bins) > 0:
        edges = np.asarray(bins)
        require(np.all(edges[:-1] <= edges[1:]), ValueError, "`bins` must increase monotonically, when an array")
        return edges
    require(bins > 0, ValueError, "`bins` must be positive, when an integer")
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
    return np.linspace(low, high, bins + 1, dtype=dtype)


def _bin_of(values: Array, edges: Array) -> Like:
    """Each value's bin, counted from 1, with a bin beyond each end. The last edge belongs to the last bin."""
    return np.searchsorted(edges, values, "right") - (values == edges[-1])


def _weights(weights: Like, count: int) -> Like:
    require(weights is None or np.size(weights) == count, ValueError, "weights should have the same shape as a.")
    return None if weights is None else flat(weights)


@implements("numpy.histogram")
def histogram(a: Like, bins: Like = 10, range: Like = None, density: bool | None = None, weights: Like = None) -> Like:
    values = flat(a)
    edges = histogram_bin_edges(values, bins, range)
    w = _weights(weights, len(values))
    counts = _tally(_bin_of(values, edges), w, len(edges) + 1, np.int64 if w is None else w.dtype)[1:-1]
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
