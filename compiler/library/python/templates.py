"""`str.format`. A constant template is read at build time, and any other as it is filled."""

import _string  # type: ignore[import-not-found]
import string
from typing import Any

import msc
from msc.compiler.frontend.buffers import concatenate
from msc.compiler.frontend.reflection import is_known
from msc.compiler.library.python.formatting import by_parts
from msc.compiler.library.python.marks import Unsupported, replaces
from msc.compiler.library.python.specs import whole_number

# An argument's position or name, and the way from it to a value: (True, attribute) and (False, subscript).
Field = tuple[int | str, tuple[tuple[bool, int | str], ...]]
# Literal text, then the field that follows it, its conversion, and the pieces of its spec.
Piece = tuple[str, Field | None, str, tuple["Piece", ...]]
_MIXED_NUMBERING = "cannot switch between automatic field numbering and manual field specification"


@msc.constexpr
def _template(text: str) -> tuple[Piece, ...]:
    automatic, numberings = iter(range(len(text))), set()

    def field(name: str) -> Field:
        first, steps = _string.formatter_field_name_split(name)
        numberings.add(first if first == "" else type(first))
        if numberings >= {"", int}:
            raise ValueError(_MIXED_NUMBERING)
        return next(automatic) if first == "" else first, tuple(steps)

    def pieces(part: str) -> tuple[Piece, ...]:
        return tuple(
            (literal, None if name is None else field(name), conversion or "", pieces(spec or ""))
            for literal, name, spec, conversion in string.Formatter().parse(part)
        )

    return pieces(text)


def converted(value: Any, conversion: str) -> Any:
    if conversion not in ("", "s", "r", "a"):
        raise ValueError(f"Unknown conversion specifier {conversion}")
    return (
        value if not conversion else str(value) if conversion == "s" else (ascii if conversion == "a" else repr)(value)
    )


def _argument(args: Any, position: int) -> Any:
    if position >= len(args):
        raise IndexError(f"Replacement index {position} out of range for positional args tuple")
    return args[position]


def _value(field: Any, args: Any, kwargs: Any) -> Any:
    key, steps = field
    value = _argument(args, key) if isinstance(key, int) else kwargs[key]
    for is_attribute, step in steps:
        value = getattr(value, step) if is_attribute else value[step]
    return value


def _parts(pieces: Any, args: Any, kwargs: Any, in_spec: bool) -> Any:
    """Recursion keeps each piece a constant. In a spec, a plain field stays a value."""
    if not pieces:
        return ()
    literal, field, conversion, spec = pieces[0]
    if field is None:
        return (literal, *_parts(pieces[1:], args, kwargs, in_spec))
    value = converted(_value(field, args, kwargs), conversion)
    part = value if in_spec and not spec else by_parts(value, *_parts(spec, args, kwargs, True))
    return (literal, part, *_parts(pieces[1:], args, kwargs, in_spec))


class _Arguments:
    def __init__(self, args: Any, kwargs: Any) -> None:
        self.args = args
        self.kwargs = kwargs
        self.used = 0
        self.is_manual = False

    def take(self, name: str) -> Any:
        if "." in name or "[" in name:
            raise Unsupported("msc fills fields such as {point.x} and {row[0]} only in a constant template")
        position, end = whole_number(name, 0, self.used)
        if end < len(name):
            return self.kwargs[name]
        self.used, self.is_manual = self.used + (not name), self.is_manual or bool(name)
        if self.used and self.is_manual:
            raise ValueError(_MIXED_NUMBERING)
        return _argument(self.args, position)


def _field_end(text: str, start: int) -> int:
    depth = 0
    for at in range(start, len(text)):
        depth += (text[at] == "{") - (text[at] == "}")
        if depth < 0:
            raise ValueError("Single '}' encountered in format string")
        if depth == 0:
            return at
    raise ValueError("expected '}' before end of string")


def _filled_as_read(text: str, arguments: _Arguments, in_spec: bool) -> str:
    parts, at = [], 0
    while at < len(text):
        if text[at] not in "{}" or text[at + 1 : at + 2] == text[at]:
            parts.append(text[at])
            at += 1 + (text[at] in "{}")
            continue
        end = _field_end(text, at)
        head, _, spec = text[at + 1 : end].partition(":")
        name, _, conversion = head.partition("!")
        value = converted(arguments.take(name), conversion)
        if in_spec and spec:
            raise Unsupported("msc takes a spec inside a spec only in a constant template")
        parts.append(str(value) if in_spec else format(value, _filled_as_read(spec, arguments, True)))
        at = end + 1
    return "".join(parts)


def filled(text: str, args: Any, kwargs: Any) -> Any:
    if is_known(text):
        return concatenate("", *_parts(_template(text), args, kwargs, False))
    return _filled_as_read(text, _Arguments(args, kwargs), False)


@replaces(str.format)
def fill_template(text: str, /, *args: Any, **kwargs: Any) -> Any:
    return filled(text, args, kwargs)


@replaces(str.format_map)
def fill_from_table(text: str, table: Any, /) -> Any:
    return filled(text, (), table)
