"""`template % values`. A constant template is read at build time."""

from dataclasses import replace
from typing import Any

import numpy as np

import msc
from msc.compiler.frontend.buffers import concatenate
from msc.compiler.frontend.reflection import each_option, is_known
from msc.compiler.library.python.marks import outlined, replaces
from msc.compiler.library.python.number_text import character, float_by_spec, int_by_spec, padded
from msc.compiler.library.python.specs import NO_PRECISION, Spec, whole_number
from msc.compiler.library.python.templates import converted

_STARRED = -2
# Literal text, then the key of the field that follows it, if it has one, and its spec.
Piece = tuple[str, str | None, Spec]


def _size(text: str, at: int) -> tuple[int, int]:
    return (_STARRED, at + 1) if text.startswith("*", at) else whole_number(text, at, 0)


def _field(text: str, at: int) -> tuple[str | None, Spec, int]:
    key = None
    if text.startswith("(", at):
        if (end := text.find(")", at)) < 0:
            raise ValueError("incomplete format key")
        key, at = text[at + 1 : end], end + 1
    flags = text[at : len(text) - len(text[at:].lstrip("-+ #0"))]
    width, at = _size(text, at + len(flags))
    precision, at = _size(text, at + 1) if text.startswith(".", at) else (NO_PRECISION, at)
    at += text.startswith(("h", "l", "L"), at)
    if at == len(text):
        raise ValueError("incomplete format")
    if text[at] not in "srabcdiuxXoeEfFgG":
        raise ValueError(f"unsupported format character '{text[at]}' ({ord(text[at]):#x}) at index {at}")
    precision = NO_PRECISION if text[at] == "c" and precision != _STARRED else precision
    zeros = "0" in flags and "-" not in flags and text[at] not in "srabc"
    align, sign = "<" * ("-" in flags), "+" if "+" in flags else " " * (" " in flags)
    return key, Spec("0" if zeros else " ", align, sign, False, "#" in flags, zeros, width, "", precision, text[at]), at


def _parse(text: str) -> tuple[tuple[Piece, ...], str]:
    """The pieces, and the literal text after the last."""
    pieces, literal, start = [], "", 0
    while (at := text.find("%", start)) >= 0:
        literal += text[start:at]
        if text.startswith("%", at + 1):
            literal, start = literal + "%", at + 2
        else:
            key, spec, last = _field(text, at + 1)
            pieces.append((literal, key, spec))
            literal, start = "", last + 1
    return tuple(pieces), literal + text[start:]


@msc.constexpr
def _parse_now(text: str) -> tuple[tuple[Piece, ...], str]:
    return _parse(text)


@outlined
def _parse_later(text: str) -> tuple[tuple[Piece, ...], str]:
    return _parse(text)


def _as_text(value: Any, kind: str, binary: bool) -> Any:
    if kind == "c" and isinstance(value, int | np.integer):
        return character(value, 256) if binary else character(value)
    if binary and kind in "sbc":
        return bytes(b"" + value).decode("latin-1")
    if kind == "b":
        raise ValueError("unsupported format character 'b' (0x62)")
    if kind == "c" and not (isinstance(value, str) and len(value) == 1):
        raise TypeError("%c requires int or char")
    return converted(value, "s" if kind == "c" else "a" if binary else kind)


def _by_spec(value: Any, spec: Spec, binary: bool) -> Any:
    if spec.kind in "srabc":
        text = _as_text(value, spec.kind, binary)
        return padded("", text if spec.precision == NO_PRECISION else text[: spec.precision], spec, ">")
    if isinstance(value, int | float | np.generic) or hasattr(value, "__float__"):
        if spec.kind in "xXo" and isinstance(value, float | np.floating):
            raise TypeError(f"%{spec.kind} format: an integer is required, not {type(value).__name__}")
        if spec.kind in "diuxXo":
            return int_by_spec(int(value), spec)
        return float_by_spec(float(value), spec)
    raise TypeError(f"%{spec.kind} format: a real number is required, not {type(value).__name__}")


def _take(values: Any, used: int) -> tuple[Any, int]:
    args = values if isinstance(values, tuple) else (values,)
    if used >= len(args):
        raise TypeError("not enough arguments for format string")
    return args[used], used + 1


def _text_of(piece: Any, values: Any, used: int, binary: bool) -> tuple[str, int]:
    literal, key, spec = piece
    if spec.width == _STARRED:
        width, used = _take(values, used)
        if not isinstance(width, int):
            raise TypeError("* wants int")
        spec = replace(spec, width=-width, fill=" ", align="<") if width < 0 else replace(spec, width=width)
    if spec.precision == _STARRED:
        precision, used = _take(values, used)
        if not isinstance(precision, int):
            raise TypeError("* wants int")
        spec = replace(spec, precision=max(precision, 0))
    if key is None:
        value, used = _take(values, used)
    elif isinstance(values, dict):
        value = values[key.encode("latin-1") if binary else key]
    else:
        raise TypeError("format requires a mapping")
    return literal + each_option(_by_spec, value, spec, binary), used


def _texts(pieces: Any, values: Any, used: int, binary: bool) -> tuple[Any, int]:
    """Recursion keeps each piece a constant."""
    if not pieces:
        return (), used
    first, used = _text_of(pieces[0], values, used, binary)
    rest, used = _texts(pieces[1:], values, used, binary)
    return (first, *rest), used


def _interpolated(text: str, values: Any, binary: bool) -> Any:
    if is_known(text):
        pieces, tail = _parse_now(text)
        texts, used = _texts(pieces, values, 0, binary)
        result = concatenate(*texts, tail)
    else:
        pieces, tail = _parse_later(text)
        result, used = "", 0
        for piece in pieces:
            part, used = _text_of(piece, values, used, binary)
            result += part
        result += tail
    if used < (len(values) if isinstance(values, tuple) else not isinstance(values, dict | list)):
        raise TypeError("not all arguments converted during string formatting")
    return result


@replaces(str.__mod__)
def interpolate(text: str, values: Any) -> Any:
    return each_option(_interpolated, text, values, False)


@replaces(bytes.__mod__)
def interpolate_bytes(text: bytes, values: Any) -> Any:
    return each_option(_interpolated, text.decode("latin-1"), values, True).encode("latin-1")
