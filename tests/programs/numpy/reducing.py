"""Reductions, scans, ufunc methods and functions that work item by item."""

import numpy as np
import scipy.special


def totals(x):
    return x.sum(), x.prod(0), x.mean((0, 1), keepdims=True), x.var(1, ddof=1), x.std(), x.any(1), np.count_nonzero(x)


def extremes(x):
    return x.max(1), x.min(), x.argmax(), x.argmin(0, keepdims=True), np.ptp(x, 0)


def keywords(x, out):
    np.sum(x, 0, out=out)
    return x.sum(where=x > 2, initial=10), x.max(1, where=x < 3, initial=-1), x.mean(where=x > 2), x.sum(dtype=np.int8)


def skipping_nan(x):
    return np.nansum(x), np.nanmean(x, 1), np.nanstd(x, 0), np.nanmin(x, 1), np.nancumsum(x, 1), np.nanargmax(x)


def scans(x):
    return (
        x.cumsum(),
        x.cumprod(0),
        np.diff(x, 2),
        np.diff(x, axis=0, prepend=0),
        np.cumulative_sum(x[0], include_initial=True),
    )


def calculus(y, x):
    return np.gradient(y), np.gradient(y[0], x, edge_order=2), np.trapezoid(y, x), np.unwrap(3 * y)


def methods(x, places):
    np.maximum.at(x, (places, 0), 6)
    np.add.at(x, places, x[0].copy())
    return np.subtract.reduce(x, 1), np.add.reduceat(x, places), np.multiply.outer(x, places), np.logical_xor.reduce(x)


def two_results(x):
    return np.modf(x), np.frexp(x), np.divmod(x, 0.75)


def itemwise(x):
    return (
        np.clip(x, 0, 2),
        x.round(1),
        np.nan_to_num(x),
        np.isclose(x, 1),
        np.sinc(x),
        np.deg2rad(x),
        np.where(x > 0, x, 0),
    )


def whole_arrays(x, y):
    return np.allclose(x, y), np.array_equal(x, y), np.packbits(x > 2), np.unpackbits(x.astype(np.uint8))


relu = np.vectorize(lambda v: v if v > 0 else 0.0)


def with_objects(x):
    return x == None, "a" != x, relu(x)


def integer_power(x, n):
    return x**n, 2**x


def special(x):
    s = scipy.special
    return s.expit(x), s.logit(s.expit(x)), s.logsumexp(x, 1), s.softmax(x, 0), s.log_softmax(x), s.gamma(x), s.ndtr(x)


M = np.arange(12).reshape(3, 4)
F = np.random.default_rng(0).standard_normal((3, 4))
HOLES = np.array([[1.0, np.nan, -2.5, 4.0], [np.nan] * 4, [0.0, 7.25, np.nan, 0.5]])
CASES = [
    *[(totals, x) for x in (F.astype(np.float32), M.astype(np.uint8), F + 1j, F[:0].astype(np.float32))],
    *[(extremes, x) for x in (F, HOLES, F[:, :0])],
    (keywords, M, np.zeros(4)),
    (skipping_nan, HOLES),
    (scans, M.astype(np.int8)),
    (calculus, F, np.array([0.0, 0.5, 2.0, 2.25])),
    (methods, M, np.array([0, 2, 2, 1])),
    (methods, M, np.array([0, 3])),
    (two_results, np.array([-2.5, 0.0, np.inf, 1e-310])),
    (itemwise, np.array([-1.25, 0.0, 1.0, np.nan, np.inf], np.float32)),
    (whole_arrays, M, M + 1e-9),
    (with_objects, F),
    (integer_power, M, 5),
    (integer_power, M, -1),
    (special, 3 * F),
]
