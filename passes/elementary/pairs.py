"""Numbers held as the sum of two floats, for the steps where one rounding would be too many."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

from msc.compiler.ir.types import DType
from msc.passes.elementary.number import Number, Operands, fma


def split(constant: Fraction, dtype: DType, count: int = 2) -> list[float]:
    """Floats of falling size whose sum is `constant`."""
    parts = []
    for _ in range(count):
        parts.append(float(dtype.numpy.type(float(constant))))
        constant -= Fraction(parts[-1])
    return parts


@dataclass(frozen=True)
class Pair:
    """`high + low`, where `low` is a small correction."""

    high: Number
    low: Number

    @staticmethod
    def of(constant: Fraction, like: Number) -> Pair:
        return Pair(*map(like.like, split(constant, like.dtype)))

    @staticmethod
    def sum(a: Number, b: Operands) -> Pair:
        high = a + b
        from_b = high - a
        return Pair(high, (a - (high - from_b)) + (b - from_b))

    @staticmethod
    def ordered_sum(large: Number, small: Number) -> Pair:
        """Exact if `large` is 0 or has at least the exponent of `small`."""
        high = large + small
        return Pair(high, small - (high - large))

    @staticmethod
    def product(a: Number, b: Operands) -> Pair:
        high = a * b
        return Pair(high, fma(a, b, -high))

    def __mul__(self, other: Pair | Number) -> Pair:
        if isinstance(other, Pair):
            partial = self * other.high
            return Pair(partial.high, fma(self.high, other.low, partial.low))
        exact = Pair.product(self.high, other)
        return Pair(exact.high, fma(self.low, other, exact.low))

    def plus_smaller(self, other: Pair) -> Pair:
        exact = Pair.ordered_sum(self.high, other.high)
        return Pair(exact.high, exact.low + (self.low + other.low))

    def normalised(self) -> Pair:
        return Pair.ordered_sum(self.high, self.low)

    def rounded(self) -> Number:
        return self.high + self.low
