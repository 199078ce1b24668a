"""Circular functions and their inverses."""

from fractions import Fraction

from msc.passes.elementary.angles import quarter_turns
from msc.passes.elementary.coefficients import ARCSIN, ARCTAN, COS, PI, SIN
from msc.passes.elementary.number import Number, copysign, fma, polynomial, sqrt, where
from msc.passes.elementary.pairs import Pair
from msc.passes.elementary.representation import flip_sign, larger_and_smaller, signbit


def small_sin_and_cos(angle: Pair) -> tuple[Number, Number]:
    """For an angle within an eighth of a turn."""
    r, square = angle.high, angle.high * angle.high
    sine = r + fma(r * square, polynomial(SIN, square), angle.low)
    return sine, 1 + fma(square, polynomial(COS, square), -r * angle.low)


def sin_and_cos(x: Number) -> tuple[Number, Number]:
    turns, rest = quarter_turns(abs(x))
    sine, cosine = small_sin_and_cos(rest)
    even, to_sign = turns & 1 == 0, x.dtype.bits - 2
    return (
        flip_sign(where(even, sine, cosine), turns << to_sign ^ x.bits),
        flip_sign(where(even, cosine, sine), turns + 1 << to_sign),
    )


def sin(x: Number) -> Number:
    return sin_and_cos(x)[0]


def cos(x: Number) -> Number:
    return sin_and_cos(x)[1]


def tan(x: Number) -> Number:
    sine, cosine = sin_and_cos(x)
    return sine / cosine


def _from(constant: Fraction, angle: Number) -> Number:
    """constant - angle, with the part of the constant that one float can't hold."""
    exact = Pair.of(constant, angle)
    return exact.high - (angle - exact.low)


def _small_arcsin(x: Number) -> tuple[Number, Number]:
    """Whether |x| > 1/2, and the arcsine of |x| or, if so, of sqrt((1 - |x|) / 2): half of arccos |x|."""
    z = abs(x)
    outer = z > 0.5
    square = where(outer, fma(z, -0.5, 0.5), z * z)
    root = where(outer, sqrt(square), z)
    return outer, fma(root * square, polynomial(ARCSIN, square), root)


def arcsin(x: Number) -> Number:
    outer, angle = _small_arcsin(x)
    return copysign(where(outer, _from(PI / 2, 2 * angle), angle), x)


def arccos(x: Number) -> Number:
    outer, angle = _small_arcsin(x)
    return where(outer, where(x < 0, _from(PI, 2 * angle), 2 * angle), _from(PI / 2, copysign(angle, x)))


def _small_arctan(ratio: Number) -> Number:
    square = ratio * ratio
    return fma(ratio * square, polynomial(ARCTAN, square), ratio)


def arctan(x: Number) -> Number:
    z = abs(x)
    angle = _small_arctan(where(z > 1, 1 / z, z))
    return copysign(where(z > 1, _from(PI / 2, angle), angle), x)


def arctan2(y: Number, x: Number) -> Number:
    larger, smaller = larger_and_smaller(x, y)
    # Two zeros or two infinities have no quotient.
    ratio = where(larger == smaller, where(larger == 0, larger, 1), smaller / larger)
    angle = _small_arctan(ratio)
    steep = _from(PI / 2, copysign(angle, x))
    return copysign(where(abs(x) < abs(y), steep, where(signbit(x), _from(PI, angle), angle)), y)
