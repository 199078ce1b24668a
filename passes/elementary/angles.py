"""Reduces an angle to n quarter turns and a small rest, without losing digits however large it is."""

from collections.abc import Mapping

from msc.compiler.ir.types import F32, F64, DType
from msc.passes.elementary.coefficients import PI, TWO_OVER_PI
from msc.passes.elementary.number import INF, Number, fma, unless, where
from msc.passes.elementary.pairs import Pair, split
from msc.passes.elementary.representation import NearestInteger, small_float

# Up to here, three floats hold enough of pi / 2.
_MODERATE: Mapping[DType, float] = {F32: 2.0**16, F64: 2.0**32}


def quarter_turns(angle: Number) -> tuple[Number, Pair]:
    """For an angle that isn't negative: an unsigned integer with n in its low two bits, and angle - n * pi / 2."""
    nearest = NearestInteger(angle, float(2 / PI))
    n, (first, second, third) = nearest.value, split(PI / 2, angle.dtype, 3)
    # The first step is exact, and leaves a multiple of the last place of the second, so that their sum is exact too.
    rest = Pair(fma(n, -first, angle), n * -third).plus_smaller(Pair.product(n, -second))
    huge = (angle > _MODERATE[angle.dtype]) & (angle < INF)
    turns, high, low = unless(huge, [nearest.low_bits, rest.high, rest.low], lambda: _of_huge(angle))
    return turns, Pair(high, low)


def _of_huge(angle: Number) -> list[Number]:
    """Payne and Hanek's method: multiply by only those bits of 2 / pi that matter to the product modulo 4."""
    bits = angle.cast(F64).bits
    mantissa = (bits & (1 << 52) - 1) | 1 << 52
    first, second, third = _window((bits >> 52) - 1013)
    middle = mantissa * second
    low = middle + mantissa.apply("multiply_high", third)
    high = mantissa * first + mantissa.apply("multiply_high", second) + (low < middle).cast(low.dtype)
    # The product has two whole bits and 126 of fraction. Adding a half rounds it to the nearest turn.
    high = high + (1 << 61)
    top = fma(small_float(high >> 20 & (1 << 42) - 1, F64), 2.0**-42, -0.5)
    centre = small_float((high & (1 << 20) - 1) << 22 | low >> 42, F64) * 2.0**-84
    bottom = small_float(low & (1 << 42) - 1, F64) * 2.0**-126
    upper = Pair.ordered_sum(top, centre)
    rest = Pair.ordered_sum(upper.high, upper.low + bottom) * Pair.of(PI / 2, top)
    leading = rest.high.cast(angle.dtype)
    trailing = (rest.high - leading.cast(F64)) + rest.low
    return [(high >> 62).cast(angle.bits.dtype), leading, trailing.cast(angle.dtype)]


def _window(position: Number) -> list[Number]:
    """Three words of TWO_OVER_PI, from that bit on. They are chosen by selects, as lanes can't share a table."""
    words = [position.like(word) for word in TWO_OVER_PI]
    for skip in (16, 8, 4, 2, 1):
        skipped = position & 64 * skip != 0
        words = [
            where(skipped, words[at + skip], words[at]) if at + skip < len(words) else words[at]
            for at in range(skip + 3)
        ]
    shift = position & 63
    return [words[at] << shift | words[at + 1] >> 1 >> 63 - shift for at in range(3)]
