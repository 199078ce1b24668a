"""Reductions that are broadcast back, in f32: a softmax of each row."""

import numpy as np

import msc


@msc.export("f32[m, n]")
def softmax(x):
    e = np.exp(x - x.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def inputs(rng):
    return (rng.standard_normal((6000, 1000), dtype=np.float32),)
