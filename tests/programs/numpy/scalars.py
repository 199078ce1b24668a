"""Python's numbers and NumPy's scalars: results to the bit, and the exceptions."""

import cmath
import math

import numpy as np


def int_operators(a, b):
    return a + b, a - b, a * b, a // b, a % b, a / b, divmod(a, b), a & b, a | b, a ^ b, ~a, -a, abs(a), a & 255


def shifts(a, n):
    return a << n, a >> n, a << 3, a >> 2, a.bit_length(), a.bit_count()


def float_operators(x, y):
    return x + y, x * y, x / y, x // y, x % y, divmod(x, y), -x, abs(x), x**2, x.is_integer()


def powers(a, n):
    return a**n, a**3, pow(a, n, 1_000_000_000_000_000_003), 2.0**n


def float_power(x, y):
    return x**y


def mixed_comparison(n, x):
    return n < x, n == x, x <= n, n != x, n >= x, n < 2**70, n > 0.5


def bools(p, q):
    return p & q, p | q, p ^ q, p + q, p * 2.5, -p, p == q, p < q


def to_int(x):
    return int(x), round(x), math.floor(x), math.ceil(x)


def to_digits(x, n, digits):
    return round(x, digits), round(n, -digits)


def complex_operators(z, w):
    return z + w, z * w, z == w, z.real, z.imag, z.conjugate(), complex(z.imag, 2), -z


def complex_division(z, w):
    return z / w, z**2, abs(z)


def numpy_scalars(x, k, n):
    return x * 2, x * n, x / k, k + 1, k * k, k // 0, -k, np.float32(n) / 3, np.uint8(k), x.astype(np.int16), k.item()


def python_int_must_fit(x, n):
    return x + n


def compared_by_value(x, u, n):
    return x < n, x == n, x > 1000, u > n, u == x.astype(np.int64)


def element_must_fit(x, n, f):
    x[0] = n
    x[1] = f


def library_conversions_must_fit(x, n):
    x.fill(n)
    return np.asarray([n - 100], np.uint8)


def number_theory(n, k):
    return math.gcd(n, k), math.lcm(n, k), math.isqrt(n), math.comb(n, k), math.perm(n, 2), math.factorial(k)


def float_parts(x, y):
    return math.frexp(x), math.modf(x), math.ldexp(x, 3), math.ulp(x), math.fmod(x, y), math.remainder(x, y)


def exact_sum(xs):
    return math.fsum(xs), math.prod(xs)


def elementary(x):
    return math.sqrt(x), math.log(x), math.exp(x), math.log(x, 3), math.sin(x), math.asin(1 / x), math.gamma(x)


def geometry(x, y):
    return math.hypot(x, y, 1), math.dist((x, y), (1, 2)), math.atan2(x, y), math.degrees(x), math.isclose(x, y)


def complex_functions(z):
    return cmath.exp(z), cmath.sqrt(z), cmath.log(z), cmath.rect(*cmath.polar(z)), cmath.isclose(z, 1j)


def quietly(x):
    with np.errstate(divide="ignore"):
        return 1 / x


def as_bytes(x):
    return x.tobytes(), np.frombuffer(x.tobytes(), np.int16)


CASES = [
    *[(complex_functions, z) for z in (1 - 2j, 0j, 800 + 1j)],
    (quietly, np.zeros(2)),
    (as_bytes, np.arange(6, dtype=np.int32).reshape(2, 3).T),
    *[(int_operators, a, b) for a, b in [(17, 5), (-17, 5), (17, -5), (3, 0)]],
    *[(shifts, a, n) for a, n in [(37, 4), (-37, 0), (0, 90), (1, -1)]],
    *[(float_operators, x, y) for x, y in [(7.5, 2.0), (-7.0, 0.1), (1.0, 0.0), (1e200, -3.0)]],
    (powers, 7, 20),
    (powers, -2, 0),
    *[(float_power, x, y) for x, y in [(2.0, 0.5), (-2.0, 3.0), (0.0, -1.0), (10.0, 400.0), (math.inf, 2.0)]],
    *[(mixed_comparison, n, x) for n, x in [(2**53 + 1, 2.0**53), (2**63 - 1, 2.0**63), (3, 3.0), (0, math.nan)]],
    (bools, True, False),
    *[(to_int, x) for x in (2.5, -3.5, math.nan, math.inf)],
    *[(to_digits, x, n, digits) for x, n, digits in [(2.675, 1250, 2), (0.125, -1350, 2), (-0.25, 15, 1)]],
    (complex_operators, 1 + 2j, 0.5 - 1j),
    (complex_division, 1 + 2j, 0.5 - 1j),
    (complex_division, 1 + 2j, 0j),
    (numpy_scalars, np.float32(2.5), np.int8(100), 7),
    *[(python_int_must_fit, np.array([1, 250], np.uint8), n) for n in (10, 300, -1)],
    *[(compared_by_value, np.array([-1, 5], np.int8), np.array([2**64 - 1, 5], np.uint64), n) for n in (5, 300, -1)],
    *[(element_must_fit, np.zeros(2, np.int8), n, f) for n, f in [(5, -2.7), (200, 1.0), (1, math.nan)]],
    *[(library_conversions_must_fit, np.zeros(2, np.uint8), n) for n in (200, 300, 0)],
    (number_theory, 60, 18),
    (number_theory, -1, 2),
    *[(float_parts, x, y) for x, y in [(-7.5, 5.0), (5e-324, 1.0), (1.0, 0.0)]],
    (exact_sum, [1e16, 1.0, -1e16, 0.1, 1e-16]),
    *[(elementary, x) for x in (4.5, -1.0, 0.0, 1000.0, 0.5)],
    (geometry, 3.0, -4.0),
]
EXACT = [complex_operators, int_operators, float_operators, to_digits, numpy_scalars, float_parts, exact_sum, bools]
