"""Raising, and what a handler can learn of the exception that it has caught."""

from __future__ import annotations

import ast
import builtins
import itertools
import os
import types
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NoReturn

from msc.compiler.builder import zero
from msc.compiler.frontend import buffers, classes, expressions, operators
from msc.compiler.frontend.signals import Unreachable
from msc.compiler.frontend.unions import dispatch, split
from msc.compiler.frontend.values import Abstract, Heap, Known, Scalar, Site, Struct, Text, bound_method, tuple_items
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import RECORD, TEXT
from msc.compiler.ir.values import FALSE, TRUE
from msc.compiler.library.python import encoding, records
from msc.compiler.primitives import control

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_CAUGHT = ("<record>",)


class Raised:
    """As the class of a `Heap` value: the record of an exception in flight."""


def kind_text(cls: type) -> str:
    """The class and its bases up to the first built-in one."""
    names = []
    for base in cls.__mro__:
        names += [base.__name__] if issubclass(base, BaseException) else []
        if base.__module__ == "builtins":
            break
    return " ".join(names)


def _names_under(cls: type) -> set[str]:
    built_in = (other for other in vars(builtins).values() if isinstance(other, type) and issubclass(other, cls))
    return {cls.__name__, *(other.__name__ for other in built_in)}


def _note_class(cx: Interpreter, cls: type, is_raised: bool) -> None:
    """Handlers match by name, so the build is refused where that would differ from matching by class."""
    raised, handled = cx.compilation.raised, cx.compilation.handled
    if cls in (known := raised if is_raised else handled):
        return
    for error, wanted in itertools.product([cls], handled) if is_raised else itertools.product(raised, [cls]):
        if _names_under(wanted).isdisjoint(kind_text(error).split()) == issubclass(error, wanted):
            cx.error(
                f"a handler for `{wanted.__name__}` can't tell whether `{error.__module__}.{error.__name__}` is one",
                "give each exception class a name of its own, and one built-in base",
            )
    known.add(cls)


def has_payload(cls: type) -> bool:
    """Whether the exception's own object travels with it, because its class gives it attributes."""
    is_own = issubclass(cls, BaseException) and classes.is_model_class(cls)
    return is_own and isinstance(classes.class_attribute(cls, "__init__"), types.FunctionType)


def payload_site(cls: type) -> Site:
    return ("exception", cls)


def _trap_stop(cx: Interpreter, cls: type) -> None:
    """A `StopIteration` that is sure to leave one of the model's generators is a `RuntimeError`."""
    for frame in cx.frame.chain() if issubclass(cls, StopIteration) else ():
        if frame.mirrors or frame.key not in cx.store.entries:
            return
        if frame.scope is not None and frame.scope.traps_stop and not frame.in_library:
            throw(cx, RuntimeError, ["generator raised StopIteration"])


def throw(cx: Interpreter, cls: type, pieces: Sequence[str | Index]) -> NoReturn:
    """Raises with a message of text and integers."""
    if any(isinstance(piece, str) and "{}" in piece for piece in pieces):
        _raise_record(cx, cls, Known("".join(map(str, pieces))), zero(RECORD))
    _trap_stop(cx, cls)
    _note_class(cx, cls, is_raised=True)
    message = "".join(piece if isinstance(piece, str) else "{}" for piece in pieces)
    cx.builder.check(FALSE, kind_text(cls), message, *(piece for piece in pieces if isinstance(piece, Index)))
    raise Unreachable


def _raise_record(cx: Interpreter, cls: type, message: Abstract, payload: Operand) -> NoReturn:
    _trap_stop(cx, cls)
    _note_class(cx, cls, is_raised=True)
    location = cx.frame.location
    place = f"{os.path.basename(location.file)}:{location.line}" if location else ""
    texts = (Known(kind_text(cls).encode()), cx.run(str.encode, message), Known(place.encode()))
    reraise(cx, cx.builder.record([*(cx.text(text).ref for text in texts), payload]))


def reraise(cx: Interpreter, record: Operand) -> NoReturn:
    cx.builder.emit(control.RAISE, [record])
    raise Unreachable


def raise_value(cx: Interpreter, value: Abstract) -> NoReturn:
    if isinstance(value, Known) and isinstance(value.value, type):
        value = cx.call(value)
    if isinstance(value, Struct) and is_caught(value):
        reraise(cx, record_of(value))
    cls = classes.type_of(value)
    if not issubclass(cls, BaseException):
        cx.reject(TypeError, "exceptions must derive from BaseException")
    message = Known(str(value.value)) if isinstance(value, Known) else cx.run(str, value)
    if isinstance(value, Heap) and has_payload(cls):
        _raise_record(cx, cls, message, value.record)
    _raise_message(cx, cls, [message])


def _raise_message(cx: Interpreter, cls: type[BaseException], pieces: Sequence[Abstract]) -> NoReturn:
    """`pieces` are strings and ints."""
    is_certain = cx.regions == cx.frame.regions
    if cx.frame.in_library and (cls is NotImplementedError or (cls is TypeError and is_certain)):
        text = "".join(str(piece.value) if isinstance(piece, Known) else "..." for piece in pieces)
        cx.error(text) if cls is NotImplementedError else cx.reject(cls, text)
    simple = [
        str(p.value) if isinstance(p, Known) else buffers.index_of(cx, p) for p in pieces if not isinstance(p, Text)
    ]
    if len(simple) == len(pieces) and not any(isinstance(piece, str) and "{}" in piece for piece in simple):
        throw(cx, cls, simple)
    _raise_record(cx, cls, buffers.joined(cx, [cx.run(str, piece) for piece in pieces]), zero(RECORD))


def _pieces(cx: Interpreter, node: ast.expr) -> Iterator[Abstract]:
    """A message, with its ints left for the runtime to format, which keeps the code of a check small."""
    for part in node.values if isinstance(node, ast.JoinedStr) else [node]:
        value = expressions.evaluate(cx, part.value if isinstance(part, ast.FormattedValue) else part)
        plain = not isinstance(part, ast.FormattedValue) or (part.format_spec is None and part.conversion < 0)
        if plain and isinstance(value, Scalar) and value.dtype.kind == "i":
            yield value
        else:
            yield expressions.formatted(cx, part, value) if isinstance(part, ast.FormattedValue) else cx.run(str, value)


def _has_plain_message(cls: Abstract) -> bool:
    if not (isinstance(cls, Known) and isinstance(cls.value, type) and issubclass(cls.value, BaseException)):
        return False
    return not has_payload(cls.value) and classes.class_attribute(cls.value, "__str__") is BaseException.__str__


def run_raise(cx: Interpreter, node: ast.Raise) -> None:
    match node.exc:
        case None if cx.handling:
            reraise(cx, cx.handling[-1])
        case None:
            cx.error("a bare `raise` must be inside an `except` block")
        case ast.Call(ast.Name() | ast.Attribute() as name, [ast.JoinedStr() | ast.Constant() as message], []):
            cls = expressions.evaluate(cx, name)
            if isinstance(cls, Known) and _has_plain_message(cls):
                pieces = list(_pieces(cx, message))
                cx.at(node)
                split(cx, pieces, lambda *parts: _raise_message(cx, cls.value, parts))
    assert node.exc is not None
    value = expressions.evaluate(cx, node.exc)
    cx.at(node)
    dispatch(cx, value, lambda option: raise_value(cx, option))


def run_assert(cx: Interpreter, node: ast.Assert) -> None:
    def fail() -> None:
        pieces = [] if node.msg is None else list(_pieces(cx, node.msg))
        cx.at(node)
        split(cx, pieces, lambda *parts: _raise_message(cx, AssertionError, parts))

    cx.fork(expressions.condition(cx, node.test), lambda: None, fail)


# Catching


def caught(record: Operand, cls: type) -> Struct:
    """An exception that is known only to be some `cls`; or with `type`, its class."""
    return Struct(cls, _CAUGHT, (Heap(record, Raised, ("raised",)),))


def is_caught(value: Abstract) -> bool:
    return isinstance(value, Struct) and value.names == _CAUGHT


def record_of(value: Struct) -> Operand:
    (held,) = value.items
    assert isinstance(held, Heap)
    return held.record


def _text(cx: Interpreter, record: Operand, slot: int) -> Text:
    return Text(cx.builder.get_field(record, slot, TEXT), bytes)


def message_of(cx: Interpreter, value: Struct) -> Abstract:
    return cx.run(encoding.decode, _text(cx, record_of(value), control.EXCEPTION_MESSAGE))


def _class_name(cx: Interpreter, record: Operand) -> Abstract:
    return cx.run(records.first_word, _text(cx, record, control.EXCEPTION_KIND))


def attribute(cx: Interpreter, value: Struct, name: str) -> Abstract:
    if name == "__class__":
        return caught(record_of(value), type)
    if name == "__name__" and value.cls is type:
        return _class_name(cx, record_of(value))
    if name == "__str__":
        return bound_method(Known(str), value)
    cx.error(
        f"`{name}` of a caught exception is not supported",
        "use `str(error)`, or catch by name a class of your own whose `__init__` sets the attribute",
    )


def matches(cx: Interpreter, record: Operand, wanted: Abstract) -> Operand:
    """Whether the exception is an instance of a class, or of one in a tuple."""
    names: set[str] = set()
    for item in tuple_items(wanted) or [wanted]:
        if not (isinstance(item, Known) and isinstance(item.value, type)):
            cx.need_constant("the class of an `except` clause")
        if item.value is BaseException:
            return TRUE
        _note_class(cx, item.value, is_raised=False)
        names |= _names_under(item.value)
    listed = Known(" ".join(sorted(names)).encode())
    return operators.truth(cx, cx.run(records.share_a_word, _text(cx, record, control.EXCEPTION_KIND), listed))


def as_bound(cx: Interpreter, record: Operand, wanted: Abstract) -> Abstract:
    """What `except wanted as name` binds."""
    if not isinstance(wanted, Known) or not isinstance(wanted.value, type):
        return caught(record, BaseException)
    if not has_payload(wanted.value):
        return caught(record, wanted.value)
    family: list[type] = [wanted.value]
    for cls in family:
        subclasses: list[type] = cls.__subclasses__()
        family += [sub for sub in subclasses if sub not in family]

    def among(candidates: list[type]) -> Abstract:
        payload = cx.builder.get_field(record, control.EXCEPTION_PAYLOAD, RECORD)
        own = Heap(payload, candidates[-1], payload_site(candidates[-1]))
        if len(candidates) == 1:
            return own
        return cx.fork(matches(cx, record, Known(own.cls)), lambda: own, lambda: among(candidates[:-1]))

    return among(family)
