"""Subscripts of every kind, read and written, and the views that they share."""

import numpy as np


def run_time_slice(x, start, stop, step):
    return x[start:stop:step], x[start:], x[:stop], x[::step], x[start:stop]


def constant_slices(x):
    return x[2:], x[:-2], x[1:-1], x[-3:], x[::-1], x[4:1:-2], x[-9:9], x[5:2], x[::3], x[2:] - x[:-2]


def slices_by_length(x):
    n = len(x)
    return x[1 : n - 1], x[: n - 2], x[: n - 3], x[n - 3 :], x[n - 2 :: -1], x[: n - 4 : -1], x[n // 2 : n + 1]


def element(x, i, j):
    x[i, j] += 1
    return x[i][j], x[i], x[..., j], x[None, i, ..., None]


def gathers(x, rows, columns):
    return x[rows], x[:, rows], x[rows, :, columns], x[0, :, columns], x[:, rows, columns], x[[1, 0], -1], x[[]]


def scatters(x, rows, values):
    x[rows, 1] = values
    x[:, rows] *= 2
    x[rows] = x[0]
    x[rows[:, None], rows] = -1


def index_overwritten(x):
    x[x] = np.arange(len(x))[::-1]


def masks(x, mask):
    chosen = x[mask], x[x > 3], x[:, mask[:1].repeat(x.shape[1])], x.T[x.T > 3]
    x[mask] = 0
    x[x > 5] += 100
    x[~mask, 0] = np.arange((~mask).sum())
    return chosen


def assignment_broadcasts(x, y):
    x[:] = y
    x[0] = y[None, None]


def in_place_broadcasts(x, y):
    x += y


def overlaps(x):
    x[...] = x[::-1]
    x[1:] -= x[:-1]
    x += x.T


def reshapes(x, n):
    return x.reshape(n, -1), x.reshape(-1, 1, 2), x.T.reshape(x.shape), x[:, ::2].reshape(-1), x.reshape(-1, order="F")


def view_only_if_whole(x, k):
    x[:, :k].reshape(-1)[0] = -1


def carried_view(x, steps):
    for _ in range(steps):
        x = x.T
    x.ravel()[1] = -1


def kept_order(x):
    t = x.T
    return (t + 1).strides, t.copy().strides, np.zeros_like(t).strides, (t + t.copy()).strides, x[:, [0, 1]].strides


def flags(x):
    return x.flags.c_contiguous, x.T.flags["F_CONTIGUOUS"], x[:, 1:].flags.c_contiguous, x.flags.writeable


def flat(x, k):
    x.T.flat[k] = -1
    return x.flat[-1], x.flat[1:4], sum(x.flat), x.tolist()


def shape_assigned(x, n):
    y = x + 1
    same, view = [np.asarray(y)], y[:]
    y.shape = n, -1
    return same[0], view


def read_only(x):
    np.broadcast_to(x, (2, len(x)))[0] = 1


def other_dtypes(z, x):
    z.imag[0] = 9
    z.real = 1
    return z.view(np.float64), x.view(np.uint8), x.view(np.complex128), x.imag


def nested_lists(x, n):
    rows = [[i * j for j in range(3)] for i in range(n)]
    return np.array(rows), np.array([x, 2 * x]), np.array([[n, 1.5], [x[0], 2]]), np.array(range(n)), x + [1]


V = np.arange(7.0)
M = np.arange(12).reshape(3, 4)
T = np.arange(24).reshape(2, 3, 4)
CASES = [
    *[(run_time_slice, V, *part) for part in [(1, 5, 2), (-2, -9, -1), (9, 2, -3), (-9, 9, 1), (4, 2, 1), (0, 1, 0)]],
    *[(constant_slices, V[:n]) for n in (7, 1, 0)],
    *[(slices_by_length, V[:n]) for n in range(5)],
    *[(element, M, i, j) for i, j in [(1, -1), (-3, 0), (3, 0), (0, -5)]],
    (gathers, T, np.array([1, -2]), np.array([3], np.uint8)),
    (gathers, T, np.array([1, 2]), np.array([3], np.uint8)),
    (gathers, T, np.array([1, 0]), np.array([0, 1, 2], np.uint8)),
    *[(scatters, M, np.array([2, 0, 2]), np.arange(n) + 0.5) for n in (3, 1, 2)],
    (index_overwritten, np.array([1, 2, 0, 3])),
    *[(masks, M, np.array(mask)) for mask in ([True, False, True], [False] * 3, [True])],
    *[(assignment_broadcasts, M, V[:n]) for n in (4, 1, 3)],
    *[(in_place_broadcasts, V[:m], V[1 : n + 1].copy()) for m, n in [(3, 1), (1, 3), (0, 1)]],
    (overlaps, M[:, :3].copy()),
    *[(reshapes, M, n) for n in (2, 5, 0)],
    (view_only_if_whole, M, 4),
    (view_only_if_whole, M, 3),
    (carried_view, M, 1),
    (carried_view, M, 2),
    (kept_order, M),
    (flags, M),
    (flat, M, 1),
    (flat, M, 12),
    (shape_assigned, M, 6),
    (shape_assigned, M, 5),
    (read_only, V),
    (other_dtypes, np.array([1 + 2j, 3j]), V[:4]),
    (nested_lists, V[:2], 3),
]
