"""`str`, `repr` and `format`."""

import collections
import enum
import sys
import types
from dataclasses import replace
from typing import Any

import numpy as np

import msc
from msc.compiler.frontend.buffers import code, concatenate
from msc.compiler.frontend.reflection import each_option, is_known, require_own_type
from msc.compiler.library.python.characters import has
from msc.compiler.library.python.conversions import digits
from msc.compiler.library.python.marks import Unsupported, outlined, replaces
from msc.compiler.library.python.number_text import number_by_spec, number_text, padded, unknown_kind
from msc.compiler.library.python.specs import FIRST_HOLE, NO_PRECISION, Spec, read_spec

_PAIRS_AS_DICT = sys.version_info >= (3, 12)


@msc.constexpr
def _has_method(cls: type, name: str) -> bool:
    """Whether the model wrote the method, or msc has one for a class that the model wrote."""
    method = getattr(cls, name)
    own = isinstance(method, types.FunctionType) and not issubclass(cls, collections.Counter | collections.OrderedDict)
    return method.__module__ != "enum" if own else issubclass(cls, BaseException) and name != "__format__"


@msc.constexpr
def _constant_text(function: Any, *args: Any) -> Any:
    return function(*args)


def to_str(value: Any) -> Any:
    if _has_method(type(value), "__str__"):
        return value.__str__()
    if isinstance(value, enum.Enum) and not _has_method(type(value), "__repr__"):
        return _constant_text(str, value)
    if isinstance(value, str):
        return value
    if isinstance(value, np.ndarray):
        return np.array_str(value)
    return number_text(value) if isinstance(value, int | float | complex | np.generic) else repr(value)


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
    if cls is slice:
        return f"slice({value.start!r}, {value.stop!r}, {value.step!r})"
    if cls is bytearray:
        return f"bytearray({bytes(value)!r})"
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
    return number_text(value) if isinstance(value, int | float | complex) else _container_text(value)


@replaces(repr)
def represent(value: Any, /) -> Any:
    return each_option(_represent, value)


@replaces(ascii)
def represent_in_ascii(value: Any, /) -> Any:
    text = repr(value)
    return "".join([text[at] if code(text, at) < 128 else _by_number(code(text, at)) for at in range(len(text))])


def _spec_of(parts: Any) -> tuple[Any, ...]:
    """The text of a spec, and the ints that it has holes for. That keeps the rest of it constant."""
    if not parts:
        return ("",)
    text, *numbers = _spec_of(parts[:-1])
    if (type(parts[-1]) is int or isinstance(parts[-1], np.integer)) and not is_known(parts[-1]):
        return (text + str(FIRST_HOLE + len(numbers)), *numbers, parts[-1])
    return (text + str(parts[-1]), *numbers)


def _filled(number: int, holes: Any) -> Any:
    if number < FIRST_HOLE:
        return number
    if not FIRST_HOLE <= number < FIRST_HOLE + len(holes) or holes[number - FIRST_HOLE] < 0:
        raise Unsupported("msc can't format with this width or precision: it is negative, or made of several fields")
    return int(holes[number - FIRST_HOLE])


def by_parts(value: Any, *parts: Any) -> Any:
    """`format`, by a spec that is given as its literal text and the values of its fields."""
    return each_option(lambda one, *chosen: _format(one, *_spec_of(chosen)), value, *parts)


def _spelled_out(text: str, numbers: Any) -> str:
    for at, number in enumerate(numbers):
        text = text.replace(str(FIRST_HOLE + at), str(number))
    return text


def _text_by_spec(value: str, spec: Spec) -> Any:
    if spec.kind not in ("", "s"):
        unknown_kind(spec, value)
    if spec.sign or spec.alternate or spec.unsigned_zero or spec.grouping or spec.align == "=":
        raise ValueError("Sign, '#', 'z', grouping and '=' alignment are not allowed in string format specifier")
    return padded("", value if spec.precision == NO_PRECISION else value[: spec.precision], spec, "<")


def _by_spec(value: Any, spec: Spec) -> Any:
    return _text_by_spec(value, spec) if isinstance(value, str) else number_by_spec(value, spec)


@outlined
def _by_any_spec(value: Any, spec: Spec) -> Any:
    return _by_spec(value, spec)


def _format(value: Any, text: str, *numbers: Any) -> Any:
    if isinstance(value, BaseException) and not text:
        return str(value)
    if _has_method(type(value), "__format__"):
        return value.__format__(_spelled_out(text, numbers))
    if isinstance(value, enum.Enum):
        value = value.value if isinstance(value, enum.ReprEnum) else str(value)
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if not text:
        return str(value.item() if isinstance(value, np.float32 | np.float16 | np.complex64) else value)
    if not isinstance(value, str | int | float | complex | np.number | np.bool_):
        raise TypeError(f"unsupported format string passed to {type(value).__name__}.__format__")
    spec = read_spec(text)
    if numbers:
        spec = replace(spec, width=_filled(spec.width, numbers), precision=_filled(spec.precision, numbers))
    if is_known(text):
        return _by_spec(value, spec)
    require_own_type(value)
    return _by_any_spec(value, spec)


@replaces(format)
def formatted(value: Any, text: str = "", /) -> Any:
    return each_option(_format, value, text)
