"""The error function and the logarithm of the gamma function."""

import math

from msc.compiler.ir.types import F32, F64
from msc.passes.elementary.coefficients import ERF, ERF_SLOPE, ERFC, EULER, GAMMALN, PI, STIRLING
from msc.passes.elementary.exponentials import exp_of_pair
from msc.passes.elementary.logarithms import log, long_log
from msc.passes.elementary.number import INF, Number, at_most, clamp, copysign, fma, polynomial, sqrt, where
from msc.passes.elementary.pairs import Pair
from msc.passes.elementary.representation import isfinite
from msc.passes.elementary.trigonometry import small_sin_and_cos

_STIRLING_FROM = 7.5


def erf(x: Number) -> Number:
    if x.dtype is F32:
        # y / sqrt(1 + y**2) is odd, never passes 1, and forgives errors in a large y. So one polynomial does.
        x = clamp(x, 4)
        y = fma(x, polynomial(ERF_SLOPE, x * x), x)
        return y / sqrt(fma(y, y, 1))
    return where(abs(x) < 1, fma(x, polynomial(ERF, x * x), x), copysign(1 - _tail(abs(x)), x))


def _tail(x: Number) -> Number:
    """erfc of an f64 that isn't negative."""
    z = at_most(x, 28)
    top = Pair.ordered_sum(z.like(1), polynomial(ERFC, 2 * z / (z + 4) - 1))
    quotient = top.high / fma(2, z, 1)
    residual = fma(-2 * z, quotient, top.high - quotient) + top.low
    return exp_of_pair(Pair.product(z, -z), Pair(quotient, residual * quotient / top.high))


def erfc(x: Number) -> Number:
    tail = _tail(abs(x).cast(F64))
    return where(x < 0, 2 - tail, tail).cast(x.dtype)


def _positive_gammaln(z: Number) -> Number:
    """Stirling's series for a large z. A small one is n + t, and reached from gamma(2 + t) by the recurrence."""
    n = z.apply("rint")
    t = z - n
    large = z >= _STIRLING_FROM
    steps = where(n == 0, fma(z, z, z), where(n == 1, z, 1))
    for k in range(2, int(_STIRLING_FROM)):
        steps = where(n > k, steps * (t + k), steps)
    logarithm = long_log(where(large, z, steps))
    # Both terms stay in two words, as they cancel around the zero at 1.
    near_two = Pair.of(1 - EULER, t).plus_smaller(Pair.product(t, polynomial(GAMMALN, t))) * t
    direction = where(n < 2, z.like(-1), 1)
    small = fma(direction, logarithm.high, near_two.high) + fma(direction, logarithm.low, near_two.low)
    inverse = 1 / z
    series = fma(inverse, polynomial(STIRLING, inverse * inverse), (math.log(2 * math.pi) - 1) / 2)
    return where(large, fma(z - 0.5, (logarithm.high - 1) + logarithm.low, series), small)


def gammaln(x: Number) -> Number:
    """Near its zeros on the negative axis, the error is small in absolute terms only, as SciPy's is."""
    wide = x.cast(F64)
    z = abs(wide)
    positive = _positive_gammaln(z)
    # gamma(-z) * gamma(z) == -pi / (z * sin(pi * z))
    turn = abs(z - z.apply("rint"))
    sine, cosine = small_sin_and_cos(Pair.of(PI, z) * at_most(turn, 0.5 - turn))
    reflected = -log(z * where(turn < 0.25, sine, cosine) / math.pi) - positive
    result = where(wide > -(2.0**-60), positive, reflected)
    return where(isfinite(x), where((x <= 0) & (turn == 0), INF, result).cast(x.dtype), x)
