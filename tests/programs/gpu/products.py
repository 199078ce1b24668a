"""Matrix products: whole and ragged tiles, each layout of the factors, and epilogues."""

import numpy as np

rng = np.random.default_rng(0)


def floats(*shape, dtype=np.float32):
    return rng.standard_normal(shape).astype(dtype)


WEIGHTS, BIAS = floats(40, 24), floats(40)


def product(a, b):
    return a @ b


def both_transposed(a, b):
    return a.T @ b.T


def dense(x):
    return np.maximum(x.reshape(-1, 24) @ WEIGHTS.T + BIAS, 0)


def accumulated(c, a, b):
    c += 2 * (a @ b)


def attention(q, k, v):
    scores = np.einsum("bqd,bkd->bqk", q, k) / 4
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True) @ v


def with_vectors(a, x, y):
    return a @ x, y @ a, x @ x


SHAPES = [(1, 1, 1), (3, 0, 2), (0, 3, 2), (16, 128, 16), (17, 131, 19), (1, 300, 33)]

CASES = [
    *((product, floats(n, k), floats(k, m)) for n, k, m in SHAPES),
    (product, floats(3, 18, 35, dtype=np.float64), floats(3, 35, 21, dtype=np.float64)),
    (product, floats(1, 5, 7, dtype=np.float64), floats(4, 7, 3, dtype=np.float64)),
    (product, rng.integers(-9, 9, (19, 23)), rng.integers(-9, 9, (23, 5))),
    (both_transposed, floats(33, 21), floats(18, 33)),
    *((dense, floats(n * 24)) for n in (1, 37)),
    (accumulated, floats(20, 17), floats(20, 9), floats(9, 17)),
    (attention, floats(3, 7, 16), floats(3, 35, 16), floats(3, 35, 8)),
    (with_vectors, floats(37, 70), floats(70), floats(37)),
]
