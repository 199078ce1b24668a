"""`str.format` and `%`, whose templates are read at build time."""

import _string  # type: ignore[import-not-found]
import re
import string
from typing import Any

import msc
from msc.compiler.frontend.buffers import concatenate
from msc.compiler.library.python.formatting import FIRST_HOLE, with_holes
from msc.compiler.library.python.marks import replaces

_CONVERSIONS: dict[str, Any] = {"s": str, "r": repr, "a": ascii, "d": int, "f": float}
_PERCENT = re.compile(r"%(?:\((\w+)\))?([-+ #0]*)(\d*)(\.\d+)?(.)", re.DOTALL)

# An argument's position or name, and the way from it to a value: (True, attribute) and (False, subscript).
Field = tuple[int | str, tuple[tuple[bool, int | str], ...]]
# Literal text, then the field that follows it, its spec, its conversion, and the fields that its spec has holes for.
Piece = tuple[str, Field | None, str, str | None, tuple[Field, ...]]


@msc.constexpr
def format_template(text: str) -> tuple[Piece, ...]:
    automatic = iter(range(len(text)))

    def field(name: str) -> Field:
        first, steps = _string.formatter_field_name_split(name)
        return next(automatic) if first == "" else first, tuple(steps)

    pieces = []
    for literal, name, nested, conversion in string.Formatter().parse(text):
        own, spec, holes = None if name is None else field(name), "", list[Field]()
        for fixed, inner, _, _ in string.Formatter().parse(nested or ""):
            spec += fixed
            if inner is not None:
                spec += str(FIRST_HOLE + len(holes))
                holes.append(field(inner))
        pieces.append((literal, own, spec, conversion, tuple(holes)))
    return tuple(pieces)


def _value(field: Any, args: Any, kwargs: Any) -> Any:
    key, steps = field
    value = args[key] if isinstance(key, int) else kwargs[key]
    for is_attribute, step in steps:
        value = getattr(value, step) if is_attribute else value[step]
    return value


def _fill(pieces: Any, args: Any, kwargs: Any) -> Any:
    if not pieces:
        return ("",)
    literal, field, spec, conversion, holes = pieces[0]
    if field is None:
        return (literal, *_fill(pieces[1:], args, kwargs))
    value = _value(field, args, kwargs)
    value = value if conversion is None else _CONVERSIONS[conversion](value)
    text = with_holes(value, spec, *[_value(hole, args, kwargs) for hole in holes])
    return (literal, text, *_fill(pieces[1:], args, kwargs))


@replaces(str.format)
def fill_template(text: str, /, *args: Any, **kwargs: Any) -> Any:
    return concatenate(*_fill(format_template(text), args, kwargs))


@replaces(str.format_map)
def fill_from_table(text: str, table: Any, /) -> Any:
    return concatenate(*_fill(format_template(text), (), table))


@msc.constexpr
def percent_template(text: str) -> tuple[Piece, ...]:
    """A `%` template in the form of `format_template`."""
    pieces: list[Piece] = []
    start = used = 0
    for found in _PERCENT.finditer(text):
        name, flags, width, precision, kind = found.groups("")
        literal, start = text[start : found.start()], found.end()
        if kind == "%":
            pieces.append((literal + "%", None, "", None, ()))
            continue
        if kind not in "srdixXoeEfFgG" or (precision and kind in "dixXo"):
            raise NotImplementedError(f"the conversion {found[0]!r} is not supported: use an f-string")
        if kind in "sr":
            spec, conversion = f"{'<' if '-' in flags else '>'}{width}{precision}", kind
        else:
            sign = "+" if "+" in flags else " " * (" " in flags)
            align, zeros = ("<", "") if "-" in flags else ("", "0" * ("0" in flags))
            spec = f"{align}{sign}{'#' * ('#' in flags)}{zeros}{width}{precision}{kind.replace('i', 'd')}"
            conversion = "d" if kind in "dixXo" else "f"
        pieces.append((literal, (name or used, ()), spec, conversion, ()))
        used += 1
    return (*pieces, (text[start:], None, "", None, ()))


@replaces(str.__mod__)
def interpolate(text: str, values: Any) -> Any:
    pieces, args = percent_template(text), values if isinstance(values, tuple) else (values,)
    keys = [piece[1][0] for piece in pieces if piece[1] is not None]
    if keys and all(isinstance(key, str) for key in keys):
        return concatenate(*_fill(pieces, (), values))
    if len(args) != len(keys):
        raise TypeError("the number of arguments doesn't match the format string")
    return concatenate(*_fill(pieces, args, {}))
