"""The arithmetic that several layers share, as functions of arrays."""

import math
from typing import Any

import numpy as np

from msc.markers import stop_gradient
from msc.parameters import Array

_erf = np.vectorize(math.erf, otypes=[np.float64])


def widened(x: Array) -> Array:
    """Sums, variances and exponentials of float16 lose too much, or overflow."""
    return x.astype(np.float32) if x.dtype == np.float16 else x


def as_float(x: Array, dtype: np.dtype[Any]) -> Array:
    """NumPy has no bfloat16 of its own, so its values are held in float32. A derivative passes the rounding."""
    if dtype.name != "bfloat16":
        return x if x.dtype == dtype else x.astype(dtype)
    wide = np.asarray(x, np.float32)
    fixed = stop_gradient(np.where(np.isfinite(wide), wide, 0))
    bits = fixed.view(np.uint32)
    nearest = (bits + (np.uint32(0x7FFF) + ((bits >> 16) & 1))) & np.uint32(0xFFFF0000)
    result: Array = wide + (nearest.view(np.float32) - fixed)
    return result


def rounded(weight: Array, dtype: np.dtype[Any] | None) -> Array:
    """A weight as a Cell of that `float_type` multiplies by it."""
    return weight if dtype is None else widened(as_float(weight, dtype))


def affine(x: Array, weight: Array, bias: Array | None, dtype: np.dtype[Any] | None = None) -> Array:
    y: Array = widened(x) @ rounded(weight, dtype).T
    return y if bias is None else y + bias


def relu(x: Array) -> Array:
    # Unlike np.maximum, whose ties share the gradient, this has none at 0. NaN passes.
    return np.where(x <= 0, 0, x)


def sigmoid(x: Array) -> Array:
    small = np.exp(np.where(x < 0, x, -x))
    result: Array = np.where(x < 0, small, 1) / (1 + small)
    return result


def softplus(x: Array) -> Array:
    result: Array = np.where(x < 0, 0, x) + np.log1p(np.exp(np.where(x < 0, x, -x)))
    return result


def gelu(x: Array, approximate: bool) -> Array:
    inner = np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)) if approximate else erf(x * math.sqrt(0.5))
    result: Array = 0.5 * x * (1 + inner)
    return result


def erf(x: Array) -> Array:
    result: Array = _erf(x).astype(x.dtype)
    return result


def _shifted(x: Array, axis: int) -> Array:
    """No shift changes a softmax, so the maximum needs no derivative."""
    wide = widened(x)
    result: Array = wide - stop_gradient(wide.max(axis, keepdims=True))
    return result


def softmax(x: Array, axis: int = -1) -> Array:
    weights = np.exp(_shifted(x, axis))
    result: Array = weights / weights.sum(axis, keepdims=True)
    return result


def log_softmax(x: Array, axis: int = -1) -> Array:
    shifted = _shifted(x, axis)
    result: Array = shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
    return result
