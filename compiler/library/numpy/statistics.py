"""Order statistics, weighted averages and covariances. `overwrite_input` is a permission, which goes unused."""

import numpy as np

from msc.compiler.library.numpy.arguments import deliver, flat, inexact, many_axes, one_of, other_axes, pick, product
from msc.compiler.library.numpy.intrinsics import Array, Axes, Like, for_reading, is_constant, require
from msc.compiler.library.numpy.marks import implements

Out = Array | None

_PLOTTING_POSITIONS = {
    "averaged_inverted_cdf": (0, 1),
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
"""Hyndman and Fan's alpha and beta."""
_CHOOSING = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")


def _sorted_samples(a: Array, axis: Axes, skip_nan: bool) -> tuple[Like, Like]:
    """The samples of each result, sorted along a last axis, and how many of them count: 0 if the result is NaN."""
    axes = many_axes(axis, a.ndim)
    kept = other_axes(axes, a.ndim)
    n = product(pick(a.shape, axes))
    samples = np.sort(for_reading(a).transpose((*kept, *axes)).reshape((*pick(a.shape, kept), n)))
    missing = np.isnan(samples).sum(-1, keepdims=True)
    return samples, n - missing if skip_nan else np.where(missing > 0, 0, n)


def _ranked(samples: Array, ranks: Array) -> Like:
    """The samples at `ranks`, which are clipped; zeros if there are no samples."""
    result = np.zeros(ranks.shape, samples.dtype)
    if samples.shape[-1] > 0:
        result[...] = np.take_along_axis(samples, np.clip(ranks, 0, samples.shape[-1] - 1), -1)
    return result


def _finish(values: Array, counts: Array, q_shape: Like, a: Array, axis: Axes, keepdims: bool) -> Like:
    """From one row of quantiles for each result to NumPy's layout, which has the quantiles first."""
    if values.dtype.kind in "fc":
        values = np.where(counts > 0, values, np.nan)
    axes = many_axes(axis, a.ndim)
    shape = tuple([1 if k in axes else a.shape[k] for k in range(a.ndim) if keepdims or k not in axes])
    return np.moveaxis(values, -1, 0).copy().reshape((*q_shape, *shape))[()]


def _median(a: Like, axis: Axes, keepdims: bool, skip_nan: bool) -> Like:
    a = np.asarray(a)
    samples, counts = _sorted_samples(a, axis, skip_nan)
    low, high = _ranked(samples, (counts - 1) // 2).astype(inexact(a.dtype)), _ranked(samples, counts // 2)
    return _finish(np.where(counts % 2 == 1, low, (low + high) / 2), counts, (), a, axis, keepdims)


def _chosen_rank(method: str, counts: Array, fractions: Array) -> Like:
    if method == "inverted_cdf":
        return np.ceil(counts * fractions - 1)
    if method == "closest_observation":
        return np.rint(counts * fractions) - 1
    return (np.floor if method == "lower" else np.ceil if method == "higher" else np.rint)((counts - 1) * fractions)


def _position(method: str, counts: Array, fractions: Array) -> Like:
    if method not in _PLOTTING_POSITIONS:
        return (counts - 1) * fractions
    alpha, beta = _PLOTTING_POSITIONS[method]
    return counts * fractions + (alpha + fractions * (1 - alpha - beta)) - 1


def _weight(method: str, excess: Array) -> Like:
    if method == "midpoint":
        return np.where(excess > 0, 0.5, 0.0)
    return np.where(excess > 0, 1.0, 0.5) if method == "averaged_inverted_cdf" else excess


def _quantile(a: Like, q: Like, axis: Axes, method: str, keepdims: bool, skip_nan: bool) -> Like:
    one_of("method", method, "linear", "midpoint", *_CHOOSING, *_PLOTTING_POSITIONS)
    a = np.asarray(a)
    fractions = flat(q).astype(np.float64)
    samples, counts = _sorted_samples(a, axis, skip_nan)
    require(skip_nan or samples.shape[-1] > 0, IndexError, "index -1 is out of bounds for axis 0 with size 0")
    if method in _CHOOSING:
        chosen = _ranked(samples, _chosen_rank(method, counts, fractions).astype(np.int64))
        return _finish(chosen, counts, np.shape(q), a, axis, keepdims)
    position = _position(method, counts, fractions)
    dtype = inexact(a.dtype) if type(q) in (int, float) else np.result_type(inexact(a.dtype), np.asarray(q))
    rank = np.floor(position).astype(np.int64)
    low, high = _ranked(samples, np.minimum(rank, counts - 1)), _ranked(samples, np.minimum(rank + 1, counts - 1))
    weight = _weight(method, position - rank).astype(dtype)
    gap = high - low
    values = np.where(weight >= 0.5, high - gap * (1 - weight), low + gap * weight)
    return _finish(values.astype(dtype), counts, np.shape(q), a, axis, keepdims)


def _fractions(q: Like, whole: int, message: str) -> Like:
    require(np.all((np.asarray(q) >= 0) & (np.asarray(q) <= whole)), ValueError, message)
    return q / whole if type(q) in (int, float) else np.asarray(q) / whole


_QUANTILES, _PERCENTILES = "Quantiles must be in the range [0, 1]", "Percentiles must be in the range [0, 100]"


@implements("numpy.median")
def median(a: Like, axis: Axes = None, out: Out = None, overwrite_input: bool = False, keepdims: bool = False) -> Like:
    return deliver(_median(a, axis, keepdims, False), out)


@implements("numpy.nanmedian")
def nanmedian(
    a: Like, axis: Axes = None, out: Out = None, overwrite_input: bool = False, keepdims: bool = False
) -> Like:
    return deliver(_median(a, axis, keepdims, True), out)


@implements("numpy.quantile")
def quantile(
    a: Like,
    q: Like,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Like:
    return deliver(_quantile(a, _fractions(q, 1, _QUANTILES), axis, method, keepdims, False), out)


@implements("numpy.nanquantile")
def nanquantile(
    a: Like,
    q: Like,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Like:
    return deliver(_quantile(a, _fractions(q, 1, _QUANTILES), axis, method, keepdims, True), out)


@implements("numpy.percentile")
def percentile(
    a: Like,
    q: Like,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Like:
    return deliver(_quantile(a, _fractions(q, 100, _PERCENTILES), axis, method, keepdims, False), out)


@implements("numpy.nanpercentile")
def nanpercentile(
    a: Like,
    q: Like,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Like:
    return deliver(_quantile(a, _fractions(q, 100, _PERCENTILES), axis, method, keepdims, True), out)


@implements("numpy.average")
def average(
    a: Like, axis: Axes = None, weights: Like = None, returned: bool = False, *, keepdims: bool = False
) -> Like:
    a = np.asarray(a)
    if weights is None:
        mean = a.mean(axis, keepdims=keepdims)
        total = mean.dtype.type(product(pick(a.shape, many_axes(axis, a.ndim))))
    else:
        w = np.asarray(weights, inexact(np.result_type(a, np.asarray(weights))))
        if w.ndim == a.ndim:
            require(w.shape == a.shape, TypeError, "Axis must be specified when shapes of a and weights differ.")
        else:
            axes = many_axes(axis, a.ndim)
            message = "Shape of weights must be consistent with shape of a along specified axis."
            require(w.shape == pick(a.shape, axes), ValueError, message)
            w = np.moveaxis(w[(..., *(None,) * (a.ndim - w.ndim))], tuple(range(w.ndim)), axes)
        total = w.sum(axis, keepdims=keepdims)
        require(np.all(total != 0), ZeroDivisionError, "Weights sum to zero, can't be normalized")
        mean = (a * w).sum(axis, keepdims=keepdims) / total
    return (mean, np.broadcast_to(total, mean.shape).copy()[()]) if returned else mean


def _variables(m: Like, rowvar: bool) -> Like:
    return np.atleast_2d(m) if rowvar or np.ndim(m) < 2 else np.asarray(m).T


def _sample_weights(weights: Like, count: int, name: str) -> Array:
    w = np.ones(count) if weights is None else np.asarray(weights, np.float64)
    require(w.shape == (count,), RuntimeError, f"incompatible numbers of samples and {name}")
    require(not np.any(w < 0), ValueError, f"{name} cannot be negative")
    return w


def _as_covariance(matrix: Array) -> Like:
    """That of one variable is a number."""
    if is_constant(len(matrix)):
        return matrix.squeeze()
    require(len(matrix) != 1, ValueError, "the covariance of one variable has another rank; pass it as a vector")
    return matrix


@implements("numpy.cov")
def cov(
    m: Like,
    y: Like = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Like = None,
    aweights: Like = None,
    *,
    dtype: Like = None,
) -> Like:
    x = _variables(m, rowvar) if y is None else np.concatenate((_variables(m, rowvar), _variables(y, rowvar)))
    x = x.astype(np.result_type(x, np.float64) if dtype is None else dtype)
    lost = (0 if bias else 1) if ddof is None else ddof
    if fweights is None and aweights is None:
        x = x - x.mean(1, keepdims=True)
        return _as_covariance(x @ x.conj().T / max(x.shape[1] - lost, 0))
    counts, trust = _sample_weights(fweights, x.shape[1], "fweights"), _sample_weights(aweights, x.shape[1], "aweights")
    require(np.all(counts == np.rint(counts)), TypeError, "fweights must be integer")
    w = counts * trust
    x -= average(x, 1, w, keepdims=True)
    return _as_covariance(x @ (x * w).conj().T / np.maximum(w.sum() - lost * (w @ trust) / w.sum(), 0))


@implements("numpy.corrcoef")
def corrcoef(x: Like, y: Like = None, rowvar: bool = True, *, dtype: Like = None) -> Like:
    c = cov(x, y, rowvar, dtype=dtype)
    if c.ndim == 0:
        return c / c
    deviation = np.sqrt(np.diagonal(c).real)
    r = c / deviation[:, None] / deviation
    return r if r.dtype.kind == "c" else np.clip(r, -1, 1)
