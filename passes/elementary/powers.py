"""Powers and roots of floats."""

from collections.abc import Callable, Mapping

from msc.compiler.ir.types import F32, F64
from msc.passes.elementary.exponentials import exp, exp_of_pair
from msc.passes.elementary.logarithms import log, long_log, with_edges
from msc.passes.elementary.number import INF, NAN, Number, copysign, fma, sqrt, where
from msc.passes.elementary.pairs import Pair
from msc.passes.elementary.representation import (
    NearestInteger,
    decompose,
    isfinite,
    isinf,
    moderate_scale,
    power_of_two,
)

_SMALL_POWERS: Mapping[float, Callable[[Number], Number]] = {
    -1: lambda x: 1 / x,
    0: lambda x: x.like(1),
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    4: lambda x: (x * x) * (x * x),
}


def _positive_power(base: Number, y: Number) -> Number:
    """The logarithm needs more bits than the result, as its error is multiplied by the exponent."""
    if base.dtype is F32:
        return exp(log(base.cast(F64)) * y.cast(F64)).cast(F32)
    logarithm = long_log(base)
    return exp_of_pair(Pair(with_edges(base, logarithm.high), logarithm.low) * y)


def power(x: Number, y: Number) -> Number:
    if y.constant is not None and float(y.constant) in _SMALL_POWERS:
        return _SMALL_POWERS[float(y.constant)](x)
    size = _positive_power(abs(x), y)
    whole = y.apply("trunc") == y
    odd = whole & ((y * 0.5).apply("trunc") != y * 0.5)
    signed = where(~whole & (x < 0) & (x > -INF), NAN, where(odd, copysign(size, x), size))
    return where((y == 0) | (x == 1) | (isinf(y) & (x == -1)), 1, signed)


def cbrt(x: Number) -> Number:
    mantissa, exponent = decompose(abs(x), 0.75)
    third = NearestInteger(exponent, 1 / 3).value
    cube = mantissa * power_of_two(fma(third, -3, exponent))
    root = x.like(1)
    for _ in range(2 if x.dtype is F32 else 3):  # Halley's method triples the correct digits
        guess = root * root * root
        root = root * (fma(2, cube, guess) / fma(2, guess, cube))
    # One step of Newton's on the exact residual, so that perfect cubes come out whole.
    square = Pair.product(root, root)
    root = root - fma(square.low, root, fma(square.high, root, -cube)) / (3 * square.high)
    return where((x != 0) & isfinite(x), copysign(root * power_of_two(third), x), x)


def hypot(x: Number, y: Number) -> Number:
    scale, inverse = moderate_scale(abs(x) + abs(y))
    a, b = x * scale, y * scale
    return where(isinf(x) | isinf(y), INF, sqrt(fma(a, a, b * b)) * inverse)
