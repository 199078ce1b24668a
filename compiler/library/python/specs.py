"""Reads format specs: at build time if they are constants, else at run time."""

from dataclasses import dataclass
from typing import Any

import msc
from msc.compiler.frontend.reflection import is_known
from msc.compiler.library.python.marks import outlined

FIRST_HOLE = 987_654_000
"""In a spec, a width or precision from here on stands for a number that is known only at run time."""
NO_PRECISION = -1


@dataclass(frozen=True)
class Spec:
    """`align` is empty for the type's default, which `zeros` makes `=` for a number."""

    fill: str = " "
    align: str = ""
    sign: str = ""
    unsigned_zero: bool = False
    alternate: bool = False
    zeros: bool = False
    width: int = 0
    grouping: str = ""
    precision: int = NO_PRECISION
    kind: str = ""


def one_of(text: str, at: int, choices: str) -> tuple[str, int]:
    """The character at `at` if it is among `choices`, and the position after what was read."""
    return (text[at], at + 1) if at < len(text) and text[at] in choices else ("", at)


def whole_number(text: str, at: int, default: int) -> tuple[int, int]:
    number, start = 0, at
    while at < len(text) and 48 <= ord(text[at]) <= 57:
        number, at = 10 * number + ord(text[at]) - 48, at + 1
    return default if at == start else number, at


def _parse(text: str) -> Spec:
    fill = text[0] if one_of(text, 1, "<>=^")[0] else ""
    align, at = one_of(text, len(fill), "<>=^")
    sign, at = one_of(text, at, "+- ")
    unsigned_zero, at = one_of(text, at, "z")
    alternate, at = one_of(text, at, "#")
    zeros, at = ("", at) if fill else one_of(text, at, "0")
    width, at = whole_number(text, at, 0)
    grouping, at = one_of(text, at, ",_")
    point, at = one_of(text, at, ".")
    precision, at = whole_number(text, at, NO_PRECISION) if point else (NO_PRECISION, at)
    if point and precision == NO_PRECISION:
        raise ValueError("Format specifier missing precision")
    if len(text) > at + 1:
        raise ValueError(f"Invalid format specifier '{text}'")
    if grouping and (text[at:] in ("n", "c", "s") or (grouping == "," and text[at:] in ("b", "o", "x", "X"))):
        raise ValueError(f"Cannot specify '{grouping}' with '{text[at:]}'.")
    flags = bool(unsigned_zero), bool(alternate), bool(zeros)
    return Spec(fill or zeros or " ", align, sign, *flags, width, grouping, precision, text[at:])


@msc.constexpr
def _parse_now(text: str) -> Spec:
    return _parse(text)


@outlined
def _parse_later(text: str) -> Spec:
    return _parse(text)


def read_spec(text: Any) -> Spec:
    if not isinstance(text, str):
        raise TypeError(f"format() argument 2 must be str, not {type(text).__name__}")
    return _parse_now(text) if is_known(text) else _parse_later(text)
