"""Attention, which is one kernel in each of its forms, and products of one row."""

import numpy as np

rng = np.random.default_rng(0)


def floats(*shape, dtype=np.float32):
    return rng.standard_normal(shape).astype(dtype)


WEIGHTS = floats(132, 40)


def heads(x, width):
    return x.reshape(1, -1, 2, width).transpose(0, 2, 1, 3)


def causal(q, k, v):
    q, k, v = heads(q, 8), heads(k, 8), heads(v, 36)
    visible = np.arange(k.shape[2]) <= np.arange(k.shape[2] - q.shape[2], k.shape[2])[:, None]
    scores = np.where(visible, q @ k.transpose(0, 1, 3, 2) / 4, -np.inf)
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True) @ v


def divided_last(x):
    x = x.reshape(2, -1, 16)
    weights = np.exp(np.einsum("hqd,hkd->hqk", x, x) / 16)
    return weights @ x / weights.sum(axis=-1, keepdims=True)


def one_query(q, cache):
    cache = cache.reshape(3, -1, 16)
    scores = np.einsum("hd,hkd->hk", q.reshape(3, 16), cache)
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.einsum("hk,hkd->hd", weights, cache) / weights.sum(axis=1, keepdims=True)


def there_and_back(x):
    return np.maximum(x.reshape(132) @ WEIGHTS, 0) @ WEIGHTS.T


def unaligned(x):
    return x.reshape(131) @ WEIGHTS[1:, 1:], WEIGHTS[:, 1:] @ x[:39].reshape(39)


CASES = [
    *(
        (causal, floats(16 * queries), floats(16 * keys), floats(72 * keys))
        for queries, keys in [(17, 19), (1, 1), (16, 300), (3, 0)]
    ),
    (divided_last, floats(2 * 20 * 16, dtype=np.float64)),
    *((one_query, floats(48), floats(48 * keys)) for keys in (1, 150)),
    (there_and_back, floats(132)),
    (unaligned, floats(131)),
]
