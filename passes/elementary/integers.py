"""Functions of integers. They wrap as NumPy's do, and give 0 for a zero divisor."""

from msc.compiler.ir.types import U8, DType
from msc.passes.elementary.number import Number, repeat, where


def _shift_for(divisor: Number) -> int | None:
    """k, if the divisor is known to be 2**k."""
    known = 0 if divisor.constant is None else int(divisor.constant)
    return known.bit_length() - 1 if known > 0 and known.bit_count() == 1 else None


def _unsigned_size(x: Number) -> Number:
    return (abs(x) if x.dtype.kind == "i" else x).bits


def fmod(x: Number, y: Number) -> Number:
    return x.apply("truncated_remainder", y)


def _overshoots(x: Number, y: Number) -> Number:
    return (fmod(x, y) != 0) & (x ^ y < 0)


def floor_divide(x: Number, y: Number) -> Number:
    if (shift := _shift_for(y)) is not None:
        return x >> shift
    quotient = x.apply("quotient", y)
    return quotient if x.dtype.kind == "u" else where(_overshoots(x, y), quotient - 1, quotient)


def remainder(x: Number, y: Number) -> Number:
    if _shift_for(y) is not None:
        return x & y - 1
    rest = fmod(x, y)
    return rest if x.dtype.kind == "u" else where(_overshoots(x, y), rest + y, rest)


def reciprocal(x: Number) -> Number:
    return where(_unsigned_size(x) == 1, x, 0)


def sign(x: Number) -> Number:
    return (x > 0).cast(x.dtype) - (x < 0).cast(x.dtype)


def power(x: Number, y: Number) -> Number:
    """By squaring. A negative exponent, which the front end refuses, counts as 0."""
    if y.constant is not None:
        result = x.like(1)
        for digit in f"{max(int(y.constant), 0):b}":
            result = result * result * x if digit == "1" else result * result
        return result

    def step(result: Number, base: Number, left: Number) -> list[Number]:
        return [left > 1, where(left & 1 != 0, result * base, result), base * base, left >> 1]

    return repeat([x.like(1), x, where(y < 0, 0, y)], step)[0]


def gcd(x: Number, y: Number) -> Number:
    def step(a: Number, b: Number) -> list[Number]:
        rest = fmod(a, b)
        return [rest != 0, where(b == 0, a, b), rest]

    return repeat([_unsigned_size(x), _unsigned_size(y)], step)[0].view(x.dtype)


def lcm(x: Number, y: Number) -> Number:
    return (_unsigned_size(x).apply("quotient", gcd(x, y).bits) * _unsigned_size(y)).view(x.dtype)


def bitwise_count(x: Number) -> Number:
    """Of the absolute value. Counts in pairs of bits, then in nibbles, then in bytes."""
    bits, ones = _unsigned_size(x), (1 << x.dtype.bits) // 255
    bits = bits - (bits >> 1 & 0x55 * ones)
    bits = (bits & 0x33 * ones) + (bits >> 2 & 0x33 * ones)
    bits = (bits + (bits >> 4)) & 0x0F * ones
    for shift in (8, 16, 32):
        if shift < x.dtype.bits:
            bits = bits + (bits >> shift)
    return bits.cast(U8)


def never(x: Number) -> Number:
    return x.literal(False, DType.BOOL)


def always(x: Number) -> Number:
    return x.literal(True, DType.BOOL)
