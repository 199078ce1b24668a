"""Products for the tensor cores."""

import numpy as np
from ml_dtypes import bfloat16

import msc

WEIGHTS = np.random.default_rng(0).integers(-8, 9, (72, 40)).astype(np.float32)


@msc.export("f16[b, n, k], f16[b, k, m]")
def halves(a, b):
    return a @ b


@msc.export("bf16[n, 72]")
def dense(x):
    return x @ WEIGHTS.astype(bfloat16)


@msc.export("f32[20, k], f32[k, 9]")
def singles(a, b):
    return a @ b


def singles_expected(a, b):
    """For factors that TF32 rounds to whole numbers."""
    return np.rint(a) @ b


@msc.export("f16[2, n, 16]")
def attention(x):
    scores = x @ x.transpose(0, 2, 1) / 16
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True) @ x


EXACT = [halves, dense, singles]
