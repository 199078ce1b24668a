"""The gradient of a loss through one causal transformer block, with respect to its weights."""

import numpy as np

import msc

HEADS = 4
SIGNATURE = "(f32[256, 768], f32[256, 256], f32[256, f], f32[f], f32[f, 256], f32[256], f32[256]), f32[b, t, 256]"


def norm(x, gain):
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5) * gain


@msc.export(SIGNATURE)
def function(weights, x):
    qkv, out, up, bias, down, gain1, gain2 = weights
    batch, length, width = x.shape
    q, k, v = (norm(x, gain1) @ qkv).reshape(batch, length, 3, HEADS, width // HEADS).transpose(2, 0, 3, 1, 4)
    scores = np.where(np.tri(length, dtype=bool), q @ k.swapaxes(-1, -2) * 0.125, -1e9)
    attention = np.exp(scores - scores.max(-1, keepdims=True))
    mixed = attention / attention.sum(-1, keepdims=True) @ v
    x = x + mixed.transpose(0, 2, 1, 3).reshape(batch, length, width) @ out
    h = norm(x, gain2) @ up + bias
    x = x + (0.5 * h * (1 + np.tanh(0.7978846 * (h + 0.044715 * h * h * h)))) @ down
    return (x * x).mean()


@msc.export(SIGNATURE)
def transformer(weights, x):
    return msc.grad(function)(weights, x)


def inputs(rng):
    shapes = (256, 768), (256, 256), (256, 1024), (1024,), (1024, 256)
    weights = [rng.standard_normal(shape, np.float32) * 0.05 for shape in shapes]
    return (*weights, *rng.random((2, 256), np.float32) + 0.5), rng.standard_normal((4, 128, 256), np.float32)
