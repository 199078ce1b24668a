"""Gathers, scatters and searches: loops whose positions come from data, and whose checks may fail."""

import numpy as np


def clipped_gather(table, x):
    i = np.clip(np.floor(x).astype(np.int64), 0, len(table) - 2)
    return table[i] + (x - i) * table[i + 1]


def clipped_too_high(table, x):
    return table[np.clip(x.astype(np.int64), 0, len(table))]


def periodic_gather(table, i, n):
    return table[i % len(table)], table[i % n]


def shared_out(x, weight, cells):
    left = np.floor(x * cells).astype(np.int64)
    grid = np.full(cells, -0.0)
    np.add.at(grid, left % cells, weight)
    np.subtract.at(grid, (left + 1) % cells, weight / 4)
    return grid, np.signbit(grid)


def counted_in_place(counts, first, second):
    np.add.at(counts, first, 1)
    np.add.at(counts, second, 2)


def counted_from_itself(counts, i):
    np.add.at(counts, i, 1)
    np.add.at(counts, i, counts[i] % 3)
    return np.bincount(i)


def sparse_by_slices(starts, columns, values, x):
    y = np.zeros(len(starts) - 1)
    for i in range(len(y)):
        row = slice(starts[i], starts[i + 1])
        y[i] = values[row] @ x[columns[row]]
    return y


def sparse_by_elements(starts, columns, values, x):
    y = np.zeros(len(starts) - 1)
    for i in range(len(y)):
        for k in range(starts[i], starts[i + 1]):
            if values[k] > 0.1:
                y[i] += values[k] * x[columns[k]]
    return y


def sparse_into_an_argument(starts, columns, y, x):
    for i in range(len(starts) - 1):
        for k in range(starts[i], starts[i + 1]):
            y[i] += x[columns[k]]


def sparse_and_caught(starts, columns, values, x):
    y = np.zeros(len(starts) - 1)
    try:
        for i in range(len(y)):
            for k in range(starts[i], starts[i + 1]):
                y[i] += values[k] * x[columns[k]]
    except IndexError:
        y[0] = -1
    return y


def chased(links, hops):
    at = np.arange(len(links))
    for i in range(len(at)):
        for _ in range(hops):
            at[i] = links[at[i]]
    return at


def down_the_columns(a):
    return a.argmax(axis=0), a.max(axis=0), (-a).argmin(axis=0)


def forces(p, mass):
    offset = p[None, :, :3] - p[:, None, :3]
    pull = mass / (np.sum(offset * offset, axis=2) + 1)
    return (offset * pull[:, :, None]).sum(axis=1), (offset + pull[:, :, None]).max(axis=1)


def escape_times(c, steps):
    z, count = np.zeros_like(c), np.zeros(c.shape, np.int64)
    for _ in range(steps):
        inside = z.real**2 + z.imag**2 < 4
        z[inside] = z[inside] ** 2 + c[inside]
        count[inside] += 1
    return z, count


def woken_later(x, steps):
    for t in range(steps):
        due = x < t
        x[due] += 3


def means_of_groups(x, labels, k):
    means = np.zeros((k, x.shape[1]))
    for j in range(k):
        means[j] = x[labels == j].mean(axis=0)
    return means


def converted(x, n):
    return x.astype(np.int64), n.astype(np.float64), n.astype(np.float32), n % 7, n % (n[::-1] - 3)


RNG = np.random.default_rng(0)
X, MANY = RNG.random(50) * 12 - 1, RNG.integers(0, 64, 70_000) / 64
INDICES = RNG.integers(0, 9, 70_000)
STARTS, VALUES = np.arange(0, 330, 30), RNG.random(300)
COLUMNS = RNG.integers(-50, 50, 300).astype(np.int32)
STRAY = np.where(np.isin(np.arange(300), (100, 250)), np.arange(300), COLUMNS).astype(np.int32)
TIED = RNG.integers(0, 4, (7, 21))
HOLED = np.where(RNG.random((7, 21)) < 0.15, np.nan, TIED)
HOLED[:, 3] = -np.inf
PLANE = np.linspace(-2, 0.7, 19) + 1j * np.linspace(-1.2, 1.2, 7)[:, None]
WIDE = np.array([0, -1, 2**31 - 1, -(2**31), 2**31, 5, 6, 7, 2**53 + 1, -(2**62), 13, 3, 4, 4, 6, 9, 1])
CASES = [
    *[(clipped_gather, X[:n], X) for n in (0, 1, 2, 9)],
    *[(clipped_too_high, X[:n], X) for n in (9, 40)],
    *[(periodic_gather, X[:size], INDICES[:40] - 4, n) for size, n in ((5, 5), (5, 9), (5, -3), (1, 1))],
    *[(shared_out, MANY[:n], MANY[::-1][:n].copy(), cells) for n, cells in ((70_000, 300), (50, 7), (0, 0))],
    *[(counted_in_place, np.arange(9), INDICES, INDICES + shift) for shift in (-4, 1)],
    (counted_from_itself, np.arange(9), INDICES),
    *[
        (function, starts, columns, VALUES, X)
        for function in (sparse_by_slices, sparse_by_elements, sparse_into_an_argument, sparse_and_caught)
        for starts, columns in ((STARTS, COLUMNS), (STARTS, STRAY), (STARTS + 1, COLUMNS))
    ],
    *[(chased, links, 3) for links in (np.array([2, 0, 1, 3]), np.array([1, 2, 9, 0]))],
    *[(down_the_columns, a) for a in (TIED, HOLED)],
    *[(forces, RNG.random((n, 3)).astype(dtype), RNG.random(n).astype(dtype)) for n in (2, 37) for dtype in "fd"],
    *[(escape_times, PLANE, steps) for steps in (0, 30)],
    (woken_later, X, 12),
    (means_of_groups, RNG.random((60, 5)), np.arange(60) % 4, 4),
    (converted, WIDE * 1.5 / 2, WIDE),
]
