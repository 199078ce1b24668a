"""Numbers to digits and back."""

import math
import operator
from collections.abc import Callable
from typing import Any

from msc.compiler.frontend.buffers import blank, code, concatenate, extern, set_code, substring
from msc.compiler.library.python.characters import with_ascii_digits
from msc.compiler.library.python.encoding import encode
from msc.compiler.library.python.marks import outlined, replaces


@outlined
def digits(number: int, base: int) -> Any:
    """The magnitude of `number`. It counts downwards, as the most negative int has no positive twin."""
    result, at, rest = blank(str, 64), 64, -number if number > 0 else number
    while rest != 0 or at == 64:
        digit = rest % base
        rest, digit = rest // base + (digit > 0), base - digit if digit > 0 else 0
        at -= 1
        set_code(result, at, digit + (48 if digit < 10 else 87))
    return substring(result, at, 64)


def with_prefix(number: Any, base: int, prefix: str) -> Any:
    value = operator.index(number)
    return concatenate("-" if value < 0 else "", prefix, digits(value, base))


@replaces(bin)
def binary(number: Any, /) -> Any:
    return with_prefix(number, 2, "0b")


@replaces(oct)
def octal(number: Any, /) -> Any:
    return with_prefix(number, 8, "0o")


@replaces(hex)
def hexadecimal(number: Any, /) -> Any:
    return with_prefix(number, 16, "0x")


def _digit(point: int) -> int:
    lower = point | 32
    return point - 48 if 48 <= point <= 57 else lower - 87 if 97 <= lower <= 122 else 99


def _sign_and_rest(text: Any) -> tuple[bool, str]:
    body = with_ascii_digits(text.strip()) if isinstance(text, str) else text.strip().decode("latin-1")
    return body.startswith("-"), body[1:] if body.startswith(("+", "-")) else body


def _is_separator(body: str, at: int, base: int) -> bool:
    inside = code(body, at) == 95 and 0 < at < len(body) - 1
    return inside and _digit(code(body, at - 1)) < base and _digit(code(body, at + 1)) < base


def _base_of_literal(body: str) -> int:
    """Base 1 has only the digit zero, which is all that may follow a leading zero."""
    if len(body) < 2 or body[0] != "0":
        return 10
    return 16 if body[1] in "xX" else 8 if body[1] in "oO" else 2 if body[1] in "bB" else 1


def parse_int(text: Any, base: int = 10) -> int:
    if base != 0 and not 2 <= base <= 36:
        raise ValueError("int() base must be >= 2 and <= 36")
    return _int_in_base(text, base)


@outlined
def _int_in_base(text: Any, base: int) -> int:
    negative, body = _sign_and_rest(text)
    stated, base = base, base or _base_of_literal(body)
    prefix = ("0x", "0X") if base == 16 else ("0o", "0O") if base == 8 else ("0b", "0B")
    if base in (2, 8, 16) and body.startswith(prefix):
        body = body[2:].removeprefix("_")
    value, valid = 0, len(body) > 0
    for at in range(len(body)):
        if (digit := _digit(code(body, at))) < base:
            value = value * base - digit
        elif not _is_separator(body, at, base):
            valid = False
            break
    if not valid:
        raise ValueError(f"invalid literal for int() with base {stated}: {text!r}")
    return value if negative else -value


_HUGE_POWER = 10**15  # Beyond the length of any text, so that it overflows or underflows whatever the digits.


@outlined
def parse_float(text: str) -> Any:
    negative, body = _sign_and_rest(text)
    sign = -1.0 if negative else 1.0
    if body[:1] in "iInN" and body.lower() in ("inf", "infinity", "nan"):
        return sign * (math.nan if body[:1] in "nN" else math.inf)
    mantissa, _, exponent = body.replace("E", "e").partition("e")
    whole, _, fraction = mantissa.partition(".")
    parts = (whole, fraction, exponent[1:] if exponent.startswith(("+", "-")) else exponent)
    valid = len(whole) + len(fraction) > 0 and (len(parts[2]) > 0 or len(mantissa) == len(body))
    for part in parts:
        valid = valid and all(_digit(code(part, at)) < 10 or _is_separator(part, at, 10) for at in range(len(part)))
    if not valid:
        raise ValueError(f"could not convert string to float: {text!r}")
    power = 0
    for at in range(len(parts[2])):
        if code(parts[2], at) != 95:
            power = min(power * 10 + _digit(code(parts[2], at)), _HUGE_POWER)
    fraction = fraction.replace("_", "")
    power = (-power if exponent.startswith("-") else power) - len(fraction)
    # Without a point, the runtime's reading doesn't depend on the locale.
    plain = concatenate(whole.replace("_", ""), fraction, "e", with_prefix(power, 10, ""))
    return sign * extern("parse_float", encode(plain))


def is_little(byteorder: str) -> bool:
    if byteorder not in ("little", "big"):
        raise ValueError("byteorder must be either 'little' or 'big'")
    return byteorder == "little"


@replaces(vars(int)["from_bytes"])
def int_from_bytes(_: Any, bytes: Any, byteorder: str = "big", *, signed: bool = False) -> int:
    octets = list(bytes)[:: -1 if is_little(byteorder) else 1]
    value = -1 if signed and octets and octets[0] >= 128 else 0
    for octet in octets:
        value = 256 * value + operator.index(octet)
    return value


def parse_complex(text: str) -> complex:
    body = text.strip()
    body = body[1:-1].strip() if body.startswith("(") and body.endswith(")") else body
    real, imag = body, "0"
    if body.endswith(("j", "J")):
        cut = max([at for at in range(1, len(body)) if body[at] in "+-" and body[at - 1] not in "eE"], default=0)
        real, imag = body[:cut] or "0", body[cut:-1] + "1" * (body[cut:-1] in ("", "+", "-"))
    if len(body.split()) == 1:
        try:
            return complex(parse_float(real), parse_float(imag))
        except ValueError:
            pass
    raise ValueError("complex() arg is a malformed string")


PARSERS: dict[Any, Callable[..., Any]] = {int: parse_int, float: parse_float, complex: parse_complex}
