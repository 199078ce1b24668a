"""The rest of `math`: parts of floats, exact sums, norms and number theory."""

from collections.abc import Iterable

import numpy as np

from msc.compiler.library.numpy import special
from msc.compiler.library.numpy.intrinsics import Like, require
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.numpy.math_elementary import in_range, real_argument, undefined_if
from msc.compiler.library.numpy.python_scalars import exact_product


def _integer(n: Like) -> int:
    if not isinstance(n, (int, np.integer)):
        raise TypeError(f"'{type(n).__name__}' object cannot be interpreted as an integer")
    return int(n)


@implements("math.pow")
def pow_(x: float, y: float, /) -> float:
    x, y = real_argument(x), real_argument(y)
    undefined_if(np.isfinite(x) & np.isfinite(y) & ((x == 0) & (y < 0) | (x < 0) & (np.floor(y) != y)))
    return in_range(np.power(x, y), x, y)


@implements("math.fmod")
def fmod(x: float, y: float, /) -> float:
    x, y = real_argument(x), real_argument(y)
    undefined_if((np.isinf(x) | (y == 0)) & (x == x) & (y == y))
    return float(np.fmod(x, y))


@implements("math.remainder")
def remainder(x: float, y: float, /) -> float:
    size, period = abs(real_argument(x)), abs(real_argument(y))
    below = fmod(size, period)
    above = period - below
    nearest = below if below < above else -above
    if below == above:  # a tie goes to the even multiple
        nearest = below - 2.0 * fmod(0.5 * (size - below), period)
    return float(np.copysign(1.0, x) * nearest)


@implements("math.modf")
def modf(x: float, /) -> tuple[float, float]:
    fraction, whole = np.modf(real_argument(x))
    return float(fraction), float(whole)


@implements("math.frexp")
def frexp(x: float, /) -> tuple[float, int]:
    fraction, exponent = np.frexp(real_argument(x))
    return float(fraction), int(exponent)


@implements("math.ldexp")
def ldexp(x: float, i: int, /) -> float:
    return in_range(np.ldexp(real_argument(x), max(min(_integer(i), 5000), -5000)), real_argument(x))


@implements("math.ulp")
def ulp(x: float, /) -> float:
    size = abs(real_argument(x))
    return size if size == np.inf else float(np.minimum(np.nextafter(size, np.inf) - size, 2.0**971))


@implements("math.lgamma")
def lgamma(x: float, /) -> float:
    x = real_argument(x)
    undefined_if(np.isfinite(x) & (x <= 0) & (np.floor(x) == x))
    return in_range(special.gammaln(np.float64(abs(x) if np.isinf(x) else x)), x)


@implements("math.gamma")
def gamma(x: float, /) -> float:
    x = real_argument(x)
    undefined_if((x <= 0) & (np.floor(x) == x))
    return in_range(special.gamma(np.float64(x)), x)


@implements("math.isclose")
def isclose(a: float, b: float, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    a, b = real_argument(a), real_argument(b)
    require(not (rel_tol < 0 or abs_tol < 0), ValueError, "tolerances must be non-negative")
    gap = abs(a - b)
    return bool(a == b or (np.isfinite(a) and np.isfinite(b) and gap <= max(rel_tol * max(abs(a), abs(b)), abs_tol)))


@implements("math.hypot")
def hypot(*coordinates: float) -> float:
    if len(coordinates) < 2:
        return abs(real_argument(coordinates[0])) if coordinates else 0.0
    rest = real_argument(coordinates[1]) if len(coordinates) == 2 else hypot(*coordinates[1:])
    return float(np.hypot(real_argument(coordinates[0]), rest))


@implements("math.dist")
def dist(p: Like, q: Like, /) -> float:
    require(len(p) == len(q), ValueError, "both points must have the same number of dimensions")
    total = 0.0
    for first, second in zip(p, q):
        total = hypot(total, real_argument(first) - real_argument(second))
    return total


@implements("math.fsum")
def fsum(seq: Iterable[float], /) -> float:
    """Shewchuk's sum: partial totals that don't overlap hold the exact result, which is rounded once."""
    partials = np.empty(2100)  # one for each bit position that a float can have
    count, special_total, infinite_total = 0, 0.0, 0.0
    for item in seq:
        x, kept = real_argument(item), 0
        if not np.isfinite(x):
            special_total, infinite_total = special_total + x, infinite_total + (x if x == x else 0.0)
            continue
        for k in range(count):
            x, lost = _two_sum(x, float(partials[k]))
            partials[kept] = lost
            kept += int(lost != 0)
        require(np.isfinite(x), OverflowError, "intermediate overflow in fsum")
        partials[kept], count = x, kept + 1
    require(infinite_total == infinite_total, ValueError, "-inf + inf in fsum")
    total, lost = 0.0, 0.0
    while count > 0 and lost == 0:
        count -= 1
        total, lost = _two_sum(total, float(partials[count]))
    if count > 0 and (lost < 0) == (partials[count - 1] < 0) and (total + 2 * lost) - total == 2 * lost:
        total += 2 * lost  # what looked like a tie was not one
    return total if special_total == 0 else special_total


def _two_sum(x: float, y: float) -> tuple[float, float]:
    total = x + y
    taken = total - x
    return total, (x - (total - taken)) + (y - taken)


@implements("math.prod")
def prod(iterable: Iterable[Like], /, *, start: Like = 1) -> Like:
    for item in iterable:
        start = exact_product(start, item) if isinstance(start, int) and isinstance(item, int) else start * item
    return start


@implements("math.gcd")
def gcd(*integers: int) -> int:
    return int(np.gcd(_integer(integers[0]), gcd(*integers[1:]))) if integers else 0


@implements("math.lcm")
def lcm(*integers: int) -> int:
    if not integers:
        return 1
    first, rest = abs(_integer(integers[0])), lcm(*integers[1:])
    return exact_product(first // max(gcd(first, rest), 1), rest)


@implements("math.isqrt")
def isqrt(n: int, /) -> int:
    n = _integer(n)
    require(n >= 0, ValueError, "isqrt() argument must be nonnegative")
    root = int(np.sqrt(float(n)))
    return root - int(root * root > n)


@implements("math.perm")
def perm(n: int, k: int | None = None, /) -> int:
    n = _integer(n)
    k = n if k is None else _integer(k)
    require(n >= 0, ValueError, "n must be a non-negative integer")
    require(k >= 0, ValueError, "k must be a non-negative integer")
    result = int(k <= n)
    for i in range(k * result):
        result = exact_product(result, n - i)
    return result


@implements("math.factorial")
def factorial(n: int, /) -> int:
    require(_integer(n) >= 0, ValueError, "factorial() not defined for negative values")
    return perm(n)


@implements("math.comb")
def comb(n: int, k: int, /) -> int:
    n, k = _integer(n), _integer(k)
    require(n >= 0, ValueError, "n must be a non-negative integer")
    require(k >= 0, ValueError, "k must be a non-negative integer")
    result = int(k <= n)
    for i in range(1, min(k, n - k) + 1):
        common = gcd(result, i)  # dividing first keeps every step within the size of the answer
        result = exact_product(result // common, (n - i + 1) // (i // common))
    return result
