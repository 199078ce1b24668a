"""Products and row-wise reductions at sizes on either side of every tile, block and vector."""

import numpy as np

RNG = np.random.default_rng(0)


def _random(*shape, dtype=np.float32):
    return RNG.random(shape).astype(dtype)


WEIGHTS = [_random(40, 20) for _ in range(3)]
BIASES = [_random(20) for _ in range(3)]


def product(a, b):
    return a @ b


def transposed(a, b):
    return a.T @ b.T


def with_epilogue(a, b, bias):
    return np.maximum(a @ b + bias, 1.0).T * 2


def accumulated(c, a, b):
    c += a @ b


def written_out(a, b):
    return (a[:, None, :] * b.T[None]).sum(-1)


def siblings(x):
    q, k, v = (x @ w + b for w, b in zip(WEIGHTS, BIASES))
    return q * k, v


def weighted(u, v, w):
    return (u[:, :, None] * v[:, None, :] * w[:, None, None]).sum(0)


def one_row(x):
    return x @ WEIGHTS[0], WEIGHTS[1].T @ x


def attention(q, k, v):
    scores = np.einsum("bihd,bjhd->bhij", q, k)
    e = np.exp(scores - scores.max(-1, keepdims=True))
    return np.einsum("bhij,bjhd->bihd", e / e.sum(-1, keepdims=True), v)


def standardised(x):
    rows = (x - x.mean(-1, keepdims=True)) / (x.std(-1, keepdims=True) + 1)
    return rows, x - x.mean(0), x.max(0), x.sum()


SIZES = [(1, 1, 1), (0, 3, 5), (4, 0, 5), (5, 3, 0), (7, 5, 17), (13, 390, 31), (200, 9, 33), (50, 1700, 16)]


def attention_in_blocks(q, k, v):
    scores = q @ k.transpose(0, 2, 1) + np.arange(q.shape[1], dtype=q.dtype)[:, None] % 3
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True) @ v


def _two_layers(x):
    y = np.tanh(x @ WEIGHTS[0])
    return np.tanh((y - y.mean(axis=-1, keepdims=True)) @ WEIGHTS[1].T) + x


def first_token(x):
    return _two_layers(x)[:, 0] @ WEIGHTS[2]


def last_and_third_token(x):
    return _two_layers(x)[:, -1] @ WEIGHTS[2], _two_layers(x + 1)[:, 2] @ WEIGHTS[2]


def last_token(x):
    return _two_layers(x)[-1] @ WEIGHTS[2]


CASES = [
    *((last_token, _random(n, 40) / 9) for n in (0, 1, 5)),
    *((f, _random(2, n, 40) / 9) for f in (first_token, last_and_third_token) for n in (0, 1, 5)),
    *(
        (attention_in_blocks, _random(2, m, 5), _random(2, n, 5), _random(2, n, 17))
        for m, n in [(1, 9), (3, 3), (53, 1500), (0, 4)]
    ),
    *[(product, _random(m, k), _random(k, n)) for m, k, n in SIZES],
    *[(product, _random(m, k, dtype=float), _random(k, n, dtype=float)) for m, k, n in SIZES[4:]],
    (product, _random(3, 1, 8, 5), _random(4, 5, 19)),
    (product, _random(3, 4), _random(5, 6)),
    (transposed, _random(21, 10), _random(35, 21)),
    *[(with_epilogue, _random(9, 6), _random(6, 23), _random(n)) for n in (23, 1)],
    (accumulated, _random(11, 18), _random(11, 7), _random(7, 18)),
    (written_out, _random(11, 7), _random(7, 18)),
    *[(siblings, _random(n, 40)) for n in (1, 15)],
    (weighted, _random(40, 9), _random(40, 21), _random(40)),
    (one_row, _random(40)),
    *[(attention, *(_random(2, n, 3, 8) for _ in range(3))) for n in (1, 21)],
    *[(standardised, _random(m, n) * 9) for m, n in ((1, 1), (3, 7), (70, 33), (3, 70_001))],
]
