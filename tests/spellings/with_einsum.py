"""The encoder with functions over a dict of weights, `einsum` and NumPy's functions."""

import numpy as np
import scipy.special
from encoder_weights import HEADS, LAYERS, WIDTH
from encoder_weights import WEIGHTS as W

import msc

SIZE = WIDTH // HEADS


def dense(x, name):
    return np.einsum("bti,oi->bto", x, W[f"{name}.weight"]) + W[f"{name}.bias"]


def norm(x, name):
    d = np.subtract(x, np.mean(x, axis=2, keepdims=True))
    deviation = np.sqrt(np.mean(np.square(d), axis=2, keepdims=True) + 1e-5)
    return W[f"{name}.bias"] + W[f"{name}.weight"] * (d / deviation)


def softmax(z):
    p = np.exp(z - np.max(z, axis=3, keepdims=True))
    return p / np.sum(p, axis=3, keepdims=True)


def gelu(x):
    return x * 0.5 * (scipy.special.erf(x / 2**0.5) + 1.0)


def attention(x, bias, i):
    shape = (*x.shape[:2], HEADS, SIZE)
    q = np.reshape(dense(x, f"{i}.query"), shape)
    k = np.reshape(dense(x, f"{i}.key"), shape)
    v = np.reshape(dense(x, f"{i}.value"), shape)
    p = softmax(np.einsum("bqhd,bkhd->bhqk", q, k) / SIZE**0.5 + bias)
    return dense(np.reshape(np.einsum("bhqk,bkhd->bqhd", p, v), x.shape), f"{i}.output")


@msc.export("i64[b, t<=64], f32[b, t]")
def encode(tokens, keep):
    x = W["words"][tokens] + W["positions"][: tokens.shape[-1], :]
    bias = -1e9 * (1.0 - keep[:, np.newaxis, np.newaxis])
    for i in range(LAYERS):
        x = norm(x + attention(x, bias, i), f"{i}.norm1")
        x = norm(x + dense(gelu(dense(x, f"{i}.up")), f"{i}.down"), f"{i}.norm2")
    return x
