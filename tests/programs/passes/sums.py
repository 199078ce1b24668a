"""Sums that are split, reordered or computed together, and long chains on doubled vectors."""

import numpy as np


def down_columns(a, out):
    n = a.shape[1]
    out[:n] += a[:, 0] @ a
    return a.mean(axis=0), ((a - out[:n]) ** 2).sum(axis=0), a.astype(np.int64).sum(axis=0)


def moments(x, y):
    first, product = x.sum(), (x * y).sum()
    squares, centred = (x * x).sum(), ((x - first) * y).sum()
    x[0] = 5
    return first, product, squares, centred, (x + y).sum()


def long_chain(x):
    x += np.exp(-x) * np.log(x + 1)
    return np.sin(x) + np.tanh(x)


RNG = np.random.default_rng(0)
X = RNG.random(150_001)
CASES = [
    *[
        (down_columns, np.round(RNG.random((m, n)) * 9), np.arange(1001.0))
        for m, n in ((531, 1001), (200_001, 3), (9, 5))
    ],
    *[(moments, X[:n].astype(dtype), X[::-1][:n].astype(dtype)) for n in (3, 150_001) for dtype in "fd"],
    *[(long_chain, X[:n]) for n in (0, 3, 7, 8, 13, 2053)],
]
