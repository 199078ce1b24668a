"""What a handler can learn of the exception that it has caught.

It holds the record. Only when it asks for more than the class and the message is the object made to travel as well.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from msc.compiler.builder import zero
from msc.compiler.frontend import attributes, classes, exceptions, operators
from msc.compiler.frontend.packing import read_field
from msc.compiler.frontend.unions import dispatch, restricted, split
from msc.compiler.frontend.values import (
    NOTHING,
    UNBOUND,
    Abstract,
    Heap,
    Known,
    Struct,
    Text,
    Union,
    bound_method,
    python_bool,
    tuple_items,
)
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, RECORD, TEXT
from msc.compiler.ir.values import FALSE, TRUE
from msc.compiler.library.python import encoding, errors, records
from msc.compiler.library.python.marks import Unsupported
from msc.compiler.primitives import control, memory

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_CAUGHT = ("<record>",)


class Raised:
    """As the class of a `Heap` value: the record of an exception in flight."""


def caught(record: Operand, cls: type) -> Struct:
    """An exception that is known only to be some `cls`; or with `type`, its class."""
    return Struct(cls, _CAUGHT, (Heap(record, Raised, ("raised",)),))


def record_of(value: Abstract) -> Operand | None:
    """The record of a caught exception, or of its class; None for any other value."""
    held = value.items[0] if isinstance(value, Struct) and value.names == _CAUGHT else None
    return held.record if isinstance(held, Heap) else None


def is_caught(value: Abstract) -> bool:
    return record_of(value) is not None


def _text(cx: Interpreter, record: Operand, slot: int) -> Text:
    return Text(cx.builder.get_field(record, slot, TEXT), bytes)


def message_of(cx: Interpreter, record: Operand) -> Abstract:
    def recorded() -> Abstract:
        return cx.run(encoding.decode, _text(cx, record, control.EXCEPTION_MESSAGE))

    def of_object(own: Abstract) -> Abstract:
        return cx.run(str, own) if exceptions.has_late_text(cx, classes.type_of(own)) else recorded()

    if not exceptions.raises_late_text(cx):
        return recorded()
    return cx.branch(recorded(), recorded, lambda: dispatch(cx, any_object(cx, record), of_object))


def matches(cx: Interpreter, record: Operand, wanted: Abstract) -> Operand:
    """Whether the exception is an instance of a class, or of one in a tuple."""
    if _is_chosen(wanted):
        return operators.truth(cx, split(cx, [wanted], lambda one: python_bool(matches(cx, record, one)), deep=True))
    names: set[str] = set()
    for cls in _classes(cx, wanted):
        if cls is BaseException:
            return TRUE
        exceptions.note_class(cx, cls, is_raised=False)
        names |= exceptions.names_under(cls)
    listed = Known(" ".join(sorted(names)).encode())
    return operators.truth(cx, cx.run(records.share_a_word, _text(cx, record, control.EXCEPTION_KIND), listed))


def may_match(cx: Interpreter, wanted: Abstract, cls: type) -> bool:
    return _is_chosen(wanted) or issubclass(cls, tuple(_classes(cx, wanted)))


def pass_refusal_on(cx: Interpreter, record: Operand) -> None:
    if exceptions.may_be_raised(cx, Unsupported):
        cx.fork(matches(cx, record, Known(Unsupported)), lambda: exceptions.reraise(cx, record), lambda: None)


def _is_chosen(wanted: Abstract) -> bool:
    return isinstance(wanted, Union) or any(isinstance(item, Union) for item in tuple_items(wanted) or ())


def _classes(cx: Interpreter, wanted: Abstract) -> list[type]:
    if (items := tuple_items(wanted)) is not None:
        return [cls for item in items for cls in _classes(cx, item)]
    if not (isinstance(wanted, Known) and isinstance(wanted.value, type)):
        cx.need_constant("the class of an `except` clause")
    return [wanted.value]


def as_bound(cx: Interpreter, record: Operand, wanted: Abstract) -> Abstract:
    """What `except wanted as name` binds."""
    listed = (not _is_chosen(wanted) and _classes(cx, wanted)) or [BaseException]
    if all(map(exceptions.has_attributes, listed)):
        return _object(cx, record, tuple(listed))
    errors_first = (base for base in listed[0].__mro__ if issubclass(base, BaseException))
    return caught(record, next(base for base in errors_first if all(issubclass(cls, base) for cls in listed)))


def _payload(cx: Interpreter, record: Operand) -> tuple[Operand, Operand]:
    """The cell that holds the object, and whether there is none."""
    payload = cx.builder.get_field(record, control.EXCEPTION_PAYLOAD, RECORD)
    return payload, cx.builder.emit(memory.SAME, [payload, zero(RECORD)], [BOOL])[0]


def _object(cx: Interpreter, record: Operand, among: tuple[type, ...]) -> Abstract:
    payload, is_bare = _payload(cx, record)
    message = "msc can't read the attributes of an exception that a callback raised"
    cx.fork(is_bare, lambda: cx.throw(Unsupported, message), lambda: None)
    held = read_field(cx, payload, exceptions.PAYLOAD, "value")
    found = restricted(cx, held, lambda one: one is not UNBOUND and issubclass(classes.type_of(one), among))
    if found is NOTHING:
        cx.throw(SystemError, "caught an exception that nothing raises")
    return found


def any_object(cx: Interpreter, record: Operand) -> Abstract:
    """The exception's object, or None if it has none."""
    return cx.fork(_payload(cx, record)[1], lambda: None, lambda: _object(cx, record, (BaseException,)))


def with_object(
    cx: Interpreter, error: Abstract, use: Callable[[Abstract], Abstract | None], without: Callable[[], Abstract]
) -> Abstract:
    """`use(the exception's object)`, or `without()` for an error of the runtime or the library, which has none."""
    record, cls = record_of(error), classes.type_of(error)
    assert record is not None
    if not exceptions.has_payload(cx, cls):
        cx.heap.decide(cx.heap.inspected, cls)
    if classes.is_model_class(cls):
        return dispatch(cx, _object(cx, record, (cls,)), use)
    earlier = len(cx.problems)
    result = cx.fork(_payload(cx, record)[1], without, lambda: dispatch(cx, _object(cx, record, (cls,)), use))
    cx.forgive(earlier)
    return result


def attribute(cx: Interpreter, error: Abstract, name: str, missing: attributes.Fallback) -> Abstract:
    record, cls = record_of(error), classes.type_of(error)
    assert record is not None
    if cls is type:
        if name != "__name__":
            cx.error(f"`{name}` of the class of a caught exception is not supported", "use its `__name__`")
        return cx.run(records.first_word, _text(cx, record, control.EXCEPTION_KIND))
    if name == "__class__":
        return caught(record, type)
    if name == "__str__":
        return bound_method(Known(str), error)

    def without() -> Abstract:
        if name in errors.ATTRIBUTES and (hasattr(cls, name) or issubclass(StopIteration, cls)):
            return cx.run(errors.ATTRIBUTES[name], error)
        return attributes.unsupported(cx, cls, name) if hasattr(cls, name) else missing()

    return with_object(cx, error, lambda own: attributes.get(cx, own, name, missing), without)


def assign(cx: Interpreter, error: Abstract, name: str, value: Abstract) -> None:
    def without() -> Abstract:
        cx.throw(Unsupported, f"msc can't set `{name}` of an exception that a built-in operation raised")

    if name == "args" and not exceptions.has_late_text(cx, cls := classes.type_of(error)):
        cx.heap.decide(cx.heap.reworded, cls)
    with_object(cx, error, lambda own: attributes.put(cx, own, name, value), without)


def identical(cx: Interpreter, a: Abstract, b: Abstract) -> Operand:
    """`a is b`, where `a` is a caught exception or its class."""
    record, cls = record_of(a), classes.type_of(b)
    assert record is not None
    if classes.type_of(a) is type:
        if isinstance(b, Known) and isinstance(b.value, type) and issubclass(b.value, BaseException):
            exceptions.note_class(cx, b.value, is_raised=False)
        elif not (cls is type and is_caught(b)):
            return FALSE
        return operators.truth(cx, cx.run(errors.have_one_name, a, b))
    if not issubclass(cls, BaseException):
        return FALSE
    other = record_of(b)
    same = FALSE if other is None else cx.builder.emit(memory.SAME, [record, other], [BOOL])[0]
    found = with_object(cx, a, lambda own: python_bool(operators.identical(cx, b, own)), lambda: python_bool(same))
    return operators.truth(cx, found)
