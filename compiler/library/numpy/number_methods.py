"""The methods of `int` and `float` that give other forms of the number."""

import math

from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.python.conversions import is_little

_MANTISSA_BITS = 52
_LEAST_EXPONENT = -1022


@implements("builtins.int.to_bytes")
def to_bytes(x: int, /, length: int = 1, byteorder: str = "big", *, signed: bool = False) -> bytes:
    if length < 0:
        raise ValueError("length argument must be non-negative")
    if x < 0 and not signed:
        raise OverflowError("can't convert negative int to unsigned")
    if x >> min(max(8 * length - signed, 0), 63) != -(x < 0):
        raise OverflowError("int too big to convert")
    little = bytes([x >> min(8 * at, 63) & 255 for at in range(length)])
    return little if is_little(byteorder) else little[::-1]


@implements("builtins.int.as_integer_ratio")
def int_ratio(x: int, /) -> tuple[int, int]:
    return int(x), 1


@implements("builtins.int.numerator")
def numerator(x: int, /) -> int:
    return int(x)


@implements("builtins.int.denominator")
def denominator(x: int, /) -> int:
    return 1


@implements("builtins.float.as_integer_ratio")
def float_ratio(x: float, /) -> tuple[int, int]:
    if math.isnan(x):
        raise ValueError("cannot convert NaN to integer ratio")
    power = 1
    while x != x // 1 and not math.isinf(x):
        x, power = 2 * x, 2 * power
    return int(x), power


@implements("builtins.float.hex")
def float_hex(x: float, /) -> str:
    if not math.isfinite(x):
        return str(float(x))
    sign = "-" if math.copysign(1.0, x) < 0 else ""
    if x == 0:
        return f"{sign}0x0.0p+0"
    exponent = max(math.frexp(x)[1] - 1, _LEAST_EXPONENT)
    whole, fraction = divmod(int(math.ldexp(abs(x), _MANTISSA_BITS - exponent)), 2**_MANTISSA_BITS)
    return f"{sign}0x{whole}.{fraction:013x}p{exponent:+d}"
