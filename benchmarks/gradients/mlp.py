"""The gradient of a three-layer classifier's loss with respect to its weights."""

import numpy as np

import msc

SIGNATURE = "(f32[d, h], f32[h], f32[h, g], f32[g], f32[g, c], f32[c]), f32[n, d], i64[n]"


@msc.export(SIGNATURE)
def function(weights, x, labels):
    w1, b1, w2, b2, w3, b3 = weights
    hidden = np.maximum(np.maximum(x @ w1 + b1, 0) @ w2 + b2, 0)
    logits = hidden @ w3 + b3
    shifted = logits - logits.max(axis=1, keepdims=True)
    return (np.log(np.exp(shifted).sum(axis=1)) - shifted[np.arange(len(x)), labels]).mean()


@msc.export(SIGNATURE)
def mlp(weights, x, labels):
    return msc.grad(function)(weights, x, labels)


def inputs(rng):
    shapes = (784, 512), (512,), (512, 256), (256,), (256, 10), (10,)
    weights = tuple(rng.standard_normal(shape, np.float32) * 0.05 for shape in shapes)
    return weights, rng.standard_normal((128, 784), np.float32), rng.integers(0, 10, 128)
