"""Creating, reshaping, joining, splitting, tiling and padding arrays."""

import numpy as np


def constants(n, x):
    return np.zeros((n, 2)), np.ones(n, np.int8), np.full((2, n), x), np.eye(n, 4, 1), np.tri(n), np.zeros_like(x, int)


def ranges(n, x):
    return np.arange(n), np.arange(n, 0, -2), np.arange(0.5, n, x), np.linspace(0, x, n), np.geomspace(1, x, n)


def grids(x, n):
    return (
        np.meshgrid(x, x[:2]),
        np.mgrid[0:n, 0:1:3j],
        np.ogrid[:n, :2],
        np.r_[x, 0, 1:n],
        np.c_[x, x],
        np.indices((n, 2)),
    )


def windows(n):
    return np.hanning(n), np.hamming(n), np.blackman(n), np.bartlett(n), np.kaiser(n, 5.0)


def axes(x):
    return np.moveaxis(x, 0, -1), np.expand_dims(x, (0, -1)), np.flip(x, 1), np.rot90(x), np.atleast_3d(x), x.mT


def joined(x, y):
    return np.concatenate([x, y]), np.stack([x, x], -1), np.hstack([x, x]), np.append(x, 1.5), np.block([[x], [y]])


def split(x, n):
    return np.split(x, 2, axis=1), np.array_split(x, n), np.split(x, [1, n])


def edited(x, i):
    return np.delete(x, i, 0), np.insert(x, i, -1, 1), np.insert(x, [0, i], [7, 8]), np.trim_zeros(x[0])


def tiled(x, n):
    return (
        np.tile(x, (2, 1, n)),
        np.repeat(x, n, 1),
        x.repeat([1, 0, n], 0),
        np.roll(x, (n, -1), (0, 1)),
        np.resize(x, 14),
    )


def padded(x, n):
    copies = [np.pad(x, (n, 1), mode) for mode in ("edge", "reflect", "symmetric", "wrap", "maximum")]
    return copies, np.pad(x, n), np.pad(x, ((0, 1), (n, 0)), constant_values=(7, 8))


def triangles(x, k):
    np.fill_diagonal(x, -1)
    return (
        np.tril(x, k),
        np.triu(x, k),
        np.diag(x, k),
        np.diag(x[0], k),
        np.trace(x),
        np.triu_indices(3, k),
        np.vander(x[1]),
    )


def sliding(x, n):
    return np.lib.stride_tricks.sliding_window_view(x, (2, n)).sum((2, 3))


def strided(x, n):
    return np.lib.stride_tricks.as_strided(x, (len(x) - n + 1, n, x.shape[1]), (x.strides[0], *x.strides)).sum(1)


def index_arithmetic(x):
    total = 0
    for i, j in np.ndindex(x.shape):
        total += x[i, j] * i
    return total, np.unravel_index(x.argmax(), x.shape), np.ravel_multi_index((x[0] % 2, x[0]), x.shape)


M = np.arange(12).reshape(3, 4)
CASES = [
    *[(constants, n, 2.5) for n in (3, 0, -1)],
    *[(ranges, n, 0.7) for n in (5, 1, 0)],
    (grids, np.array([1.0, 2.0, 4.0]), 3),
    *[(windows, n) for n in (6, 1, 0)],
    (axes, M),
    (joined, M, np.ones((1, 4), np.float32)),
    (joined, M, np.ones((1, 3), np.float32)),
    (split, M, 2),
    (split, M[:, :3], 2),
    *[(edited, M, i) for i in (1, -1, 3)],
    (tiled, M, 2),
    (padded, M, 5),
    *[(triangles, M, k) for k in (0, 1, -2, 7)],
    (sliding, M, 3),
    (sliding, M, 5),
    (strided, M, 2),
    (index_arithmetic, M),
]
