"""The reference fused multiply-add, a * b + c with one rounding, which NumPy lacks.

It follows Boldo and Melquiond, "Emulation of a FMA and correctly-rounded sums".
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np

_SAFE = 2.0**900  # within this factor of 1, the parts of a product neither overflow nor underflow


def fused_multiply_add(*operands: Any) -> Any:
    shape, dtype = np.broadcast_shapes(*map(np.shape, operands)), np.asarray(operands[0]).dtype
    a, b, c = (np.broadcast_to(operand, shape).astype(np.float64).reshape(-1) for operand in operands)
    with np.errstate(all="ignore"):
        finite = np.isfinite(a) & np.isfinite(b)
        ordinary = finite & np.isfinite(c) & (a != 0) & (b != 0)
        exact = _wide(a, b, c, ordinary) if dtype == np.float64 else _sum_to_odd(a * b, c)
        special = np.where(finite & np.isinf(c), c, a * b + c)
        return np.where(ordinary, exact, special).astype(dtype).reshape(shape)[()]


def _two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def _sum_to_odd(a: Any, b: Any) -> Any:
    """An inexact sum gets an odd last bit, so that a later and coarser rounding can't mistake it for a tie."""
    total, error = _two_sum(a, b)
    moves = (error != 0) & (total.view(np.int64) & 1 == 0)
    return (total.view(np.int64) + moves * np.where((error < 0) == (total < 0), 1, -1)).view(np.float64)


def _halves(x: Any) -> tuple[Any, Any]:
    spread = x * (2.0**27 + 1)
    high = spread - (spread - x)
    return high, x - high


def _wide(a: Any, b: Any, c: Any, ordinary: Any) -> Any:
    (a_high, a_low), (b_high, b_low), product = _halves(a), _halves(b), a * b
    error = (a_high * b_high - product) + a_high * b_low + a_low * b_high + a_low * b_low
    total, rest = _two_sum(c, product)
    result = total + _sum_to_odd(rest, error)
    safe = (abs(product) > 1 / _SAFE) & (np.maximum.reduce([abs(a), abs(b), abs(c), abs(product)]) < _SAFE)
    for at in np.flatnonzero(ordinary & ~safe):
        exact = Fraction(a[at]) * Fraction(b[at]) + Fraction(c[at])
        try:
            result[at] = float(exact)
        except OverflowError:
            result[at] = math.inf if exact > 0 else -math.inf
    return result
