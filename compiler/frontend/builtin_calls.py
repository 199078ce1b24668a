"""The builtins, and the functions of `operator`, that are intrinsics because they reach into the interpreter."""

from __future__ import annotations

import builtins
import contextlib
import enum
import functools
import inspect
import operator
import sys
import types
import typing
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from msc.compiler.frontend import (
    attributes,
    buffers,
    calls,
    classes,
    folding,
    generators,
    handlers,
    instances,
    iteration,
    local_classes,
    operators,
    promotion,
    storage,
)
from msc.compiler.frontend.context import UnsplitIntrinsic
from msc.compiler.frontend.models import parameters
from msc.compiler.frontend.numeric import protocol as numeric
from msc.compiler.frontend.unions import dispatch, satisfies, split
from msc.compiler.frontend.values import (
    FALSE,
    NONE,
    TRUE,
    Abstract,
    Array,
    Known,
    Scalar,
    Struct,
    Text,
    Tuple,
    Union,
    make_struct,
    python_bool,
    python_int,
    tuple_items,
)
from msc.compiler.ir.types import I64
from msc.compiler.library.bfloat16 import BFloat16Array, scalar_class
from msc.compiler.library.python import conversions, formatting
from msc.compiler.library.python.generators import Generator
from msc.compiler.library.python.marks import replaces
from msc.compiler.library.python.namespaces import Attributes
from msc.parameters import Parameter

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


_SEEN_AS: dict[type, type] = {BFloat16Array: np.ndarray, Generator: types.GeneratorType, Attributes: dict}


def _seen_as(value: Abstract) -> type | None:
    """The class that one of the library's stands in for."""
    if isinstance(value, Struct) and value.cls is BFloat16Array and classes.type_of(value["bits"]) is not np.ndarray:
        return scalar_class()
    return _SEEN_AS.get(classes.type_of(value))


def _builtin(*originals: Any) -> Callable[[Callable[..., Abstract]], UnsplitIntrinsic]:
    return lambda run: replaces(*originals)(UnsplitIntrinsic(run))


@_builtin(len)
def length(cx: Interpreter, value: Abstract, /) -> Abstract:
    if isinstance(value, Union):
        return dispatch(cx, value, lambda option: length.run(cx, option))
    cls = classes.type_of(value)
    if isinstance(value, Known) and isinstance(value.value, np.ndarray | enum.EnumMeta | range):
        return Known(folding.evaluate(cx, lambda: len(value.value)))
    if isinstance(value, Array) and value.shape:
        return python_int(value.shape[0])
    if isinstance(value, Text):
        return python_int(buffers.length_of(cx, value))
    if cls in (list, tuple):
        return python_int(storage.count_of(cx, value))
    if cls is range and (sequence := iteration.indexed(cx, value)) is not None:
        return python_int(sequence.count)
    if isinstance(value, Array) or (method := attributes.special_method(cx, value, "__len__")) is None:
        cx.reject(TypeError, f"object of type '{cls.__name__}' has no len()")
    return cx.call(method)


@_builtin(isinstance)
def is_instance(cx: Interpreter, value: Abstract, wanted: Abstract, /) -> Abstract:
    if isinstance(value, Union) and any(map(handlers.is_caught, value.options)):
        return dispatch(cx, value, lambda option: is_instance.run(cx, option, wanted))
    if (record := handlers.record_of(value)) is not None and isinstance(wanted, Known):
        listed = typing.get_args(wanted.value) or (wanted.value if isinstance(wanted.value, tuple) else (wanted.value,))
        if folding.evaluate(cx, lambda: issubclass(cx.type_of(value), listed)):
            return TRUE
        errors = tuple(cls for cls in listed if issubclass(cls, BaseException) and cx.type_of(value) is not type)
        return python_bool(handlers.matches(cx, record, Known(errors))) if errors else FALSE
    if isinstance(wanted, Struct) and wanted.cls is type:
        return dispatch(
            cx, value, lambda one: python_bool(local_classes.derives(cx, attributes.class_of(cx, one), wanted))
        )
    if isinstance(wanted, Tuple) and any(isinstance(item, Struct) for item in wanted.items):
        return cx.run(any, Tuple(tuple(is_instance.run(cx, value, item) for item in wanted.items)))
    if not isinstance(wanted, Known):
        if tuple_items(wanted) is None and not isinstance(wanted, Union):
            cx.reject(TypeError, "isinstance() arg 2 must be a type, a tuple of types, or a union")
        return split(cx, [wanted], lambda known: is_instance.run(cx, value, known), deep=True)

    def test(option: Abstract) -> bool:
        if isinstance(option, Known):
            return bool(folding.evaluate(cx, lambda: isinstance(option.value, wanted.value)))
        if wanted.value is Parameter and not str(cx.frame.globals.get("__name__")).startswith("msc."):
            parameters.tell_apart(cx, option)
        cls = None if cx.frame.in_library else _seen_as(option)
        answer = bool(folding.evaluate(cx, lambda: issubclass(cls or classes.type_of(option), wanted.value)))
        originals = () if cx.frame.in_library else promotion.original_types(cx, option)
        if any(issubclass(cls, wanted.value) != answer for cls in originals):
            cx.need_exact_types()
        return answer

    return python_bool(satisfies(cx, value, test))


@_builtin(type)
def type_of(cx: Interpreter, value: Abstract, /) -> Abstract:
    if not cx.frame.in_library and promotion.original_types(cx, value):
        cx.need_exact_types()
    return dispatch(cx, value, lambda option: attributes.class_of(cx, option))


@_builtin(issubclass)
def is_subclass(cx: Interpreter, cls: Abstract, wanted: Abstract, /) -> Abstract:
    def test(a: Abstract, b: Abstract) -> Abstract:
        if (record := handlers.record_of(a)) is not None:
            return python_bool(handlers.matches(cx, record, b))
        if (cls := local_classes.real(a)) is None or not (isinstance(b, Known) or local_classes.real(b)):
            cx.reject(TypeError, "issubclass() takes classes")
        if not isinstance(b, Known):
            return python_bool(local_classes.derives(cx, a, b))
        return Known(folding.evaluate(cx, lambda: issubclass(cls, b.value)))

    return split(cx, [cls, wanted], test, deep=True)


@_builtin(callable)
def is_callable(cx: Interpreter, value: Abstract, /) -> Abstract:
    return python_bool(satisfies(cx, value, lambda one: any("__call__" in vars(c) for c in cx.type_of(one).__mro__)))


@_builtin(bool, operator.truth)
def to_bool(cx: Interpreter, value: Abstract = FALSE, /) -> Abstract:
    return python_bool(operators.truth(cx, value))


@_builtin(super)
def explicit_super(cx: Interpreter, after: Abstract, receiver: Abstract, /) -> Abstract:
    return make_struct(super, after=after, receiver=receiver)


@_builtin(type.__call__)
def construct(cx: Interpreter, cls: Abstract, /, *args: Abstract, **kwargs: Abstract) -> Abstract:
    return dispatch(cx, cls, lambda one: instances.construct(cx, one, args, kwargs))


@_builtin(*(cls.__new__ for cls in (object, tuple, list, dict, set, BaseException, Exception)))
def new(cx: Interpreter, cls: Abstract, /, *args: Abstract, **kwargs: Abstract) -> Abstract:
    return dispatch(cx, cls, lambda one: instances.new(cx, one, args))


@_builtin(functools.partial)
def partial(cx: Interpreter, function: Abstract, /, *args: Abstract, **kwargs: Abstract) -> Abstract:
    return Struct(functools.partial, ("func", "args", *kwargs), (function, Tuple(args), *kwargs.values()))


@_builtin(sys.setrecursionlimit)
def set_recursion_limit(cx: Interpreter, limit: Abstract, /) -> Abstract:
    cx.warn("`sys.setrecursionlimit` has no effect on compiled code", "set the recursion limit of the loaded artifact")
    return NONE


@_builtin(typing.cast)
def cast(cx: Interpreter, _: Abstract, value: Abstract, /) -> Abstract:
    return value


@_builtin(contextlib.contextmanager)
def context_manager(cx: Interpreter, function: Abstract, /) -> Abstract:
    return partial.run(cx, Known(generators.call_managed), function)


@_builtin(enumerate)
def new_enumerate(cx: Interpreter, iterable: Abstract, start: Abstract | None = None) -> Abstract:
    return generators.builtin_iterator(cx, enumerate, start or Known(0), iterable)


@_builtin(zip)
def new_zip(cx: Interpreter, *sources: Abstract, strict: Abstract = FALSE) -> Abstract:
    return generators.builtin_iterator(cx, zip, strict, *sources)


@_builtin(reversed)
def new_reversed(cx: Interpreter, source: Abstract, /) -> Abstract:
    """Of a list, it starts from the length that the list has now."""
    if isinstance(source, Union):
        return dispatch(cx, source, lambda option: new_reversed.run(cx, option))
    is_list = classes.class_attribute(cx.type_of(source), "__reversed__") is list.__reversed__
    return generators.builtin_iterator(cx, reversed, cx.run(list.__len__, source) if is_list else NONE, source)


@_builtin(operator.index)
def to_index(cx: Interpreter, value: Abstract, /) -> Abstract:
    def convert(one: Abstract) -> Abstract:
        if isinstance(one, Known) and isinstance(one.value, int | np.integer):
            return Known(int(one.value))
        if isinstance(one, Scalar) and (one.dtype.is_integer or cx.type_of(one) is bool):
            return python_int(cx.builder.cast(one.operand, I64))
        if isinstance(one, Array) and not one.shape:
            return convert(operators.getitem(cx, one, Known(())))
        if not classes.is_model_class(cx.type_of(one)) or not (
            method := attributes.special_method(cx, one, "__index__")
        ):
            cx.reject(TypeError, f"'{cx.type_of(one).__name__}' object cannot be interpreted as an integer")
        return cx.call(method)

    return dispatch(cx, value, convert)


@_builtin(str)
def to_str(cx: Interpreter, value: Abstract | None = None, /, *args: Abstract, **kwargs: Abstract) -> Abstract:
    def convert(one: Abstract) -> Abstract:
        if (record := handlers.record_of(one)) is not None and cx.type_of(one) is not type:
            return handlers.message_of(cx, record)
        if args or kwargs:
            return cx.call(Known(bytes.decode), [one, *args], kwargs)
        return folding.try_call(cx, str, [one], {}) or cx.run(formatting.to_str, one)

    return dispatch(cx, value or Known(""), convert)


def _arithmetic(original: Callable[..., Any], special: str) -> UnsplitIntrinsic:
    """A builtin that `numeric` has for numbers, and that calls a special method of anything else."""

    def run(cx: Interpreter, /, *args: Abstract, **kwargs: Abstract) -> Abstract:
        def apply(first: Abstract) -> Abstract:
            cls, rest = cx.type_of(first), args[1:]
            if isinstance(first, Known) and isinstance(first.value, enum.Enum) and isinstance(first.value, int):
                first = Known(int(first.value))
            if (folded := folding.try_call(cx, original, [first, *rest], kwargs)) is not None:
                return folded
            if issubclass(cls, (*classes.NUMBERS, np.ndarray)):
                return calls.call_numeric(cx, numeric.lookup(original), [first, *rest], kwargs)
            if issubclass(cls, str | bytes | bytearray) and original in conversions.PARSERS:
                return cx.call(Known(conversions.PARSERS[original]), [first, *rest], kwargs)
            if (method := attributes.special_method(cx, first, special)) is None:
                cx.reject(TypeError, f"bad operand type for {original.__name__}(): '{cls.__name__}'")
            return cx.call(method, rest, kwargs)

        if not args:
            cx.error(f"`{original.__name__}` takes its first argument by position here")
        return dispatch(cx, args[0], apply)

    return _builtin(original)(run)


def _operators() -> list[UnsplitIntrinsic]:
    def lifted(original: Any, apply: Callable[..., Any], *fixed: Any) -> UnsplitIntrinsic:
        arity = len(inspect.signature(original).parameters)

        def run(cx: Interpreter, *operands: Abstract) -> Abstract:
            if len(operands) != arity:
                cx.reject(TypeError, f"{original.__name__} expected {arity} arguments, got {len(operands)}")
            return apply(cx, *fixed, *operands) or NONE

        return _builtin(original)(run)

    made = [lifted(op, operators.binary, op) for op in operators.SYMBOLS]
    for op in operators.SYMBOLS:
        if (updating := getattr(operator, f"i{op.__name__.rstrip('_')}", None)) is not None:
            made.append(lifted(updating, operators.inplace, op))
    made += [lifted(op, operators.unary, op) for op in (operator.neg, operator.pos, operator.invert)]
    return made + [
        lifted(getattr(operator, name), getattr(operators, name)) for name in ("getitem", "setitem", "delitem")
    ]


ARITHMETIC = [
    _arithmetic(getattr(builtins, n), f"__{n}__") for n in ["int", "float", "complex", "abs", "round", "divmod", "pow"]
]
OPERATORS = _operators()
