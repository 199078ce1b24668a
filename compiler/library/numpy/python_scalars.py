"""Builtins and methods of Python's numbers that take more than one operation."""

import numpy as np

from msc.compiler.library.numpy.intrinsics import Like, primitive, require
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.python.marks import Unsupported

INT_OVERFLOW = "the result does not fit in the 64 bits that an int has in compiled code"


def exact_product(a: int, b: int) -> int:
    require(not primitive("multiply_overflows", a, b), OverflowError, INT_OVERFLOW)
    return a * b


def int_power(base: int, exponent: int) -> int:
    result = 1
    while exponent > 0:
        if exponent & 1:
            result = exact_product(result, base)
        exponent >>= 1
        if exponent > 0:
            base = exact_product(base, base)
    return result


def int_quotient(a: int, b: int) -> float:
    """`a / b` rounded once. The quotient gets two spare bits at least, and its last records any remainder."""
    size, divisor = np.abs(np.int64(a)).astype(np.uint64), np.abs(np.int64(b)).astype(np.uint64)
    quotient, rest, scale = size // divisor, size % divisor, -1.0 if (a < 0) != (b < 0) else 1.0
    while size != 0 and quotient < 2**55:
        fits = np.uint64(rest + rest >= divisor)
        quotient, rest, scale = quotient + quotient + fits, rest + rest - fits * divisor, scale / 2
    return float(quotient | np.uint64(rest != 0)) * scale


def complex_quotient(a: complex, b: complex) -> complex:
    """Smith's method as CPython has it, which divides where NumPy multiplies by a reciprocal."""
    require(b != 0, ZeroDivisionError, "complex division by zero")
    if abs(b.real) >= abs(b.imag):
        ratio = b.imag / b.real
        scale = b.real + b.imag * ratio
        return complex((a.real + a.imag * ratio) / scale, (a.imag - a.real * ratio) / scale)
    ratio = b.real / b.imag
    scale = b.real * ratio + b.imag
    return complex((a.real * ratio + a.imag) / scale, (a.imag * ratio - a.real) / scale)


def complex_power(base: complex, exponent: complex) -> complex:
    is_pole = base == 0 and (exponent.real < 0 or exponent.imag != 0)
    require(not is_pole, ZeroDivisionError, "0.0 to a negative or complex power")
    result = base * base if exponent == 2 else complex(np.power(base, exponent))
    require(not np.isinf(result), OverflowError, "complex exponentiation")
    return result


def _is_python(x: Like) -> bool:
    return not isinstance(x, (np.generic, np.ndarray))


@implements("builtins.divmod")
def divmod_(x: Like, y: Like, /) -> tuple[Like, Like]:
    if _is_python(x) and _is_python(y):
        if isinstance(x, float) or isinstance(y, float):
            require(y != 0, ZeroDivisionError, "float divmod()")
        else:
            require(y != 0, ZeroDivisionError, "integer division or modulo by zero")
            require((y != -1) | (x != -(2**63)), OverflowError, INT_OVERFLOW)
    return x // y, x % y


def _product_modulo(a: int, b: int, modulus: int) -> int:
    """For `a` and `b` in `range(modulus)`. A product that needs more than 64 bits is made by doubling."""
    if not primitive("multiply_overflows", a, b):
        return a * b % modulus
    total, addend, limit = np.uint64(0), np.uint64(a), np.uint64(modulus)
    while b > 0:
        total, addend, b = (total + addend * np.uint64(b & 1)) % limit, (addend + addend) % limit, b >> 1
    return int(total)


def _inverse_modulo(a: int, modulus: int) -> int:
    x, next_x, remainder, next_remainder = 0, 1, modulus, a
    while next_remainder != 0:
        quotient = remainder // next_remainder
        x, next_x = next_x, x - quotient * next_x
        remainder, next_remainder = next_remainder, remainder - quotient * next_remainder
    require(remainder == 1, ValueError, "base is not invertible for the given modulus")
    return x % modulus


def modular_power(base: int, exponent: int, modulus: int) -> int:
    require(modulus != 0, ValueError, "pow() 3rd argument cannot be 0")
    size = abs(modulus)
    base, result = base % size, 1 % size
    if exponent < 0:
        base, exponent = _inverse_modulo(base, size), -exponent
    while exponent > 0:
        if exponent & 1:
            result = _product_modulo(result, base, size)
        base, exponent = _product_modulo(base, base, size), exponent >> 1
    return result % modulus


def _round_float(x: float, digits: int) -> float:
    """CPython rounds the exact binary value, so a tie in the scaled value is settled by what scaling lost."""
    if abs(digits) > 22:  # No float is such a power of ten.
        if digits < 0 and abs(x) < 1e22:
            return 0.0 * x
        if digits > 0 and not 0 < abs(x) < 1e-5:
            return x
        raise Unsupported("msc can't round so large or small a number to more than 22 digits")
    scale = 1.0
    for _ in range(abs(digits)):
        scale *= 10.0
    scaled = x * scale if digits >= 0 else x / scale
    if not abs(scaled) < 2.0**53:
        return x
    lost = primitive("fma", x, scale, -scaled) if digits >= 0 else primitive("fma", -scaled, scale, x)
    whole = np.rint(scaled)
    if abs(scaled - whole) == 0.5 and lost != 0:
        whole = np.copysign(scaled + np.copysign(0.5, lost), x)
    return float(whole / scale if digits >= 0 else whole * scale)


def _round_int(x: int, digits: int) -> int:
    if digits >= 0:
        return x
    if digits < -19:
        return 0
    unit = int_power(10, -digits)
    count, rest = x // unit, x % unit
    return exact_product(count + int(rest > unit - rest or (rest == unit - rest and count % 2 == 1)), unit)


@implements("builtins.round")
def round_(number: Like, ndigits: int | None = None) -> Like:
    if isinstance(number, (np.ndarray, complex)):
        raise TypeError(f"type {type(number).__name__} doesn't define __round__ method")
    is_float = isinstance(number, (float, np.floating))
    if ndigits is None:
        return int(np.rint(number) if is_float else number)
    if not _is_python(number):
        return np.round(number, ndigits)
    return _round_float(number, ndigits) if is_float else _round_int(int(number), ndigits)


@implements("builtins.int.bit_length")
def bit_length(x: int) -> int:
    return 64 - int(primitive("leading_zeros", np.abs(np.int64(x)).astype(np.uint64)))


@implements("builtins.int.bit_count")
def bit_count(x: int) -> int:
    return int(np.bitwise_count(x))


@implements("builtins.float.is_integer", "builtins.int.is_integer")
def is_integer(x: float) -> bool:
    return bool(np.isfinite(x) & (np.floor(x) == x))


@implements("builtins.complex.conjugate", "builtins.float.conjugate", "builtins.int.conjugate")
def conjugate(x: complex) -> complex:
    return complex(x.real, -x.imag) if isinstance(x, complex) else x.real
