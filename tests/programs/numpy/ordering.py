"""Sorting, searching, sets, selection and statistics."""

import numpy as np


def sorted_ways(x):
    return np.sort(x, 0), np.argsort(x, kind="stable"), np.lexsort(x)


def partitioned(x, k):
    return np.partition(x, k)[k], np.sort(x[np.argpartition(x, k)[:k]])


def searched(x, v):
    return np.searchsorted(x, v, "right"), np.digitize(v, x), np.interp(v, x, x * x), np.argwhere(v > 1)


def distinct(x):
    return np.unique(x, True, True, True), np.unique(x % 2, axis=0)


def as_sets(x, y):
    return np.isin(x, y), np.intersect1d(x, y), np.setdiff1d(x, y)


def taken(x, places):
    np.put(x, places, [7, 8])
    np.putmask(x, x > 9, 0)
    picked = np.take(x, places, 1), np.take_along_axis(x, x.argmax(1, keepdims=True), 1), np.compress(places, x, 0)
    return (
        picked,
        np.choose(x % 2, [x, -x]),
        np.select([x < 2, x > 6], [x, -x], 1),
        np.apply_along_axis(np.cumsum, 0, x),
    )


def quantiles(x, q):
    return np.median(x, 1), np.quantile(x, q, 0), np.nanpercentile(x, 40, keepdims=True)


def moments(x, w):
    return np.average(x, 1, w), np.cov(x), np.corrcoef(x[0], x[1])


def counted(x, k):
    return np.histogram(x, 4, (0, 2), density=True), np.bincount(k, minlength=9), np.bincount(k, x)


def polynomials(p, x):
    return np.convolve(p, x), np.correlate(p, x, "same"), np.polyval(p, x), np.polyder(p), np.polyadd(p, x)


rng = np.random.default_rng(0)
M = np.arange(12).reshape(3, 4)
F = rng.standard_normal((3, 4))
HOLES = np.where(M == 5, np.nan, F)
CASES = [
    (sorted_ways, np.where(rng.random((2, 40)) < 0.1, np.nan, rng.integers(0, 9, (2, 40)))),
    (sorted_ways, np.zeros((2, 0))),
    *[(partitioned, rng.permutation(50), k) for k in (7, 49, 50)],
    (searched, np.array([0.0, 1.0, 1.0, 3.0]), np.array([-1.0, 1.0, 2.5, 3.0, 9.0, np.nan])),
    (distinct, rng.integers(0, 4, (5, 2))),
    (as_sets, M, np.array([11, 3, 3, 40])),
    (as_sets, M, np.array([], int)),
    (taken, M, np.array([1, 0, -1])),
    (taken, M, np.array([12])),
    (quantiles, HOLES, np.array([0.0, 0.3, 1.0])),
    (quantiles, F, np.array([1.5])),
    (moments, F, np.array([1.0, 2.0, 0.0, 4.0])),
    (counted, np.array([0.0, 0.5, 2.0, 2.5, 1.2]), np.array([1, 1, 0, 4, 2])),
    (polynomials, F[0], F[1, :3]),
    (polynomials, F[0, :2], F.ravel()),
]
