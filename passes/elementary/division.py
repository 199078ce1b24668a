"""Exact remainders of floats, and the floored division that NumPy and Python derive from them."""

from msc.passes.elementary.number import INF, Number, copysign, fma, repeat, unless, where
from msc.passes.elementary.representation import decompose


def _short_remainder(a: Number, b: Number) -> Number:
    """Exact if a / b is small enough for a float to count: the rounded quotient is then right, or one too large."""
    rest = fma(-(a / b).apply("trunc"), b, a)
    return where(rest < 0, rest + b, rest)


def fmod(x: Number, y: Number) -> Number:
    a, b = abs(x), abs(y)
    step = 2.0 ** (x.fraction_bits - 1)
    reach = b * (2 * step)

    def shortened() -> list[Number]:
        mantissa, _ = decompose(b)

        def remove_leading_bits(rest: Number) -> list[Number]:
            leading = (rest.bits & rest.like(INF).bits).view(x.dtype)
            rest = _short_remainder(rest, mantissa * leading * (1 / step))  # by b times a power of two
            return [rest >= reach, rest]

        return repeat([a], remove_leading_bits)

    (near,) = unless((a >= reach) & (a < INF) & (b > 0), [a], shortened)
    return copysign(where(a < b, a, _short_remainder(near, b)), x)


def _overshoots(rest: Number, y: Number) -> Number:
    return (rest != 0) & ((y < 0) != (rest < 0))


def remainder(x: Number, y: Number) -> Number:
    rest = fmod(x, y)
    return copysign(where(_overshoots(rest, y), rest + y, rest), y)


def floor_divide(x: Number, y: Number) -> Number:
    rest, ratio = fmod(x, y), x / y
    quotient = (x - rest) / y
    quotient = where(_overshoots(rest, y), quotient - 1, quotient)
    floor = quotient.apply("floor")
    nearest = where(quotient - floor > 0.5, floor + 1, floor)
    return where(y == 0, ratio, where(quotient == 0, copysign(0, ratio), nearest))
