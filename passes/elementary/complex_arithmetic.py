"""Arithmetic, comparisons and classes of complex numbers, step for step as NumPy's array loops do them."""

from __future__ import annotations

from dataclasses import dataclass

from msc.compiler.ir.types import DType
from msc.passes.elementary import representation
from msc.passes.elementary.number import NAN, Number, copysign, fma, where
from msc.passes.elementary.powers import hypot


@dataclass(frozen=True)
class Complex:
    real: Number
    imag: Number

    @staticmethod
    def of(number: Number) -> Complex:
        return Complex(number.apply("real"), number.apply("imag"))

    def packed(self) -> Number:
        return self.real.apply("complex", self.imag)

    def like(self, real: float, imag: float = 0) -> Complex:
        return Complex(self.real.like(real), self.real.like(imag))

    def cast(self, part: DType) -> Complex:
        return Complex(self.real.cast(part), self.imag.cast(part))

    def scaled(self, factor: Number | float) -> Complex:
        return Complex(self.real * factor, self.imag * factor)

    def swapped(self) -> Complex:
        """i * conj(z), which turns an odd circular function into its hyperbolic twin."""
        return Complex(self.imag, self.real)

    def __add__(self, other: Complex) -> Complex:
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: Complex) -> Complex:
        return Complex(self.real - other.real, self.imag - other.imag)

    def __neg__(self) -> Complex:
        return Complex(-self.real, -self.imag)

    def __mul__(self, other: Complex) -> Complex:
        """Fused, as NumPy's loop is on every processor that has FMA."""
        return Complex(
            fma(self.real, other.real, -(self.imag * other.imag)), fma(self.real, other.imag, self.imag * other.real)
        )

    def __truediv__(self, other: Complex) -> Complex:
        """Smith's method: divide through by the divisor's larger part."""
        flat = abs(other.real) >= abs(other.imag)
        larger, smaller = where(flat, other.real, other.imag), where(flat, other.imag, other.real)
        by_zero = (other.real == 0) & (other.imag == 0)
        ratio = smaller / larger
        scale = 1 / (larger + smaller * ratio)
        a, b = self.real, self.imag
        quotient = choose(flat, Complex(a + b * ratio, b - a * ratio), Complex(a * ratio + b, b * ratio - a))
        return choose(by_zero, Complex(a / 0, b / 0), quotient.scaled(scale))

    def __abs__(self) -> Number:
        return hypot(self.real, self.imag)


def choose(condition: Number, chosen: Complex, other: Complex) -> Complex:
    return Complex(where(condition, chosen.real, other.real), where(condition, chosen.imag, other.imag))


def conjugate(z: Complex) -> Complex:
    return Complex(z.real, -z.imag)


def reciprocal(z: Complex) -> Complex:
    flat = abs(z.imag) <= abs(z.real)
    larger, smaller = where(flat, z.real, z.imag), where(flat, z.imag, z.real)
    ratio = smaller / larger
    divisor = larger + smaller * ratio
    return Complex(where(flat, 1, ratio) / divisor, -where(flat, ratio, 1) / divisor)


def rint(z: Complex) -> Complex:
    return Complex(z.real.apply("rint"), z.imag.apply("rint"))


def sign(z: Complex) -> Complex:
    size, along, across = abs(z), representation.isinf(z.real), representation.isinf(z.imag)
    unit = choose(size == 0, z.like(0), Complex(z.real / size, z.imag / size))
    zero = size.like(0)
    axis = choose(along, Complex(copysign(1, z.real), zero), Complex(zero, where(z.imag > 0, 1, size.like(-1))))
    return choose(along & across, z.like(NAN, NAN), choose(representation.isinf(size), axis, unit))


def isnan(z: Complex) -> Number:
    return representation.isnan(z.real) | representation.isnan(z.imag)


def isinf(z: Complex) -> Number:
    return representation.isinf(z.real) | representation.isinf(z.imag)


def isfinite(z: Complex) -> Number:
    return representation.isfinite(z.real) & representation.isfinite(z.imag)


def is_zero(z: Complex) -> Number:
    return (z.real == 0) & (z.imag == 0)


def equal(a: Complex, b: Complex) -> Number:
    return (a.real == b.real) & (a.imag == b.imag)


def not_equal(a: Complex, b: Complex) -> Number:
    return ~equal(a, b)


def less(a: Complex, b: Complex) -> Number:
    """By the real parts, and then by the imaginary ones."""
    return ((a.real < b.real) & ~isnan(a) & ~isnan(b)) | ((a.real == b.real) & (a.imag < b.imag))


def less_equal(a: Complex, b: Complex) -> Number:
    return less(a, b) | equal(a, b)


def minimum(a: Complex, b: Complex) -> Complex:
    return choose(isnan(a) | less_equal(a, b), a, b)


def maximum(a: Complex, b: Complex) -> Complex:
    return choose(isnan(a) | less_equal(b, a), a, b)


def fmin(a: Complex, b: Complex) -> Complex:
    return choose(isnan(b) | less_equal(a, b), a, b)


def fmax(a: Complex, b: Complex) -> Complex:
    return choose(isnan(b) | less_equal(b, a), a, b)
