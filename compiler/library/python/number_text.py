"""Numbers as text, plain or by a format spec."""

import math
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from msc.compiler.frontend.buffers import concatenate, extern
from msc.compiler.frontend.reflection import is_known, require_own_type
from msc.compiler.library.python.conversions import digits, with_prefix
from msc.compiler.library.python.encoding import decode, encode
from msc.compiler.library.python.marks import outlined
from msc.compiler.library.python.specs import NO_PRECISION, Spec

_FLOAT_KINDS = ("", *"eEfFgGn%")


def float_text(number: Any, kind: str, precision: int) -> Any:
    return decode(extern("format_float", float(number), ord(kind), precision))


def number_text(value: Any) -> Any:
    require_own_type(value)
    if isinstance(value, bool | np.bool_):
        return "True" if value else "False"
    if isinstance(value, np.uint64) and value >= 2**63:
        return concatenate(digits(int(value // 10), 10), digits(int(value % 10), 10))
    if isinstance(value, int | np.integer):
        return with_prefix(value, 10, "")
    if isinstance(value, float):
        return float_text(value, "r", 0)
    if isinstance(value, np.float32):
        return decode(extern("format_float32", value))
    if not isinstance(value, complex | np.complex64):
        raise NotImplementedError(f"a {type(value).__name__} can't be formatted: convert it with float() or complex()")
    real, imag = str(value.real).removesuffix(".0"), str(value.imag).removesuffix(".0")
    return f"{imag}j" if real == "0" else f"({real}{'' if imag.startswith('-') else '+'}{imag}j)"


@outlined
def _padded(head: str, body: str, fill: str, align: int, width: int) -> Any:
    spare = max(width - len(head) - len(body), 0)
    before = fill * (0 if align == ord("<") else spare // 2 if align == ord("^") else spare)
    first, second = (head, before) if align == ord("=") else (before, head)
    return concatenate(first, second, body, fill * (spare - len(before)))


def padded(head: str, body: str, spec: Spec, default_align: str) -> Any:
    if spec.width == 0:
        return concatenate(head, body)
    return _padded(head, body, spec.fill, ord(spec.align or default_align), spec.width)


def character(point: Any, limit: int = 0x110000) -> str:
    if not 0 <= point < limit:
        raise OverflowError(f"%c arg not in range({limit})")
    return chr(int(point))


def unknown_kind(spec: Spec, value: Any) -> NoReturn:
    require_own_type(value)
    raise ValueError(f"Unknown format code '{spec.kind}' for object of type '{type(value).__name__}'")


@outlined
def _grouped(body: str, separator: str, group: int, width: int) -> Any:
    """Separates the digits that `body` starts with, and the zeros that pad it to `width`."""
    count = len(body) if group == 4 else len(body) - len(body.lstrip("0123456789"))
    room = width - len(body) + count
    zeros = max(room - (room - 1) // (group + 1) - count, 0) if count else 0
    body = "0" * zeros + body
    for at in range(count + zeros - group, 0, -group):
        body = concatenate(body[:at], separator, body[at:])
    return body


def _laid_out(head: str, body: str, spec: Spec, group: int) -> Any:
    align = spec.align or ("=" if spec.zeros else ">")
    if spec.grouping:
        body = _grouped(body, spec.grouping, group, spec.width - len(head) if align == "=" and spec.fill == "0" else 0)
    return padded(head, body, spec, align)


def _sign(negative: Any, spec: Spec) -> str:
    return "-" if negative else "" if spec.sign == "-" else spec.sign


def int_by_spec(value: int, spec: Spec) -> Any:
    """A precision, which only `%` allows, is the least number of digits."""
    base = 2 if spec.kind == "b" else 8 if spec.kind == "o" else 16 if spec.kind in ("x", "X") else 10
    body = digits(value, base) if spec.precision == NO_PRECISION else digits(value, base).rjust(spec.precision, "0")
    head = concatenate(_sign(value < 0, spec), "0" + spec.kind if spec.alternate and base != 10 else "")
    return _laid_out(head, decode(encode(body).upper()) if spec.kind == "X" else body, spec, 3 if base == 10 else 4)


@outlined
def _significant(size: float, count: int, alternate: bool, spare: int) -> Any:
    """As `g`, with an exponent once the whole part leaves fewer than `spare` of the `count` digits."""
    scientific = float_text(size, "e", count - 1)
    mantissa, mark, exponent = scientific.partition("e")
    if not mark:
        return scientific
    power = int(exponent)
    if -4 <= power < count - spare:
        mantissa, mark, exponent = float_text(size, "f", count - 1 - power), "", ""
    if not alternate and "." in mantissa:
        mantissa = mantissa.rstrip("0").rstrip(".")
    return concatenate(mantissa, ".0" if spare and not mark and "." not in mantissa else "", mark, exponent)


def _magnitude(size: float, spec: Spec) -> Any:
    precision = 6 if spec.precision == NO_PRECISION else spec.precision
    if spec.kind == "" and spec.precision == NO_PRECISION:
        body = float_text(size, "r", 0)
    elif spec.kind == "" or (spec.alternate and spec.kind in "gGn"):
        body = _significant(size, max(precision, 1), spec.alternate, int(spec.kind == ""))
    else:
        kind = "e" if spec.kind in "eE" else "g" if spec.kind in "gGn" else "f"
        body = float_text(size * 100 if spec.kind == "%" else size, kind, precision)
    if spec.alternate and "." not in body and "n" not in body:
        body = body.replace("e", ".e") if "e" in body else body + "."
    return (decode(encode(body).upper()) if spec.kind in ("E", "F", "G") else body) + "%" * (spec.kind == "%")


def _is_negative(value: float) -> bool:
    return math.copysign(1.0, value) < 0 and value == value


def float_by_spec(value: float, spec: Spec) -> Any:
    return _float(value, spec) if is_known(spec.kind) else _float_by_any_spec(value, spec)


@outlined
def _float_by_any_spec(value: float, spec: Spec) -> Any:
    return _float(value, spec)


def _float(value: float, spec: Spec) -> Any:
    body = _magnitude(abs(value), spec)
    shows_as_zero = spec.unsigned_zero and not body.partition("e")[0].partition("E")[0].strip("0.%")
    return _laid_out(_sign(_is_negative(value) and not shows_as_zero, spec), body, spec, 3)


def _without_fraction(text: str, keeps_point: bool) -> str:
    return text[: len(text) - 2 + keeps_point] if text.endswith(".0") else text


def _complex_by_spec(value: complex, spec: Spec) -> Any:
    if spec.fill == "0" or spec.align == "=":
        raise ValueError("Zero padding and '=' alignment are not allowed in complex format specifier")
    part = replace(spec, width=0, kind=spec.kind or ("" if spec.precision == NO_PRECISION else "g"))
    real, imag = float_by_spec(value.real, part), float_by_spec(value.imag, replace(part, sign="+"))
    if spec.kind:
        return padded("", f"{real}{imag}j", spec, ">")
    if part.kind == "":
        real, imag = [_without_fraction(text, spec.alternate) for text in (real, imag)]
    if value.real == 0 and not _is_negative(value.real):
        return padded("", f"{imag.replace('+', _sign(False, spec), imag.startswith('+'))}j", spec, ">")
    return padded("", f"({real}{imag}j)", spec, ">")


def number_by_spec(value: Any, spec: Spec) -> Any:
    if isinstance(value, int | np.integer | np.bool_) and spec.kind in ("", *"dboxXnc"):
        if spec.precision != NO_PRECISION:
            raise ValueError("Precision not allowed in integer format specifier")
        if spec.unsigned_zero:
            raise ValueError("Negative zero coercion (z) not allowed in integer format specifier")
        if spec.kind != "c":
            return int_by_spec(int(value), spec)
        if spec.sign or spec.alternate:
            raise ValueError("Sign and '#' not allowed with integer format specifier 'c'")
        return _laid_out("", character(value), spec, 3)
    if isinstance(value, complex | np.complexfloating):
        return _complex_by_spec(complex(value), spec) if spec.kind in _FLOAT_KINDS[:-1] else unknown_kind(spec, value)
    if spec.kind not in _FLOAT_KINDS:
        unknown_kind(spec, value)
    if spec.kind in ("", "n"):
        require_own_type(value)
    return float_by_spec(float(value), spec)
