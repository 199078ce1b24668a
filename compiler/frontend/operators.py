"""Python's operators, truth and subscripts: folded, handed to `numeric`, or sent to the operands' special methods."""

from __future__ import annotations

import collections
import enum
import operator
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from msc.compiler.frontend import (
    attributes,
    classes,
    folding,
    functions,
    handlers,
    limits,
    local_classes,
    mixed_operands,
    promotion,
    storage,
)
from msc.compiler.frontend.buffers import index_of
from msc.compiler.frontend.classes import is_numeric
from msc.compiler.frontend.numeric import protocol as numeric
from msc.compiler.frontend.sources import is_foreign, is_standard
from msc.compiler.frontend.unions import dispatch, satisfies, split
from msc.compiler.frontend.values import (
    NONE,
    NOT_IMPLEMENTED,
    NOTHING,
    Abstract,
    Heap,
    Known,
    Scalar,
    Slice,
    Static,
    Struct,
    Union,
    is_none,
    make_tuple,
    normalised,
    python_bool,
    tuple_items,
)
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL
from msc.compiler.ir.values import FALSE, TRUE
from msc.compiler.library.numpy import sequences
from msc.compiler.library.python import enums, equality
from msc.compiler.primitives import memory

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

Operator = Callable[..., Any]
SYMBOLS: dict[Operator, str] = {
    **{operator.add: "+", operator.sub: "-", operator.mul: "*", operator.truediv: "/", operator.floordiv: "//"},
    **{operator.mod: "%", operator.pow: "**", operator.matmul: "@", operator.lshift: "<<", operator.rshift: ">>"},
    **{operator.and_: "&", operator.or_: "|", operator.xor: "^", operator.eq: "==", operator.ne: "!="},
    **{operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">="},
}
_SWAPPED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}


def _as_number(value: Abstract) -> Abstract:
    """An `IntEnum` member as its int."""
    is_member = isinstance(value, Known) and isinstance(value.value, enum.Enum) and isinstance(value.value, int)
    return Known(int(value.value)) if is_member and isinstance(value, Known) else value


def _is_inert(value: Abstract) -> bool:
    """Whether operators on the value can run at build time."""
    if not isinstance(value, Known):
        return False
    if isinstance(value.value, enum.Enum):
        own = (base for base in type(value.value).__mro__ if classes.is_model_class(base))
        return not any(
            name[:2] == "__" and name != "__new__" and _is_own(f) for b in own for name, f in vars(b).items()
        )
    return folding.is_plain(value.value)


def _is_own(member: object) -> bool:
    return isinstance(member, types.FunctionType) and member.__module__ != "enum"


def _fold(cx: Interpreter, op: Operator, *operands: Abstract) -> Abstract:
    known = [operand.value for operand in operands if isinstance(operand, Known)]
    if len(known) < len(operands):
        cx.need_constant(f"the operands of `{op.__name__}`")
    return Known(folding.evaluate(cx, lambda: op(*known)))


def binary(cx: Interpreter, op: Operator, a: Abstract, b: Abstract) -> Abstract:
    if isinstance(a, Union) or isinstance(b, Union):
        if op in (operator.eq, operator.ne) and _are_symbols(a, b):
            same = identical(cx, a, b)
            return python_bool(same if op is operator.eq else cx.builder.apply("invert", same))
        return split(cx, [a, b], lambda x, y: binary(cx, op, x, y))
    if isinstance(a, Known) and isinstance(b, Known) and _is_inert(a) and _is_inert(b):
        limits.check_constant(cx, op, a.value, b.value)
        return _fold(cx, op, a, b)
    if op not in (operator.eq, operator.ne):
        a, b = mixed_operands.as_numpy_sees(cx, op, a, b)
    if _is_arithmetic(a, b) or _is_arithmetic(b, a):
        x, y = _as_number(a), _as_number(b)
        result = split(cx, [x, y], lambda x, y: numeric.binary(cx, op, x, y), deep=True)
        if not _is_declined(result):
            return promotion.follow(cx, [x, y], normalised(result), weak=True)
    name = op.__name__.rstrip("_")
    attempts = [(a, f"__{name}__", b), (b, f"__{_SWAPPED.get(name, 'r' + name)}__", a)]
    if classes.type_of(b) is classes.type_of(a):
        attempts = attempts if name in _SWAPPED else attempts[:1]
    elif issubclass(classes.type_of(b), classes.type_of(a)):
        overridden = classes.class_attribute(classes.type_of(b), attempts[1][1])
        attempts = attempts[:: 1 if overridden is classes.class_attribute(classes.type_of(a), attempts[1][1]) else -1]
    return _try_methods(cx, attempts, lambda: _no_method(cx, op, a, b))


def _is_arithmetic(one: Abstract, other: Abstract) -> bool:
    is_object = classes.is_model_class(classes.type_of(other)) and not is_numeric(other)
    return is_numeric(one) and not (is_object and _as_number(other) is other)


def _are_symbols(*values: Abstract) -> bool:
    """Whether all the options are None or members of plain enums, which are equal only to themselves."""
    options = [option for value in values for option in (value.options if isinstance(value, Union) else [value])]
    known = [option.value for option in options if isinstance(option, Known) and _is_inert(option)]
    symbols = [
        item for item in known if item is None or (isinstance(item, enum.Enum) and not isinstance(item, int | str))
    ]
    return len(symbols) + options.count(NOTHING) == len(options)


def _is_declined(value: Abstract) -> bool:
    return isinstance(value, Known) and value.value is NotImplemented


def _try_methods(
    cx: Interpreter, attempts: list[tuple[Abstract, str, Abstract]], last: Callable[[], Abstract]
) -> Abstract:
    if not attempts:
        return last()
    (owner, name, other), rest = attempts[0], attempts[1:]
    is_number = is_numeric(owner) or (isinstance(owner, Known) and isinstance(owner.value, classes.NUMBERS))
    method = None if is_number or owner is NONE else attributes.special_method(cx, owner, name)
    if isinstance(method, Struct) and not _is_compilable(cx, method["__func__"]):
        method = None
    result = NOT_IMPLEMENTED if method is None else cx.call(method, [other])
    if isinstance(result, Union) and satisfies(cx, result, _is_declined) != FALSE:
        return dispatch(cx, result, lambda option: _try_methods(cx, rest, last) if _is_declined(option) else option)
    return _try_methods(cx, rest, last) if _is_declined(result) else result


def _is_compilable(cx: Interpreter, method: Abstract) -> bool:
    """False for the comparisons of classes, functions and dtypes, where only identity is left to try."""
    owner = getattr(method.value, "__objclass__", None) if isinstance(method, Known) else None
    return not (
        isinstance(owner, type) and issubclass(owner, type | np.dtype | types.NoneType | types.BuiltinFunctionType)
    )


def _no_method(cx: Interpreter, op: Operator, a: Abstract, b: Abstract) -> Abstract:
    if op is operator.eq:
        return python_bool(identical(cx, a, b))
    if op is operator.ne:
        return python_bool(cx.builder.apply("invert", truth(cx, binary(cx, operator.eq, a, b))))
    left, right = classes.type_of(a).__name__, classes.type_of(b).__name__
    if op.__name__ in _SWAPPED:
        cx.reject(TypeError, f"'{SYMBOLS[op]}' not supported between instances of '{left}' and '{right}'")
    cx.reject(TypeError, f"unsupported operand type(s) for {SYMBOLS[op]}: '{left}' and '{right}'")


def inplace(cx: Interpreter, op: Operator, a: Abstract, b: Abstract) -> Abstract:
    if isinstance(a, Union):
        return dispatch(cx, a, lambda option: inplace(cx, op, option, b))
    if is_numeric(a) and not isinstance(a, Scalar):

        def update(other: Abstract) -> Abstract:
            if _is_declined(numeric.inplace(cx, op, a, _as_number(other))):
                return _no_method(cx, op, a, other)
            return NONE

        split(cx, [b], lambda one: update(mixed_operands.as_numpy_sees(cx, op, a, one)[1]), deep=True)
        return a
    if classes.type_of(a) in (list, collections.deque):
        if isinstance(b, Union) and any(map(mixed_operands.is_numpy, b.options)):
            return dispatch(cx, b, lambda option: inplace(cx, op, a, option))
        if mixed_operands.is_numpy(b) and (op is operator.add or classes.type_of(b) is np.ndarray):
            return binary(cx, op, a, b)  # CPython asks a number on the right before a sequence on the left
    return _try_methods(cx, [(a, f"__i{op.__name__.rstrip('_')}__", b)], lambda: binary(cx, op, a, b))


def unary(cx: Interpreter, op: Operator, value: Abstract) -> Abstract:
    if isinstance(value, Union):
        return dispatch(cx, value, lambda option: unary(cx, op, option))
    if isinstance(value, Known) and _is_inert(value):
        return _fold(cx, op, value)
    if is_numeric(value):
        return promotion.follow(cx, [value], normalised(numeric.unary(cx, op, value)), weak=True)
    if (method := attributes.special_method(cx, value, f"__{op.__name__}__")) is None:
        cx.reject(TypeError, f"bad operand type for unary {op.__name__}: '{classes.type_of(value).__name__}'")
    return cx.call(method)


def truth(cx: Interpreter, value: Abstract) -> Operand:
    match value:
        case Scalar(operand, dtype) if dtype is BOOL:
            return operand
        case Known(item) if _is_inert(value) or isinstance(item, range | type):
            return TRUE if item else FALSE
        case Union():
            return truth(cx, dispatch(cx, value, lambda option: python_bool(truth(cx, option))))
    if is_numeric(value):
        return truth(cx, numeric.truth(cx, value))
    if (method := attributes.special_method(cx, value, "__bool__")) is not None:
        return truth(cx, cx.call(method))
    return TRUE if attributes.special_method(cx, value, "__len__") is None else truth(cx, cx.run(len, value))


def identical(cx: Interpreter, a: Abstract, b: Abstract) -> Operand:
    if isinstance(b, Union) and not isinstance(a, Union):
        a, b = b, a
    if isinstance(a, Union):
        is_fixed = isinstance(b, Known) and type(b.value) is not bool and id(b.value) not in cx.heap.persistent
        if is_fixed and (is_none(b) or not any(map(handlers.is_caught, a.options))):
            return satisfies(cx, a, lambda option: identical(cx, option, b) == TRUE)
        return truth(cx, dispatch(cx, a, lambda option: python_bool(identical(cx, option, b))))
    if handlers.is_caught(a) or handlers.is_caught(b):
        return handlers.identical(cx, a, b) if handlers.is_caught(a) else handlers.identical(cx, b, a)
    if local_classes.real(a) and local_classes.real(b) and (isinstance(a, Struct) or isinstance(b, Struct)):
        return local_classes.derives(cx, a, b) if local_classes.real(a) is local_classes.real(b) else FALSE
    if classes.type_of(a) is not classes.type_of(b):
        return FALSE
    if isinstance(a, Known) and isinstance(b, Known):
        return TRUE if a.value is b.value else FALSE
    if classes.type_of(a) is bool:
        return cx.builder.apply("equal", truth(cx, a), truth(cx, b))
    a, b = cx.heap.resolve(cx, a), cx.heap.resolve(cx, b)
    if isinstance(a, Heap) and isinstance(b, Heap):
        return cx.builder.emit(memory.SAME, [a.record, b.record], [BOOL])[0]
    if a is b or isinstance(a, Static | Heap) or isinstance(b, Static | Heap):
        return TRUE if a == b else FALSE
    if classes.type_of(a) is types.FunctionType:
        if not (isinstance(a, Struct) and isinstance(b, Struct) and a.names[0] == b.names[0]):
            return FALSE
        return identical(cx, functions.namespace_of(cx, a), functions.namespace_of(cx, b))
    if classes.is_frozen(classes.type_of(a)):
        cx.heap.box(classes.type_of(a))
    if is_standard(cx.filename):
        return FALSE  # it asks only to save an `==`
    cx.error(f"`is` between two values of type `{classes.type_of(a).__name__}` is not supported", "compare with `==`")


def contains(cx: Interpreter, container: Abstract, item: Abstract) -> Operand:
    if isinstance(container, Union):
        return truth(cx, dispatch(cx, container, lambda option: python_bool(contains(cx, option, item))))
    if (folded := folding.try_call(cx, operator.contains, [container, item], {})) is not None:
        return truth(cx, folded)
    if isinstance(container, Known) and isinstance(container.value, enum.Flag) and _is_inert(container):
        return truth(cx, dispatch(cx, item, lambda one: _fold(cx, operator.contains, container, one)))
    if is_numeric(container):
        return truth(cx, cx.run(np.any, binary(cx, operator.eq, container, item)))
    method = attributes.special_method(cx, container, "__contains__")
    return truth(cx, cx.call(method, [item]) if method else cx.run(equality.is_among, container, item))


def _as_key(key: Abstract) -> Abstract:
    """Slices reach `numeric` in one form."""
    if isinstance(key, Known) and isinstance(key.value, slice):
        return Slice(Known(key.value.start), Known(key.value.stop), Known(key.value.step))
    items = tuple_items(key)
    return _as_number(key) if items is None else make_tuple([_as_key(item) for item in items])


def _with_key(cx: Interpreter, array: Abstract, key: Abstract, use: Callable[[Abstract], Abstract]) -> Abstract:
    """`use(key)` for each form that it may take. A tuple whose length only a run knows has one for each length."""

    def of_one_type(one: Abstract) -> Abstract:
        if not (isinstance(one, Heap) and issubclass(one.cls, tuple)):
            return use(_as_key(one))
        rank = attributes.get(cx, array, "ndim")
        assert isinstance(rank, Known)
        count = index_of(cx, cx.run(sequences.subscript_length, one, rank))

        def of_length(length: Abstract) -> Abstract:
            assert isinstance(length, Known)
            return _with_key(cx, array, make_tuple([getitem(cx, one, Known(at)) for at in range(length.value)]), use)

        return dispatch(cx, Union(count, (NOTHING, *map(Known, range(1, max(rank.value, 1) + 1)))), of_length)

    return split(cx, [key], of_one_type, deep=True)


def getitem(cx: Interpreter, owner: Abstract, key: Abstract) -> Abstract:
    if isinstance(owner, Union):
        return dispatch(cx, owner, lambda option: getitem(cx, option, key))
    if is_numeric(owner) or (isinstance(owner, Known) and isinstance(owner.value, np.generic)):
        return _with_key(cx, owner, key, lambda one: normalised(numeric.getitem(cx, owner, one)))
    if (found := storage.constant_item(cx, owner, key)) is not None:
        return found
    if isinstance(owner, Known) and isinstance(owner.value, enum.EnumMeta):
        return cx.run(enums.member_named, owner, key)
    if isinstance(owner, Known) and type(owner.value).__module__ == "typing":
        return _fold(cx, operator.getitem, owner, key)
    if isinstance(owner, Known) and isinstance(owner.value, type):
        hook = getattr(classes.class_attribute(owner.value, "__class_getitem__"), "__func__", None)
        if isinstance(hook, types.FunctionType) and not is_foreign(hook):
            return cx.run(hook, owner, key)
        if not hasattr(type(owner.value), "__getitem__"):
            return owner  # a generic alias such as `Stack[int]`
    return split(cx, [key], lambda option: cx.call(_subscript(cx, owner, "__getitem__"), [option]))


def setitem(cx: Interpreter, owner: Abstract, key: Abstract, value: Abstract) -> None:
    if isinstance(owner, Union):
        dispatch(cx, owner, lambda option: setitem(cx, option, key, value))
    elif is_numeric(owner):

        def store(one: Abstract) -> Abstract:
            return split(cx, [value], lambda item: numeric.setitem(cx, owner, one, _as_number(item)), deep=True)

        _with_key(cx, owner, key, store)
    else:
        split(cx, [key], lambda option: cx.call(_subscript(cx, owner, "__setitem__"), [option, value]))


def delitem(cx: Interpreter, owner: Abstract, key: Abstract) -> None:
    split(cx, [owner, key], lambda one, option: cx.call(_subscript(cx, one, "__delitem__"), [option]))


def _subscript(cx: Interpreter, owner: Abstract, name: str) -> Abstract:
    if (method := attributes.special_method(cx, owner, name)) is None:
        action = {"__getitem__": "is not subscriptable", "__setitem__": "does not support item assignment"}
        cx.reject(TypeError, f"'{classes.type_of(owner).__name__}' object {action.get(name, 'has no item deletion')}")
    return method
