"""Functions of the way a float is stored: its class, its sign, its exponent and its neighbours."""

import math

import numpy as np

from msc.compiler.ir.types import F32, F64, I64, DType
from msc.passes.elementary.number import INF, NAN, Number, at_most, clamp, fma, where


def isnan(x: Number) -> Number:
    return x != x


def isinf(x: Number) -> Number:
    return abs(x) == INF


def isfinite(x: Number) -> Number:
    return abs(x) < INF


def signbit(x: Number) -> Number:
    return x.bits >> (x.dtype.bits - 1) != 0


def sign(x: Number) -> Number:
    return where(x > 0, 1, where(x < 0, -1, abs(x)))


def heaviside(x: Number, at_zero: Number) -> Number:
    return where(x > 0, 1, where(x < 0, 0, where(x == 0, at_zero, x)))


def flip_sign(x: Number, source: Number) -> Number:
    """`x`, negated if the top bit of the unsigned `source` is set."""
    return (x.bits ^ (source & 1 << (x.dtype.bits - 1))).view(x.dtype)


def small_float(count: Number, dtype: DType) -> Number:
    """An unsigned integer that fits the fraction of `dtype`, converted without the slow 64-bit instruction."""
    offset = count.literal(2.0 ** count.literal(0, dtype).fraction_bits, dtype)
    return (count | offset.bits).view(dtype) - offset


class NearestInteger:
    """The integer nearest to `x * factor`: adding a number whose last place is 1 leaves it in the sum's low bits."""

    def __init__(self, x: Number, factor: float = 1, offset: int = 0) -> None:
        shifter = 1.5 * 2**x.fraction_bits + offset
        shifted = x + shifter if factor == 1 else fma(x, factor, shifter)
        self.value = shifted - shifter
        self.low_bits = shifted.bits  # of the integer plus `offset`


def decompose(x: Number, start: float = 1) -> tuple[Number, Number]:
    """Floats (m, e) with x == m * 2**e and start <= m < 2 * start, for a positive and finite x."""
    width = x.fraction_bits
    subnormal = x < 2.0 ** (1 - x.bias)
    first = x.like(start).bits
    shifted = where(subnormal, x * 2.0**width, x).bits + (x.like(1).bits - first)
    mantissa = ((shifted & (1 << width) - 1) + first).view(x.dtype)
    return mantissa, small_float(shifted >> width, x.dtype) - where(subnormal, x.like(x.bias + width), x.bias)


def power_of_two(exponent: Number) -> Number:
    """For a whole float that is the exponent of a normal number."""
    return (NearestInteger(exponent, offset=exponent.bias).low_bits << exponent.fraction_bits).view(exponent.dtype)


def ldexp(x: Number, exponent: Number) -> Number:
    if x.dtype is F32:
        return (x.cast(F64) * power_of_two(clamp(exponent, 300).cast(DType.I32).cast(F64))).cast(F32)
    mantissa, own = decompose(abs(x))
    total = clamp(own + clamp(exponent.cast(I64), 4096).cast(DType.I32).cast(F64), 2000)
    half = (total * 0.5).apply("floor")
    scaled = mantissa * power_of_two(half) * power_of_two(total - half)
    return where((x != 0) & isfinite(x), flip_sign(scaled, x.bits), x)


def _comparable(x: Number) -> Number:
    return x.cast(F32) if x.dtype is DType.F16 else x


def nextafter(x: Number, towards: Number) -> Number:
    start, goal = _comparable(x), _comparable(towards)
    stepped = where((start < goal) == (start > 0), x.bits + 1, x.bits - 1).view(x.dtype)
    stepped = where(start == 0, flip_sign(x.bits.like(1).view(x.dtype), towards.bits), stepped)
    # NumPy's own f16 routine keeps `x` when the two are equal, where C's keeps `towards`.
    stepped = where(start == goal, x if x.dtype is DType.F16 else towards, stepped)
    return where(isnan(start) | isnan(goal), NAN, stepped)


def spacing(x: Number) -> Number:
    """The step away from zero; for an f16, as in NumPy, the step upwards."""
    if x.dtype is DType.F16:
        step = (nextafter(x, x.like(INF)).cast(F32) - x.cast(F32)).cast(x.dtype)
    else:
        step = where(x == 0, float(np.finfo(x.dtype.numpy).smallest_subnormal), (x.bits + 1).view(x.dtype) - x)
    return where(isfinite(_comparable(x)), step, NAN)


def moderate_scale(size: Number) -> tuple[Number, Number]:
    """An even power of two that brings `size` to where its square is normal, and its inverse."""
    step = 2.0 ** (2 * math.ceil(0.36 * size.bias))
    large, small = size > 2.0 ** (size.bias // 3), size < 2.0 ** -(size.bias // 3)
    one = size.like(1)
    return where(large, 1 / step, where(small, step, one)), where(large, step, where(small, 1 / step, one))


def larger_and_smaller(x: Number, y: Number) -> tuple[Number, Number]:
    """Of the two magnitudes. A NaN comes out as one of them."""
    a, b = abs(x), abs(y)
    return where(a < b, b, a), at_most(b, a)
