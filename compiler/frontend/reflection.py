"""Intrinsics by which the library asks what is known at build time, and makes the values that have no syntax."""

from __future__ import annotations

import enum
import types
from typing import TYPE_CHECKING, Any

import msc
from msc.compiler.frontend import classes, folding, objects, promotion, storage
from msc.compiler.frontend.context import Intrinsic, UnsplitIntrinsic
from msc.compiler.frontend.sources import is_library
from msc.compiler.frontend.unions import dispatch, satisfies, split
from msc.compiler.frontend.values import (
    NONE,
    UNBOUND,
    Abstract,
    Heap,
    Known,
    Slice,
    Struct,
    make_struct,
    make_tuple,
    python_bool,
    tuple_items,
)

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


@UnsplitIntrinsic
def is_known(cx: Interpreter, value: Abstract) -> Abstract:
    """Whether the value is a constant, or a dissolved container of plain ones."""
    return Known(all(folding.plain_constant(cx, item) is not classes.MISSING for item in tuple_items(value) or [value]))


@msc.constexpr
def known_order(keys: list[Any], reverse: Any) -> tuple[int, ...]:
    return tuple(sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse))


@msc.constexpr
def is_generated(method: Any) -> bool:
    return classes.is_generated(method)


@UnsplitIntrinsic
def as_tuple(cx: Interpreter, items: Abstract) -> Abstract:
    """A tuple from a list that nothing else refers to."""

    def convert(one: Abstract) -> Abstract:
        if isinstance(one, Heap):
            return Heap(one.record, tuple, one.site)
        return make_tuple(storage.static_rows(cx, one, "#items") or ())

    return split(cx, [items], convert)


@UnsplitIntrinsic
def make_range(cx: Interpreter, start: Abstract, stop: Abstract, step: Abstract) -> Abstract:
    def make(*parts: Abstract) -> Abstract:
        span = make_struct(range, start=parts[0], stop=parts[1], step=parts[2])
        return span if (known := folding.constant(cx, span)) is classes.MISSING else Known(known)

    return split(cx, [start, stop, step], make)


@UnsplitIntrinsic
def make_slice(cx: Interpreter, start: Abstract, stop: Abstract, step: Abstract) -> Abstract:
    return Slice(start, stop, step)


@UnsplitIntrinsic
def is_sized(cx: Interpreter, value: Abstract) -> Abstract:
    """Whether `len` and subscripts visit the same items as iteration."""
    return split(cx, [value], lambda one: Known(is_sequence(cx.type_of(one))))


def is_sequence(cls: type) -> bool:
    return issubclass(cls, tuple | list | range | str | bytes) or hasattr(cls, "__array_interface__")


@UnsplitIntrinsic
def is_one_shot(cx: Interpreter, value: Abstract) -> Abstract:
    return split(cx, [value], lambda one: Known(cx.type_of(one) in objects.ITERATORS))


@Intrinsic
def as_resumable(cx: Interpreter, iterator: Abstract) -> Abstract:
    """Has the one-shot iterator made as a state machine, so that the next pass doesn't get here."""
    cx.move_to_heap(iterator)


@Intrinsic
def iterator_of(cx: Interpreter, iterable: Abstract) -> Abstract:
    return cx.iterator_for(iterable)


@Intrinsic
def count_waiting(cx: Interpreter, change: Known) -> Abstract:
    builder = cx.builder
    counter = builder.global_ref(cx.compilation.constants.waiting)
    builder.store(counter, 0, builder.apply("add", builder.load(counter, 0), change.value))
    return NONE


@Intrinsic
def may_recur(cx: Interpreter, closure: Struct) -> Abstract:
    """Whether the closure may be running already."""
    scope = cx.scope_of(closure)
    if is_library(scope.filename):
        return Known(False)
    if scope not in cx.compilation.recursive and any(frame.scope is scope for frame in cx.frame.chain()):
        cx.compilation.recursive.add(scope)
        cx.heap.restart()
    return Known(scope in cx.compilation.recursive)


@UnsplitIntrinsic
def is_one_of(cx: Interpreter, value: Abstract, items: Known) -> Abstract:
    """By identity, among build-time objects."""
    return python_bool(satisfies(cx, value, lambda one: isinstance(one, Known) and one.value in items.value))


@Intrinsic
def has_own_hash(cx: Interpreter, value: Abstract) -> Abstract:
    method = classes.class_attribute(cx.type_of(value), "__hash__")
    return Known(isinstance(method, types.FunctionType) and method is not enum.Enum.__hash__)


@Intrinsic
def constant_hash(cx: Interpreter, value: Abstract) -> Abstract:
    """A number for an object that exists at build time and stays there; else None."""
    if isinstance(value, Known) and id(value.value) not in cx.heap.persistent:
        return Known(-1 - cx.compilation.constants.number_of(value.value))
    return NONE


@Intrinsic
def require_own_type(cx: Interpreter, value: Abstract) -> Abstract:
    promotion.require_own_type(cx, value)
    return NONE


@UnsplitIntrinsic
def each_option(cx: Interpreter, function: Abstract, *args: Abstract) -> Abstract:
    """Calls a function that must see one type for each argument."""
    return split(cx, args, lambda *options: cx.call(function, options))


@Intrinsic
def wrapping(cx: Interpreter, wrapped: Abstract, wrapper: Abstract) -> Abstract:
    """The wrapper, with the name and attributes of what it wraps."""
    if not (isinstance(wrapper, Struct) and wrapper.cls is types.FunctionType):
        cx.error("`functools.wraps` is supported on a function that is defined here")
    return make_struct(wrapper.cls, **{**dict(zip(wrapper.names, wrapper.items)), "__wrapped__": wrapped})


@Intrinsic
def blank_like(cx: Interpreter, source: Abstract) -> Abstract:
    """An instance of the same class, which must get its fields from `copy_fields` before they are read."""
    return objects.create(cx, cx.type_of(source))


@Intrinsic
def copy_fields(cx: Interpreter, source: Abstract, target: Abstract, convert: Abstract) -> Abstract:
    """Gives `target` a `convert(value)` for each attribute of `source`. The result is the finished instance."""
    return cx.copy_fields(source, target, convert)


@Intrinsic
def own_field(cx: Interpreter, owner: Abstract, name: Known, default: Abstract) -> Abstract:
    """An attribute that the instance holds itself."""
    return dispatch(cx, objects.read(cx, owner, name.value), lambda one: default if one is UNBOUND else one)


@Intrinsic
def own_field_names(cx: Interpreter, owner: Abstract) -> Abstract:
    """Those that the instance may hold, in the order in which it got them."""
    names = tuple(name for name in objects.field_names(cx, owner) if name.isidentifier())
    if isinstance(cx.heap.resolve(cx, owner), Heap) and sum(not cx.always_has(cx.type_of(owner), n) for n in names) > 1:
        cx.error("the order of this object's attributes is not known at build time", "set them all in `__init__`")
    return Known(names)


@Intrinsic
def raise_at_run_time(cx: Interpreter, cls: Known, message: Known) -> Abstract:
    """Unlike a `raise TypeError` in the library, this is never a build error."""
    cx.throw(cls.value, message.value)
