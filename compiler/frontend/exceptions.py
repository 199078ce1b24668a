"""Raising. An exception in flight is a record of its class's names, its message and its place.

Its object travels too, in a cell that is the record's payload, only if some handler could need more than those.
"""

from __future__ import annotations

import ast
import builtins
import itertools
import os
import types
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NoReturn

from msc.compiler.builder import zero
from msc.compiler.diagnostics import Location
from msc.compiler.frontend import attempts, attributes, buffers, classes, expressions, handlers, objects
from msc.compiler.frontend.signals import Problem, Unreachable
from msc.compiler.frontend.unions import dispatch, split
from msc.compiler.frontend.values import Abstract, Heap, Known, Scalar, Site, Static, Text, tuple_items
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import RECORD
from msc.compiler.ir.values import FALSE
from msc.compiler.library.python import encoding
from msc.compiler.library.python.marks import Unsupported
from msc.compiler.primitives import control
from msc.runtime.loader._outcomes import kind_text

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

PAYLOAD: Site = ("exception",)


def place_of(location: Location | None) -> str:
    return f"{os.path.basename(location.file)}:{location.line}" if location else ""


def names_under(cls: type) -> set[str]:
    built_in = (other for other in vars(builtins).values() if isinstance(other, type) and issubclass(other, cls))
    return {cls.__name__, *(other.__name__ for other in built_in)}


def note_class(cx: Interpreter, cls: type, is_raised: bool) -> None:
    """Handlers match by name, so the build is refused where that would differ from matching by class."""
    raised, handled = cx.compilation.raised, cx.compilation.handled
    if cls in (known := raised if is_raised else handled):
        return
    for error, wanted in itertools.product([cls], handled) if is_raised else itertools.product(raised, [cls]):
        if names_under(wanted).isdisjoint(kind_text(error).split()) == issubclass(error, wanted):
            cx.error(
                f"a handler for `{wanted.__name__}` can't tell whether `{error.__module__}.{error.__name__}` is one",
                "give each exception class a name of its own, and one built-in base",
            )
    known.add(cls)
    if is_raised and cx.compilation.texts_are_early and has_late_text(cx, cls):
        cx.compilation.texts_are_early = False
        cx.heap.invalidate()
    if is_raised and (mistaken := {other for other in cx.compilation.never_raised if issubclass(cls, other)}):
        cx.compilation.never_raised -= mistaken
        cx.heap.invalidate()


def has_attributes(cls: type) -> bool:
    is_own = issubclass(cls, BaseException) and classes.is_model_class(cls)
    return is_own and isinstance(classes.class_attribute(cls, "__init__"), types.FunctionType)


def has_late_text(cx: Interpreter, cls: type) -> bool:
    """Whether its record has no message, as that must be made from the object when something asks for it."""
    is_own = classes.is_model_class(cls) and isinstance(classes.class_attribute(cls, "__str__"), types.FunctionType)
    return (is_own and issubclass(cls, BaseException)) or issubclass(cls, tuple(cx.heap.reworded))


def has_payload(cx: Interpreter, cls: type) -> bool:
    return has_attributes(cls) or has_late_text(cx, cls) or issubclass(cls, tuple(cx.heap.inspected))


def leaves_generator(cx: Interpreter) -> bool:
    """Whether what is raised here leaves one of the model's generators, so that it can't be a `StopIteration`."""
    for frame in cx.frame.chain():
        if frame.mirrors or frame.key not in cx.store.entries:
            break
        if frame.scope is not None and frame.scope.traps_stop and not frame.in_library:
            return True
    return False


def _trap_stop(cx: Interpreter, cls: type) -> None:
    if issubclass(cls, StopIteration) and leaves_generator(cx):
        throw(cx, RuntimeError, ["generator raised StopIteration"])


def may_stop_generator(cx: Interpreter) -> bool:
    """Whether an exception of unknown class that is raised here may have to become a `RuntimeError`."""
    return leaves_generator(cx) and may_be_raised(cx, StopIteration)


def may_be_raised(cx: Interpreter, cls: type) -> bool:
    """Whether any code raises such an exception. If code that does is met later, analysis starts again."""
    if any(issubclass(raised, cls) for raised in cx.compilation.raised):
        return True
    cx.compilation.never_raised.add(cls)
    return False


def throw(cx: Interpreter, cls: type, pieces: Sequence[str | Index]) -> NoReturn:
    """Raises with a message of text and integers."""
    if any(isinstance(piece, str) and "{}" in piece for piece in pieces):
        _raise_record(cx, cls, Known("".join(map(str, pieces))), zero(RECORD))
    _trap_stop(cx, cls)
    note_class(cx, cls, is_raised=True)
    message = "".join(piece if isinstance(piece, str) else "{}" for piece in pieces)
    cx.builder.check(FALSE, kind_text(cls), message, *(piece for piece in pieces if isinstance(piece, Index)))
    raise Unreachable


def _raise_record(cx: Interpreter, cls: type, message: Abstract, payload: Operand) -> NoReturn:
    _trap_stop(cx, cls)
    note_class(cx, cls, is_raised=True)
    place = place_of(cx.frame.location)
    texts = (Known(kind_text(cls).encode()), cx.run(encoding.to_utf8, message), Known(place.encode()))
    cx.builder.emit(control.RAISE, [cx.builder.record([*(cx.text(text).ref for text in texts), payload])])
    raise Unreachable


def reraise(cx: Interpreter, record: Operand) -> NoReturn:
    if may_stop_generator(cx):
        stops = handlers.matches(cx, record, Known(StopIteration))
        cx.fork(stops, lambda: _trap_stop(cx, StopIteration), lambda: None)
    cx.builder.emit(control.RAISE, [record])
    raise Unreachable


def _instance(cx: Interpreter, value: Abstract) -> Abstract:
    return cx.call(value) if isinstance(value, Known) and isinstance(value.value, type) else value


def raise_value(cx: Interpreter, value: Abstract, cause: Abstract | None = None) -> NoReturn:
    value = _instance(cx, value)
    cls = classes.type_of(value)
    if not issubclass(cls, BaseException):
        cx.reject(TypeError, "exceptions must derive from BaseException")
    if cause is not None and (has_payload(cx, cls) or (handlers.is_caught(value) and cx.heap.inspected)):
        attributes.put(cx, value, "__cause__", dispatch(cx, cause, lambda one: _instance(cx, one)))
    if (record := handlers.record_of(value)) is not None:
        reraise(cx, record)
    message = Known("") if has_late_text(cx, cls) else _text_now(cx, value)
    if not has_payload(cx, cls):
        _raise_message(cx, cls, [message])
    _check_library(cx, cls, [message])
    payload = objects.allocate(cx, types.CellType, PAYLOAD)
    objects.write(cx, payload, "value", value)
    _raise_record(cx, cls, message, payload.record)


def _text_now(cx: Interpreter, error: Abstract) -> Abstract:
    if isinstance(error, Known):
        return Known(str(error.value))
    given = tuple_items(objects.read(cx, error, "args")) or ()
    if not cx.frame.in_library and any(isinstance(argument, Static | Heap) for argument in given):
        cx.heap.decide(cx.heap.reworded, classes.type_of(error))  # it may change before the text is asked for
    return cx.run(str, error)


def raises_late_text(cx: Interpreter) -> bool:
    """Whether any code raises an exception that `has_late_text`. If such code is met later, analysis starts again."""
    if any(has_late_text(cx, cls) for cls in cx.compilation.raised):
        return True
    cx.compilation.texts_are_early = True
    return False


def with_messages(cx: Interpreter, call: Callable[[], Abstract]) -> Abstract:
    """`call()`, such that the record of whatever it raises has its message."""

    def complete(record: Operand) -> NoReturn:
        failed = Known("<exception str() failed>")  # as a traceback has it
        message = attempts.protect(cx, set(), lambda: handlers.message_of(cx, record), lambda _: failed)
        cx.builder.set_field(record, control.EXCEPTION_MESSAGE, cx.text(cx.run(encoding.to_utf8, message)).ref)
        reraise(cx, record)

    return attempts.protect(cx, set(), call, complete) if raises_late_text(cx) else call()


def _check_library(cx: Interpreter, cls: type[BaseException], pieces: Sequence[Abstract]) -> None:
    """The library refuses a build by raising `NotImplementedError`, and rejects types by raising `TypeError`."""
    is_certain = cx.regions == cx.frame.regions
    if cx.frame.in_library and (cls is NotImplementedError or (cls is TypeError and is_certain)):
        text = "".join(str(piece.value) if isinstance(piece, Known) else "..." for piece in pieces)
        if cls is TypeError:
            cx.reject(cls, text)
        cx.problems.append(Problem(cx.diagnostic(text), raises=False, of_one_type=True))
        throw(cx, Unsupported, [text])


def _raise_message(cx: Interpreter, cls: type[BaseException], pieces: Sequence[Abstract]) -> NoReturn:
    """`pieces` are strings and ints."""
    _check_library(cx, cls, pieces)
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


def _has_plain_message(cx: Interpreter, cls: object) -> bool:
    """Whether `cls(text)` needs no object. A handler can tell the arguments of the library's from the message."""
    if not (isinstance(cls, type) and issubclass(cls, BaseException)):
        return False
    needs_object = has_attributes(cls) if cx.frame.in_library else has_payload(cx, cls)
    return not needs_object and classes.class_attribute(cls, "__str__") is BaseException.__str__


def run_raise(cx: Interpreter, node: ast.Raise) -> None:
    match node.exc:
        case None if cx.handling:
            reraise(cx, cx.handling[-1])
        case None:
            cx.error("a bare `raise` must be inside an `except` block", "pass the exception, and `raise error`")
        case ast.Call(ast.Name() | ast.Attribute() as name, [ast.JoinedStr() | ast.Constant() as message], []):
            cls = expressions.evaluate(cx, name)
            if isinstance(cls, Known) and _has_plain_message(cx, cls.value):
                pieces = list(_pieces(cx, message))
                _cause(cx, node)
                split(cx, pieces, lambda *parts: _raise_message(cx, cls.value, parts))
    assert node.exc is not None
    value, cause = expressions.evaluate(cx, node.exc), _cause(cx, node)
    dispatch(cx, value, lambda option: raise_value(cx, option, cause))


def _cause(cx: Interpreter, node: ast.Raise) -> Abstract | None:
    cause = None if node.cause is None else expressions.evaluate(cx, node.cause)
    cx.at(node)
    return cause


def run_assert(cx: Interpreter, node: ast.Assert) -> None:
    def fail() -> None:
        if node.msg is not None and not _has_plain_message(cx, AssertionError):
            error = cx.run(AssertionError, expressions.evaluate(cx, node.msg))
            cx.at(node)
            raise_value(cx, error)
        pieces = [] if node.msg is None else list(_pieces(cx, node.msg))
        cx.at(node)
        split(cx, pieces, lambda *parts: _raise_message(cx, AssertionError, parts))

    cx.fork(expressions.condition(cx, node.test), lambda: None, fail)
