"""The encoder by an author who saves NumPy its temporaries, with `+=` and its like."""

from math import sqrt

import numpy as np
from encoder_weights import HEADS, LAYERS, WEIGHTS
from scipy.special import erf

import msc

blocks = [{key[2:]: value for key, value in WEIGHTS.items() if key.startswith(f"{i}.")} for i in range(LAYERS)]


def affine(x, block, name):
    y = np.matmul(x, block[name + ".weight"].T)
    y += block[name + ".bias"]
    return y


def normalise(x, block, name):
    x -= x.mean(axis=-1)[..., None]
    x /= np.sqrt((x * x).mean(axis=-1)[..., None] + 1e-5)
    x *= block[name + ".weight"]
    x += block[name + ".bias"]


def heads(x):
    return x.reshape(x.shape[0], x.shape[1], HEADS, x.shape[2] // HEADS).swapaxes(1, 2)


@msc.export("i64[n, s<=64], f32[n, s]")
def encode(ids, mask):
    x = WEIGHTS["words"][ids]
    x += WEIGHTS["positions"][: x.shape[1]]
    penalty = 1 - mask[:, None, None]
    penalty *= -1e9
    for block in blocks:
        q = heads(affine(x, block, "query"))
        k = heads(affine(x, block, "key"))
        v = heads(affine(x, block, "value"))
        scores = np.matmul(q, k.swapaxes(2, 3))
        scores /= sqrt(q.shape[3])
        scores += penalty
        scores -= scores.max(axis=-1)[..., None]
        scores = np.exp(scores)
        scores /= scores.sum(axis=-1)[..., None]
        y = affine(np.matmul(scores, v).swapaxes(1, 2).reshape(x.shape), block, "output")
        y += x
        normalise(y, block, "norm1")
        h = affine(y, block, "up")
        gate = erf(h / sqrt(2))
        gate += 1
        h *= 0.5
        h *= gate
        x = affine(h, block, "down")
        x += y
        normalise(x, block, "norm2")
    return x
