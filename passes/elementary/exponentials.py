"""Exponentials and hyperbolic functions. All rest on e**x == 2**n * e**r, where r = x - n * ln 2 is small."""

from collections.abc import Mapping

from msc.compiler.ir.types import F32, F64, DType
from msc.passes.elementary.coefficients import COTH, EXP, EXP2, EXPM1, LN2, SINH
from msc.passes.elementary.number import Number, at_least, at_most, clamp, copysign, fma, polynomial, where
from msc.passes.elementary.pairs import Pair, split
from msc.passes.elementary.representation import NearestInteger

# Far past overflow and underflow, so that a clamped result is not subnormal, which some processors are slow at.
EXP_LIMIT: Mapping[DType, float] = {F32: 150, F64: 1400}
_TANH_LIMIT: Mapping[DType, float] = {F32: 9.5, F64: 20}


class _Scale:
    """2**(n + shift) as two factors, as it may lie outside the normal range while the result does not."""

    def __init__(self, x: Number, factor: float, shift: int = 0) -> None:
        nearest = NearestInteger(x, factor, offset=2 * x.bias + shift)
        self.n = nearest.value
        half = (nearest.low_bits << x.fraction_bits - 1) & (2 * x.bias + 1) << x.fraction_bits
        self.first = half.view(x.dtype)
        self.second = ((nearest.low_bits << x.fraction_bits) - half).view(x.dtype)

    def times(self, mantissa: Number) -> Number:
        return mantissa * self.first * self.second


def _reduced(x: Number, n: Number) -> Number:
    high, low = split(LN2, x.dtype)
    return fma(n, -low, fma(n, -high, x))


def exp_factors(x: Number, shift: int = 0) -> tuple[Number, Number]:
    """Two finite numbers whose product is e**x * 2**shift."""
    x = clamp(x, EXP_LIMIT[x.dtype])
    scale = _Scale(x, float(1 / LN2), shift)
    r = _reduced(x, scale.n)
    return fma(r, polynomial(EXP, r), 1) * scale.first, scale.second


def exp(x: Number, shift: int = 0) -> Number:
    first, second = exp_factors(x, shift)
    return first * second


def exp_of_pair(x: Pair, factor: Pair | None = None) -> Number:
    """factor * e**x, rounded almost correctly: an answer that a float can hold comes out exact."""
    high = clamp(x.high, EXP_LIMIT[x.high.dtype])
    scale = _Scale(high, float(1 / LN2))
    ln2, ln2_low = split(LN2, high.dtype)
    r = Pair.ordered_sum(fma(scale.n, -ln2, high), fma(scale.n, -ln2_low, where(high == x.high, x.low, 0)))
    curve = fma(r.high * r.high, polynomial(EXPM1, r.high), fma(r.low, r.high, r.low))
    line = Pair.ordered_sum(high.like(1), r.high)
    mantissa = Pair(line.high, line.low + curve)
    return scale.times((mantissa if factor is None else mantissa.normalised() * factor).rounded())


def exp2(x: Number) -> Number:
    x = clamp(x, EXP_LIMIT[x.dtype] * 1.4)
    scale = _Scale(x, 1)
    r = x - scale.n
    return scale.times(fma(r, polynomial(EXP2, r), 1))


def _half_power(x: Number, factor: float) -> tuple[Number, Number]:
    """The integer n nearest to x * factor, and 2**n / 2, which must be normal."""
    nearest = NearestInteger(x, factor, offset=x.bias - 1)
    return nearest.value, (nearest.low_bits << x.fraction_bits).view(x.dtype)


def expm1(x: Number) -> Number:
    held = at_least(at_most(x, (x.bias + 1.25) * float(LN2)), -x.fraction_bits)
    n, half = _half_power(held, float(1 / LN2))
    r = _reduced(held, n)
    result = 2 * fma(half, fma(r * r, polynomial(EXPM1, r), r), half - 0.5)
    return where(abs(x) < 2.0 ** -(x.fraction_bits + 2), x, result)


def tanh(x: Number) -> Number:
    """With e**(2x) == 2**n * e**(2r), and e**(2r) == (d + r) / (d - r) for d = r / tanh(r)."""
    z = at_most(abs(x), _TANH_LIMIT[x.dtype])
    n, half = _half_power(z, float(2 / LN2))
    high, low = split(LN2 / 2, x.dtype)
    r = fma(n, -high, z)
    if x.dtype is F64:  # in an f32, the error that grows with n vanishes as tanh flattens
        r = fma(n, -low, r)
    square = r * r
    d = fma(square, polynomial(COTH, square), 1)
    growth, total = half - 0.5, d + r
    return copysign(fma(growth, total, r) / fma(growth, total, d), x)


def cosh(x: Number) -> Number:
    half = exp(abs(x), shift=-1)
    return half + 0.25 / half


def sinh(x: Number) -> Number:
    z, square = abs(x), x * x
    half = exp(z, shift=-1)
    return copysign(where(z < 1, fma(z * square, polynomial(SINH, square), z), half - 0.25 / half), x)
