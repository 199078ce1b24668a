"""Arrays that take over a dead one's memory, that are transposed in squares, or whose sum is added in layers."""

import numpy as np

RNG = np.random.default_rng(0)


def _random(*shape, dtype=np.float32):
    return (RNG.random(shape) * 9).astype(dtype)


def centred_twice(x):
    y = np.exp(x / 9)
    y = np.tanh(y - y.mean(axis=0))
    return np.tanh(y - y.mean(axis=0))


def mirrored(x):
    y = np.exp(x / 9)
    return y.sum() + y + y[::-1]


def still_needed(x):
    y = np.exp(x / 9)
    z = np.tanh(y - y.mean(axis=0))
    return z, z.max(axis=0) + y


def turned(x):
    return x.T.copy()


def turned_and_added(x, y):
    return np.ascontiguousarray(x.transpose(2, 1, 0)) * 2 + y


def symmetrised(x):
    x += x.T


def deep(a, b):
    return a.T @ b


def gram(a):
    return a.T @ a


CASES = [
    *[(f, _random(m, n)) for f in (centred_twice, mirrored, still_needed) for m, n in ((3, 2), (70, 61))],
    *[(turned, _random(m, n)) for m, n in ((0, 9), (7, 7), (8, 8), (9, 17), (300, 23), (16, 263))],
    *[(turned, _random(21, 37, dtype=dtype)) for dtype in (np.float64, np.int16)],
    *[(turned_and_added, _random(19, 3, 26), _random(26, 3, n)) for n in (19, 1)],
    (symmetrised, _random(19, 19)),
    *[(deep, _random(k, 70), _random(k, 67)) for k in (0, 5, 1024, 2500)],
    (gram, _random(2100, 131)),
]
