"""`str`, `repr` and `format`. Format specs are read at build time."""

import collections
import enum
import math
import re
import sys
import types
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import msc
from msc.compiler.frontend.buffers import code, concatenate, extern
from msc.compiler.frontend.reflection import each_option, is_known, require_own_type
from msc.compiler.library.python.characters import has
from msc.compiler.library.python.conversions import digits, with_prefix
from msc.compiler.library.python.encoding import decode
from msc.compiler.library.python.marks import outlined, replaces

_SPEC = re.compile(r"(?:(.)?([<>=^]))?([-+ ])?(#)?(0)?(\d+)?([,_])?(?:\.(\d+))?([a-zA-Z%])?", re.DOTALL)
_PAIRS_AS_DICT = sys.version_info >= (3, 12)
FIRST_HOLE = 987_654_000
"""In a spec, a width or precision from here on stands for a number that is known only at run time."""


@dataclass(frozen=True)
class Spec:
    fill: str
    align: str
    sign: str
    prefixed: bool
    zeros: bool
    width: int
    grouping: str
    precision: int | None
    kind: str


@msc.constexpr
def format_spec(text: str) -> Spec:
    if (found := _SPEC.fullmatch(text)) is None:
        raise NotImplementedError(f"the format spec {text!r} is not supported")
    fill, align, sign, prefixed, zeros, width, grouping, precision, kind = found.groups("")
    if zeros and grouping:
        raise NotImplementedError("a format spec can't both pad with zeros and group digits")
    fill, sign, places = fill or zeros or " ", sign.replace("-", ""), int(precision) if precision else None
    return Spec(fill, align, sign, bool(prefixed), bool(zeros), int(width or 0), grouping, places, kind)


@msc.constexpr
def _has_method(cls: type, name: str) -> bool:
    """Whether the model wrote the method, or msc has one for a class that the model wrote."""
    method = getattr(cls, name)
    own = isinstance(method, types.FunctionType) and not issubclass(cls, collections.Counter | collections.OrderedDict)
    return method.__module__ != "enum" if own else issubclass(cls, BaseException) and name != "__format__"


@msc.constexpr
def _constant_text(function: Any, *args: Any) -> Any:
    return function(*args)


def float_text(number: Any, kind: str, precision: int) -> Any:
    return decode(extern("format_float", float(number), ord(kind), precision))


def _number_text(value: Any) -> Any:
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


def to_str(value: Any) -> Any:
    if _has_method(type(value), "__str__"):
        return value.__str__()
    if isinstance(value, enum.Enum) and not _has_method(type(value), "__repr__"):
        return _constant_text(str, value)
    if isinstance(value, str):
        return value
    if isinstance(value, np.ndarray):
        return np.array_str(value)
    return _number_text(value) if isinstance(value, int | float | complex | np.generic) else repr(value)


def _escaped(text: Any, at: int, quote: str) -> Any:
    point = code(text, at)
    if point == ord(quote) or point == 92:
        return "\\" + chr(point)
    if point in (9, 10, 13):
        return "\\t" if point == 9 else "\\n" if point == 10 else "\\r"
    if 32 <= point < 127 or (isinstance(text, str) and has("isprintable", text, at)):
        return chr(point)
    return _by_number(point)


def _by_number(point: int) -> Any:
    mark, width = ("\\x", 2) if point < 256 else ("\\u", 4) if point < 65536 else ("\\U", 8)
    return concatenate(mark, "0" * (width - len(digits(point, 16))), digits(point, 16))


@outlined
def _quoted(text: Any) -> Any:
    singles = any(code(text, at) == 39 for at in range(len(text)))
    quote = '"' if singles and not any(code(text, at) == 34 for at in range(len(text))) else "'"
    body = "".join([_escaped(text, at, quote) for at in range(len(text))])
    return concatenate("" if isinstance(text, str) else "b", quote, body, quote)


def _listed(items: Any) -> str:
    return ", ".join([repr(item) for item in items])


def _container_text(value: Any) -> Any:
    cls = type(value)
    if cls is list:
        return f"[{_listed(value)}]"
    if cls is tuple:
        return f"({_listed(value)}{',' if len(value) == 1 else ''})"
    if cls is set:
        return f"{{{_listed(value)}}}" if value else "set()"
    if cls is frozenset:
        return f"frozenset({{{_listed(value)}}})" if value else "frozenset()"
    if cls is collections.defaultdict and isinstance(value.default_factory, type | None):
        return f"defaultdict({value.default_factory!r}, {dict(value)!r})"
    if cls is collections.OrderedDict:
        return f"OrderedDict({(dict(value) if _PAIRS_AS_DICT else list(value.items())) if value else ''})"
    if cls is dict or cls is collections.Counter:
        body = ", ".join([f"{k!r}: {v!r}" for k, v in (value.items() if cls is dict else value.most_common())])
        return f"{{{body}}}" if cls is dict else f"Counter({{{body}}})" if value else "Counter()"
    if cls is collections.deque:
        return f"deque([{_listed(value)}]{'' if value.maxlen is None else f', maxlen={value.maxlen}'})"
    if cls is range:
        return f"range({value.start}, {value.stop}{'' if value.step == 1 else f', {value.step}'})"
    if cls is np.ndarray:
        return np.array_repr(value)
    raise NotImplementedError(f"a `{cls.__name__}` can't be turned into text: give its class a `__repr__`")


def _represent(value: Any) -> Any:
    if isinstance(value, BaseException) or _has_method(type(value), "__repr__"):
        return value.__repr__()
    if isinstance(value, enum.Enum | type) or is_known((value,)):
        return _constant_text(repr, value)
    if isinstance(value, str | bytes):
        return _quoted(value)
    if isinstance(value, np.generic):
        return f"np.{value}_" if isinstance(value, np.bool_) else f"np.{type(value).__name__}({str(value).strip('()')})"
    return _number_text(value) if isinstance(value, int | float | complex) else _container_text(value)


@replaces(repr)
def represent(value: Any, /) -> Any:
    return each_option(_represent, value)


@replaces(ascii)
def represent_in_ascii(value: Any, /) -> Any:
    text = repr(value)
    return "".join([text[at] if code(text, at) < 128 else _by_number(code(text, at)) for at in range(len(text))])


def _padded(head: str, body: str, spec: Spec, align: str) -> Any:
    if spec.width == 0:
        return concatenate(head, body)
    spare, align = max(spec.width - len(head) - len(body), 0), spec.align or align
    before = spare if align in ">=" else spare // 2 if align == "^" else 0
    parts = (head, spec.fill * before) if align == "=" else (spec.fill * before, head)
    return concatenate(*parts, body, spec.fill * (spare - before))


def _grouped(body: str, separator: str, size: int) -> Any:
    """Separates the digits that `body` starts with."""
    if not separator:
        return body
    count = len(body) if size == 4 else len(body) - len(body.lstrip("0123456789"))
    for at in range(count - size, 0, -size):
        body = concatenate(body[:at], separator, body[at:])
    return body


def _format_int(value: int, spec: Spec) -> Any:
    base = {"": 10, "d": 10, "b": 2, "o": 8, "x": 16, "X": 16}[spec.kind]
    body = _grouped(digits(value, base), spec.grouping, 3 if base == 10 else 4)
    head = concatenate("-" if value < 0 else spec.sign, "0" + spec.kind if spec.prefixed and base != 10 else "")
    return _padded(head, body.encode().upper().decode() if spec.kind == "X" else body, spec, "=" if spec.zeros else ">")


def _significant(value: float, count: int) -> Any:
    """As `g`, except that a whole number ends in `.0`, and takes an exponent where that digit would be one too many."""
    text = float_text(value, "g", count)
    if not text.isdigit():
        return text
    if len(text) < count:
        return text + ".0"
    mantissa, _, exponent = float_text(value, "e", count - 1).partition("e")
    return f"{mantissa.rstrip('0').rstrip('.') or '0'}e{exponent}"


def _format_float(value: float, spec: Spec) -> Any:
    if spec.prefixed:
        raise NotImplementedError("`#` is not supported in the format spec of a float")
    if spec.kind == "" and spec.precision is not None:
        body = _significant(abs(value), max(spec.precision, 1))
    else:
        kind, scale = {"": "r", "%": "f"}.get(spec.kind, spec.kind.lower()), 100 if spec.kind == "%" else 1
        body = float_text(abs(value) * scale, kind, 6 if spec.precision is None else spec.precision)
    body = _grouped(body.upper() if spec.kind.isupper() else body, spec.grouping, 3) + "%" * (spec.kind == "%")
    negative = math.copysign(1.0, value) < 0 and value == value
    return _padded("-" if negative else spec.sign, body, spec, "=" if spec.zeros else ">")


def _filled(number: Any, holes: Any) -> Any:
    if number is None or number < FIRST_HOLE:
        return number
    if isinstance(holes[number - FIRST_HOLE], str):
        raise NotImplementedError("a field inside a format spec must be a width or a precision")
    if holes[number - FIRST_HOLE] < 0:
        raise RuntimeError("msc can't format with a negative width or precision")
    return int(holes[number - FIRST_HOLE])


def with_holes(value: Any, text: str, *numbers: Any) -> Any:
    return each_option(_format, value, text, *numbers)


def _format(value: Any, text: str, *numbers: Any) -> Any:
    if isinstance(value, BaseException) and not text:
        return str(value)
    if _has_method(type(value), "__format__"):
        if numbers:
            raise NotImplementedError("a `__format__` method needs a spec that is known at build time")
        return value.__format__(text)
    if isinstance(value, enum.Enum) and not _has_method(type(value), "__str__"):
        return _constant_text(format, value, text, *numbers)
    spec = format_spec(text)
    if numbers:
        spec = replace(spec, width=_filled(spec.width, numbers), precision=_filled(spec.precision, numbers))
    if not text:
        return str(value.item() if isinstance(value, np.float32 | np.float16 | np.complex64) else value)
    if isinstance(value, str) and spec.kind in ("", "s"):
        return _padded("", value[: spec.precision], spec, "<")
    if isinstance(value, int | np.integer) and spec.kind == "c" and not spec.sign:
        return _padded("", chr(value), spec, ">")
    if isinstance(value, int | np.integer | np.bool_) and spec.kind in ("", "d", "b", "o", "x", "X"):
        return _format_int(int(value), spec)
    if isinstance(value, int | float | np.integer | np.floating) and spec.kind in ("", *"eEfFgG%"):
        if spec.kind == "":
            require_own_type(value)
        return _format_float(float(value), spec)
    raise TypeError(f"the format spec {text!r} can't be used with a {type(value).__name__}")


@replaces(format)
def formatted(value: Any, text: str = "", /) -> Any:
    return each_option(_format, value, text)
