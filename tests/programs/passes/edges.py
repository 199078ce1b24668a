"""Masks, edges, strides and loops that move: each rewritten into a form that its source doesn't show."""

import numpy as np


def masked_update(z, c, limit):
    inside = np.abs(z) < limit
    z[inside] = z[inside] ** 2 + c[inside]
    z[inside] += 1
    return inside.sum()


def masked_from_another_mask(x):
    x[x > 0.5] = x[::-1][x > 0.5] * 2
    x[x < 0.2] = np.arange((x < 0.2).sum())


def masked_reductions(m, cut):
    rows = m[m[:, 0] > cut]
    return rows.sum(axis=0), m[m > cut].sum(), (m[m > cut] ** 2).size, np.flatnonzero(m > cut), m[m > cut] + 1


def rolled(a, shift):
    return np.roll(a, shift, axis=1) + np.roll(a, -1, axis=1) * np.roll(a, 2, axis=0)


def padded_and_joined(a):
    return np.pad(a, ((1, 0), (2, 3))) + 1, np.concatenate([a, -a, a[:, :3]], axis=1), np.tril(a, 1) * 2


def small_strides(x):
    n = len(x) // 4
    return x[::-1] * 2, x[: 2 * n : 2] + x[1 : 2 * n : 2], x[::3] + 1, x[3::4] + 1


def transposed(a):
    return np.ascontiguousarray(a.T) + 1


def taps(image, weights):
    out = np.zeros(len(image) - len(weights) + 1)
    for k in range(len(weights)):
        out += weights[k] * image[k : k + len(out)]
    return out


def smoothed_repeatedly(x, steps):
    for _ in range(steps):
        x[1:] = x[1:] * 0.5 + x[0]
    for _ in range(steps):
        x[:] = x * 0.5 + x[3]


def shortest_paths(d):
    for k in range(len(d)):
        d[:] = np.minimum(d, d[:, k, None] + d[k] - 0.01)


def orthogonalised(q):
    for k in range(q.shape[1]):
        for j in range(k + 1, q.shape[1]):
            q[:, j] -= (q[:, k] @ q[:, j]) / (q[:, k] @ q[:, k]) * q[:, k]


def windows(x, w):
    k = len(w)
    out = np.empty((len(x), x.shape[1] - k + 1, w.shape[2]))
    for i in range(out.shape[1]):
        out[:, i] = np.sum(x[:, i : i + k, :, None] * w[None], axis=(1, 2))
    return out


def one_column_only(a, k):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            a[i, j] += 1
            if j == k:
                a[i, j] = -a[i, j]


def nearest(x, y):
    distances = ((x[:, None] - y[None]) ** 2).sum(-1)
    return distances.argmin(1), np.abs(x[:, None] - y[None]).max(-1)


def complex_product(a, b):
    return a @ b + 1j, b.conj().T @ b


RNG = np.random.default_rng(0)
A, V = RNG.random((9, 77)), RNG.random(203)
Z = RNG.random((7, 13)) + 1j * RNG.random((7, 13))
CASES = [
    *[(masked_update, Z, Z * 0.5, limit) for limit in (0.0, 0.8, 9.0)],
    (masked_from_another_mask, V),
    *[(masked_reductions, A, cut) for cut in (-1.0, 0.5, 2.0)],
    *[(rolled, (A * 99).astype(np.uint8), shift) for shift in (0, 1, 40, -3, 77)],
    *[(padded_and_joined, a) for a in (A, A[:, :3].copy())],
    *[(small_strides, V[:n].astype(np.float32)) for n in (0, 5, 32, 203)],
    (transposed, RNG.random((300, 131))),
    *[(taps, V, V[:n]) for n in (0, 7)],
    (smoothed_repeatedly, V, 3),
    (shortest_paths, RNG.random((21, 21))),
    (orthogonalised, RNG.random((30, 21))),
    (windows, RNG.random((2, 12, 5)), RNG.random((3, 5, 9))),
    *[(one_column_only, A, k) for k in (0, 5, 76)],
    *[(nearest, RNG.random((20, d)), RNG.random((n, d))) for n, d in ((19, 7), (3, 7), (19, 100))],
    (complex_product, Z, Z.T.copy()),
]
