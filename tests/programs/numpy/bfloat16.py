"""Arithmetic in bfloat16 rounds where ml_dtypes does."""

import numpy as np
from ml_dtypes import bfloat16


def wide(*arrays):
    return [(str(a.dtype), a.astype(np.float64)) for a in arrays]


def operators(x, k):
    a, b = x.astype(bfloat16), x[::-1].astype(bfloat16)
    return wide(a * 0.1 + b / 3, 1 - a * k, -abs(a), a + x, x.astype(np.float32) * a, a < b, np.sqrt(a * a), a @ b.T)


def in_place(x):
    a, total = x.astype(bfloat16), np.ones(x.shape, np.float32)
    view, same = a[1:], total
    view *= 1.7
    view += x[1:].astype(np.float32)
    total -= a
    return wide(a, same)


def arranged(x):
    a = np.asarray(x, dtype=bfloat16)
    np.swapaxes(a, 0, 1)[0] = 0.3
    joined = np.concatenate((a, np.full((1, a.shape[1]), 0.1, dtype=bfloat16)))
    return wide(joined, np.where(a > 0, a, 0.7), a.max(axis=0), a.argmin(axis=1), np.maximum(a, 0), np.zeros_like(a))


def scalars(x):
    a = x.astype(bfloat16)
    first = total = a[0, 1]
    total += a[1, 1] * 0.3
    a[0, 0] = total / a.max()
    many = np.repeat(a, 50, axis=1)
    numbers = [float(each) for each in (first, total, a[0, 0], abs(many).sum(), np.exp(first))]
    return (
        numbers,
        np.float32(first),
        isinstance(first, bfloat16),
        first < total,
        wide(many.sum(axis=1), np.sum(a, 0, keepdims=True)),
    )


X = np.sin(np.arange(12.0)).reshape(3, 4) * 7
CASES = [(operators, X, 3), (in_place, X), (arranged, X), (scalars, X)]
