"""The encoder with classes, `@` and array methods."""

import math

import numpy as np
from encoder_weights import HEADS, LAYERS, WEIGHTS
from scipy.special import erf

import msc


class Linear:
    def __init__(self, name):
        self.weight, self.bias = WEIGHTS[name + ".weight"], WEIGHTS[name + ".bias"]

    def __call__(self, x):
        return x @ self.weight.T + self.bias


class LayerNorm(Linear):
    def __call__(self, x):
        centred = x - x.mean(-1, keepdims=True)
        return centred / np.sqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * self.weight + self.bias


class Layer:
    def __init__(self, i):
        self.projections = [Linear(f"{i}.{name}") for name in ("query", "key", "value")]
        self.output, self.up, self.down = Linear(f"{i}.output"), Linear(f"{i}.up"), Linear(f"{i}.down")
        self.norm1, self.norm2 = LayerNorm(f"{i}.norm1"), LayerNorm(f"{i}.norm2")

    def attend(self, x, padding):
        batch, length, width = x.shape
        q, k, v = [p(x).reshape(batch, length, HEADS, width // HEADS).transpose(0, 2, 1, 3) for p in self.projections]
        scores = q @ k.transpose(0, 1, 3, 2) / math.sqrt(width // HEADS) + padding
        e = np.exp(scores - scores.max(-1, keepdims=True))
        context = (e / e.sum(-1, keepdims=True)) @ v
        return self.output(context.transpose(0, 2, 1, 3).reshape(batch, length, width))

    def __call__(self, x, padding):
        x = self.norm1(self.attend(x, padding) + x)
        h = self.up(x)
        return self.norm2(self.down(0.5 * h * (1 + erf(h / math.sqrt(2)))) + x)


layers = [Layer(i) for i in range(LAYERS)]


@msc.export("i64[batch, length<=64], f32[batch, length]")
def encode(ids, mask):
    x = WEIGHTS["words"][ids] + WEIGHTS["positions"][: ids.shape[1]]
    padding = (1 - mask[:, None, None, :]) * -1e9
    for layer in layers:
        x = layer(x, padding)
    return x
