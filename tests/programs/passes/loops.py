"""Loops that may run in parallel and on vectors, beside near twins that may not."""

import numpy as np


def independent(a, b):
    out = np.empty_like(a)
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[i, j] = a[i, j] * 2 - b[j]
    return out


def recurrence(x):
    for i in range(1, len(x)):
        x[i] += x[i - 1]


def reads_ahead(x):
    for i in range(len(x) - 1):
        x[i] = x[i + 1] * 2


def rows_depend(a):
    for i in range(1, a.shape[0]):
        for j in range(a.shape[1] - 1):
            a[i, j] = a[i - 1, j + 1] + a[i, j]


def flat_rows_overlap(x, width, step):
    for i in range(4):
        for j in range(width):
            x[i * step + j] += i + 1


def transposed_in_place(a):
    for i in range(len(a)):
        for j in range(len(a)):
            a[i, j] = a[j, i] + 1


def histogram(ids, n):
    counts = np.zeros(n, np.int64)
    for i in range(len(ids)):
        counts[ids[i]] += 1
    return counts


def product_in_loops(a, b):
    c = np.zeros((a.shape[0], b.shape[1]))
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


def triangular(a):
    out = np.zeros(len(a))
    for i in range(len(a)):
        for j in range(i):
            out[i] += a[j, i]
    return out


def escape_times(xs):
    out = np.zeros(len(xs), np.int32)
    for i in range(len(xs)):
        z, n = 0.0, np.int32(0)
        while n < 30 and abs(z) < 2.0:
            z = z * z + xs[i]
            n += np.int32(1)
        out[i] = n
    return out


def divergent_stores(x):
    for i in range(len(x)):
        if x[i] > 0.5:
            x[i] = np.sqrt(x[i])
        elif i > 0:
            x[i] = -1.0


def row_temporaries(a):
    out = np.empty_like(a)
    for i in range(len(a)):
        e = np.exp(a[i] - a[i].max())
        out[i] = e / e.sum()
    return out


def ordered_sum(x):
    total = np.float32(0)
    for v in x:
        total += v
    return total


def integer_totals(x):
    total, mixed = np.int32(0), np.int32(0)
    for i in range(len(x)):
        total += x[i]
    for i in range(len(x)):
        mixed ^= x[i]
    return total, mixed


RNG = np.random.default_rng(0)
A, S, V = RNG.random((13, 37)), RNG.random((19, 19)), RNG.random(45)
CASES = [
    (independent, A, V),
    (independent, A, V[:30]),
    (independent, RNG.random((150, 301)), RNG.random(301)),
    (recurrence, V),
    (reads_ahead, V),
    (rows_depend, A),
    *[(flat_rows_overlap, V, 10, step) for step in (0, 3, 10, -10)],
    (transposed_in_place, S),
    (histogram, RNG.integers(-5, 5, 100), 5),
    (product_in_loops, A, A.T.copy()),
    (triangular, S),
    (escape_times, np.linspace(-2.2, 0.6, 43)),
    (divergent_stores, V),
    (row_temporaries, A),
    (ordered_sum, RNG.random(1000, np.float32)),
    (integer_totals, RNG.integers(-(2**31), 2**31, 99).astype(np.int32)),
]
EXACT = [product_in_loops, triangular, ordered_sum, recurrence]
