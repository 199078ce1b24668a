"""Elementary functions of a c128, with C99's branch cuts and special values.

The inverse functions follow Kahan, "Branch Cuts for Complex Elementary Functions".
"""

import math

from msc.passes.elementary import exponentials, logarithms, number, representation
from msc.passes.elementary.coefficients import LN2, LN10
from msc.passes.elementary.complex_arithmetic import Complex, choose, is_zero, isinf
from msc.passes.elementary.number import INF, NAN, Number, copysign, fma, repeat, unless, where
from msc.passes.elementary.pairs import Pair
from msc.passes.elementary.representation import isfinite, larger_and_smaller, moderate_scale
from msc.passes.elementary.trigonometry import arctan2, sin_and_cos

_LARGE = 2.0**30  # from here on, 1 is nothing beside z**2


def _times(a: Number, b: Number) -> Number:
    """A product in which an exact zero beats an infinity or a NaN."""
    return where((a == 0) | (b == 0), copysign(0, a) * copysign(0, b), a * b)


def _unit(angle: Number) -> Complex:
    sine, cosine = sin_and_cos(angle)
    return Complex(cosine, sine)


def _exp_times(x: Number, direction: Complex, shift: int = 0) -> Complex:
    """e**x * 2**shift * direction, which may be finite although e**x is not."""
    first, second = exponentials.exp_factors(x, shift)
    second = where(x > exponentials.EXP_LIMIT[x.dtype], INF, second)
    real, imag = (where(part == 0, part, first * part * second) for part in (direction.real, direction.imag))
    return Complex(real, imag)


def exp(z: Complex) -> Complex:
    x, y = z.real, z.imag
    limit = choose(x < 0, Complex(x.like(0), copysign(0, y)), z.like(INF, NAN))
    return choose(representation.isinf(x) & ~isfinite(y), limit, _exp_times(x, _unit(y)))


def exp2(z: Complex) -> Complex:
    return exp(z.scaled(float(LN2)))


def expm1(z: Complex) -> Complex:
    unit, half = _unit(z.imag), _unit(z.imag * 0.5).imag
    return Complex(exponentials.expm1(z.real) * unit.real - 2 * half * half, exponentials.exp(z.real) * unit.imag)


def _hyperbolic(z: Complex, is_sine: bool) -> Complex:
    x, unit = z.real, _unit(z.imag)
    odd, even = exponentials.sinh(x), exponentials.cosh(x)
    near = Complex(_times(odd if is_sine else even, unit.real), _times(even if is_sine else odd, unit.imag))
    side = copysign(1, x)
    direction = Complex(side * unit.real, unit.imag) if is_sine else Complex(unit.real, side * unit.imag)
    result = choose(abs(x) > 700, _exp_times(abs(x), direction, shift=-1), near)
    return choose(representation.isinf(x) & ~isfinite(z.imag), z.like(INF, NAN), result)


def sinh(z: Complex) -> Complex:
    return _hyperbolic(z, is_sine=True)


def cosh(z: Complex) -> Complex:
    return _hyperbolic(z, is_sine=False)


def tanh(z: Complex) -> Complex:
    x, unit = z.real, _unit(z.imag)
    odd, even, across = exponentials.sinh(x), exponentials.cosh(x), unit.real * unit.imag
    divisor = fma(odd, odd, unit.real * unit.real)
    near = Complex(where(x == 0, x, odd * even / divisor), where(z.imag == 0, z.imag, across / divisor))
    far = Complex(copysign(1, x), across * exponentials.exp(-2 * abs(x), shift=2))
    limit = choose(representation.isinf(x), Complex(far.real, copysign(0, z.imag)), near)
    return choose((abs(x) > 22) & isfinite(z.imag), far, limit)


def sin(z: Complex) -> Complex:
    return sinh(z.swapped()).swapped()


def cos(z: Complex) -> Complex:
    return cosh(Complex(-z.imag, z.real))


def tan(z: Complex) -> Complex:
    return tanh(z.swapped()).swapped()


def sqrt(z: Complex) -> Complex:
    x, y = z.real, z.imag
    scale, inverse = moderate_scale(abs(x) + abs(y))
    small = z.scaled(scale)
    larger = number.sqrt(0.5 * (abs(small.real) + abs(small))) * number.sqrt(inverse)
    smaller = where(is_zero(z), 0, abs(y) / (2 * larger))
    root = choose(x < 0, Complex(smaller, larger), Complex(larger, smaller))
    root = choose(representation.isinf(y), z.like(INF, INF), root)
    return Complex(root.real, copysign(root.imag, y))


def _log_size(z: Complex) -> Number:
    larger, smaller = larger_and_smaller(z.real, z.imag)
    scale, inverse = moderate_scale(larger)
    a, b = Pair.product(larger * scale, larger * scale), Pair.product(smaller * scale, smaller * scale)
    # Near the unit circle, all that counts is what remains of the squares after taking 1 away.
    less_one = Pair.sum(a.high, -1)
    excess = Pair.sum(less_one.high, b.high)
    near = logarithms.log1p(excess.high + ((less_one.low + excess.low) + (a.low + b.low)))
    far = fma(representation.decompose(inverse)[1], 2 * float(LN2), logarithms.log(a.high + b.high))
    return where(isinf(z), INF, 0.5 * where((larger > 0.5) & (larger < 2), near, far))


def log(z: Complex) -> Complex:
    return Complex(_log_size(z), arctan2(z.imag, z.real))


def log2(z: Complex) -> Complex:
    return log(z).scaled(float(1 / LN2))


def log10(z: Complex) -> Complex:
    return log(z).scaled(float(1 / LN10))


def log1p(z: Complex) -> Complex:
    """NumPy's formula, whose error near 0 is small in absolute terms only."""
    total = Complex(z.real + 1, z.imag)
    return Complex(logarithms.log(abs(total)), arctan2(total.imag, total.real))


def _plain_product(a: Complex, b: Complex) -> Complex:
    return Complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def _whole_power(z: Complex, n: Number) -> Complex:
    def step(left: Number, started: Number, *parts: Number) -> list[Number]:
        result, base = Complex(*parts[:2]), Complex(*parts[2:])
        half = (left * 0.5).apply("floor")
        odd = left != 2 * half
        result = choose(odd, choose(started, _plain_product(result, base), base), result)
        base = _plain_product(base, base)
        return [half > 0, half, started | odd, result.real, result.imag, base.real, base.imag]

    result = Complex(*repeat([abs(n), n != n, n.like(1), n.like(0), z.real, z.imag], step)[2:4])
    return choose(n < 0, z.like(1) / result, result)


def power(z: Complex, exponent: Complex) -> Complex:
    """Like NumPy, it multiplies out small whole powers."""
    n = exponent.real
    if n.constant == 2 and exponent.imag.constant == 0:
        return z * z

    def multiplied() -> list[Number]:
        result = _whole_power(z, n)
        return [result.real, result.imag]

    general = exp(_plain_product(exponent, log(z)))
    whole = (exponent.imag == 0) & (n.apply("trunc") == n) & (abs(n) < 100)
    result = Complex(*unless(whole, [general.real, general.imag], multiplied))
    result = choose(is_zero(z), choose(n > 0, z.like(0), z.like(NAN, NAN)), result)
    return choose(is_zero(exponent), z.like(1), result)


def _is_large(z: Complex) -> Number:
    return (abs(z.real) > _LARGE) | (abs(z.imag) > _LARGE)


def _arcsin_parts(z: Complex) -> tuple[Complex, Complex, Number]:
    """sqrt(1 - z), sqrt(1 + z), and the size of the imaginary part of both arcsin and arccos."""
    minus, plus = sqrt(Complex(1 - z.real, -z.imag)), sqrt(Complex(1 + z.real, z.imag))
    near = logarithms.arcsinh(fma(minus.real, plus.imag, -(minus.imag * plus.real)))
    return minus, plus, where(_is_large(z), _log_size(z) + float(LN2), near)


def arcsin(z: Complex) -> Complex:
    minus, plus, height = _arcsin_parts(z)
    base = where(_is_large(z), abs(z.imag), fma(minus.real, plus.real, -(minus.imag * plus.imag)))
    return Complex(where(z.real == 0, z.real, arctan2(z.real, base)), copysign(height, z.imag))


def arccos(z: Complex) -> Complex:
    minus, plus, height = _arcsin_parts(z)
    large = _is_large(z)
    angle = arctan2(where(large, abs(z.imag), minus.real), where(large, z.real, plus.real))
    return Complex(where(z.real == 0, math.pi / 2, where(large, angle, 2 * angle)), -copysign(height, z.imag))


def arcsinh(z: Complex) -> Complex:
    return arcsin(z.swapped()).swapped()


def arccosh(z: Complex) -> Complex:
    circular = arccos(z)
    return Complex(abs(circular.imag), copysign(circular.real, z.imag))


def arctanh(z: Complex) -> Complex:
    x, y = abs(z.real), abs(z.imag)
    gap = 1 - x
    real = 0.25 * logarithms.log1p(4 * x / fma(gap, gap, y * y))
    real = where((gap == 0) & (y < 1 / _LARGE), 0.5 * (float(LN2) - logarithms.log(y)), real)  # y * y may underflow
    near = Complex(where(x == 0, x, real), 0.5 * arctan2(2 * y, fma(gap, 1 + x, -(y * y))))
    # Far away, arctanh(z) is 1 / z + i * pi / 2.
    inverse = choose(isinf(z), z.like(0), z.like(0.5) / Complex(x, y).scaled(0.5))
    far = Complex(inverse.real, where(y == y, inverse.imag + math.pi / 2, y))
    result = choose(_is_large(z), far, near)
    return Complex(copysign(result.real, z.real), copysign(result.imag, z.imag))


def arctan(z: Complex) -> Complex:
    return arctanh(z.swapped()).swapped()
