"""Logarithms and inverse hyperbolic functions. All rest on x == m * 2**e and log(m) == 2 * atanh((m - 1) / (m + 1))."""

import math
from fractions import Fraction

from msc.passes.elementary.coefficients import LN2, LN10, LOG, LONG_LOG
from msc.passes.elementary.exponentials import exp, exp2
from msc.passes.elementary.number import INF, NAN, Number, copysign, fma, polynomial, sqrt, where
from msc.passes.elementary.pairs import Pair, split
from msc.passes.elementary.representation import decompose


def _parts(x: Number) -> tuple[Number, Number, Number]:
    """(e, f, c) with log(x) == e * ln 2 + f + c, where f is exact and c is about -f**2 / 2."""
    mantissa, exponent = decompose(x, math.sqrt(0.5))
    f = mantissa - 1
    s = f / (mantissa + 1)
    square, half_square = s * s, 0.5 * f * f
    return exponent, f, fma(s, fma(square, polynomial(LOG, square), half_square), -half_square)


def _natural(exponent: Number, f: Number, correction: Number) -> Number:
    high, low = split(LN2, f.dtype)
    return fma(exponent, high, f + fma(exponent, low, correction))


def with_edges(x: Number, logarithm: Number) -> Number:
    """`logarithm` where x is positive and finite, and what any logarithm gives elsewhere."""
    return where(x > 0, where(x < INF, logarithm, x), where(x == 0, x.like(-INF), NAN))


def log(x: Number) -> Number:
    return with_edges(x, _natural(*_parts(x)))


def _log_to_base(x: Number, ln_base: Fraction) -> Number:
    """With a single rounding that matters, so that powers of the base give whole numbers."""
    exponent, f, correction = _parts(x)
    rest = Pair.ordered_sum(f, correction) * Pair.of(1 / ln_base, x)
    return with_edges(x, (Pair.of(LN2 / ln_base, x) * exponent).plus_smaller(rest).rounded())


def log2(x: Number) -> Number:
    return _log_to_base(x, LN2)


def log10(x: Number) -> Number:
    return _log_to_base(x, LN10)


def long_log(x: Number) -> Pair:
    """The logarithm of a positive and finite f64, to about 64 bits."""
    mantissa, exponent = decompose(x, math.sqrt(0.5))
    f = mantissa - 1
    divisor = Pair.ordered_sum(x.like(2), f)
    inverse = 1 / divisor.high
    quotient = f * inverse
    s = Pair(quotient, fma(-quotient, divisor.low, fma(-quotient, divisor.high, f)) * inverse)
    square = s * s
    third = Pair.of(Fraction(1, 3), x)
    series = Pair.ordered_sum(third.high, fma(square.high, polynomial(LONG_LOG, square.high), third.low))
    half = (Pair.of(LN2 / 2, x) * exponent).plus_smaller(s.plus_smaller(s * square * series)).normalised()
    return Pair(2 * half.high, 2 * half.low)


def log1p(x: Number, doubled: Number | None = None) -> Number:
    """log(1 + x), plus ln 2 where `doubled` holds."""
    total = 1 + x
    exponent, f, correction = _parts(total)
    if doubled is not None:
        exponent = where(doubled, exponent + 1, exponent)
    lost = (x - (total - 1)) / total
    return where(total == 1, x, with_edges(total, _natural(exponent, f, correction + lost)))


def _is_large(x: Number) -> Number:
    """Whether sqrt(x**2 ± 1) rounds to x, with room to spare."""
    return x > 2.0 ** (x.fraction_bits // 2 + 2)


def arcsinh(x: Number) -> Number:
    z = abs(x)
    large = _is_large(z)
    return copysign(log1p(where(large, z - 1, fma(z, z / (1 + sqrt(fma(z, z, 1))), z)), doubled=large), x)


def arccosh(x: Number) -> Number:
    t, large = x - 1, _is_large(x)
    return where(x < 1, NAN, log1p(where(large, t, t + sqrt(fma(t, t, 2 * t))), doubled=large))


def arctanh(x: Number) -> Number:
    z = abs(x)
    return where(z > 1, NAN, copysign(0.5 * log1p(2 * fma(z, z / (1 - z), z)), x))


def logaddexp(x: Number, y: Number) -> Number:
    return where(x == y, x + float(LN2), where(x < y, y, x) + log1p(exp(-abs(x - y))))


def logaddexp2(x: Number, y: Number) -> Number:
    return where(x == y, x + 1, where(x < y, y, x) + float(1 / LN2) * log1p(exp2(-abs(x - y))))
