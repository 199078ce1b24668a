"""Per-example gradients of a small network, each clipped and then averaged, as in private training."""

import numpy as np

import msc

SIGNATURE = "(f32[d, h], f32[h], f32[h, c]), f32[n, d], f32[n, c]"


def loss(weights, x, y):
    w1, b1, w2 = weights
    return ((np.tanh(x @ w1 + b1) @ w2 - y) ** 2).sum()


@msc.export(SIGNATURE)
def function(weights, xs, ys):
    return msc.vmap(loss, (None, 0, 0))(weights, xs, ys)


def clipped_gradient(weights, x, y):
    parts = msc.grad(loss)(weights, x, y)
    scale = 1 / np.maximum(1, np.sqrt(sum((part * part).sum() for part in parts)))
    return tuple(part * scale for part in parts)


@msc.export(SIGNATURE)
def per_example(weights, xs, ys):
    return tuple(each.mean(axis=0) for each in msc.vmap(clipped_gradient, (None, 0, 0))(weights, xs, ys))


def inputs(rng):
    weights = tuple(rng.standard_normal(shape, np.float32) * 0.1 for shape in ((128, 256), (256,), (256, 10)))
    return weights, rng.standard_normal((256, 128), np.float32), rng.standard_normal((256, 10), np.float32)
