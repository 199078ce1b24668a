"""Buffers and records. No access is checked: the front end emits a `check` where one is due."""

import math
from typing import Any

import numpy as np

from msc.compiler.ir.nodes import Effect, Op, Primitive
from msc.compiler.ir.types import BOOL, I64, RECORD, DType, Ref, Tensor, is_counted
from msc.compiler.primitives.rules import element_of, require, require_signature, types_of


def _numpy_element(op: Op) -> Any:
    element = element_of(op.result)
    return element.numpy if isinstance(element, DType) else object


def _check_alloc(op: Op) -> None:
    require(isinstance(op.result.type, Ref), "gives a ref")
    require_signature(op, [I64] * len(op.operands), [op.result.type])


def _allocate(op: Op, *sizes: int) -> Any:
    dtype = _numpy_element(op)
    return (np.empty if dtype is object else np.zeros)(math.prod(map(int, sizes)), dtype)


# alloc(sizes): numbers are undefined, counted elements are null. Running out of memory raises MemoryError,
# which no pass need preserve. Memory planning sets `place` to "stack" or "scratch" where the arena is not needed.
ALLOC = Primitive("alloc", _check_alloc, Effect.ALLOCATE, _allocate)


def _check_thaw(op: Op) -> None:
    require(isinstance(op.operands[0].type, Tensor) and isinstance(op.result.type, Ref), "turns a tensor into a ref")
    require(element_of(op.operands[0]) == element_of(op.result), "keeps the element type")


# thaw(tensor): a fresh ref with the same elements.
THAW = Primitive("thaw", _check_thaw, Effect.ALLOCATE, lambda op, tensor: tensor.copy())


def _check_freeze(op: Op) -> None:
    element = element_of(op.result)
    require(isinstance(op.result.type, Tensor), "gives a tensor")
    require(isinstance(op.operands[0].type, Ref) and element_of(op.operands[0]) == element, "takes a like ref")


# freeze(ref): the same memory as a tensor, for a ref that nothing writes from here on.
FREEZE = Primitive("freeze", _check_freeze, evaluate=lambda op, ref: ref)

LOAD = Primitive(
    "load",
    lambda op: require_signature(op, [op.operands[0].type, I64], [element_of(op.operands[0])]),
    lambda op: Effect.READ if isinstance(op.operands[0].type, Ref) else Effect.NONE,
    lambda op, array, index: array[index],
)


def _check_store(op: Op) -> None:
    require(isinstance(op.operands[0].type, Ref), "writes to a ref")
    require_signature(op, [op.operands[0].type, I64, element_of(op.operands[0])], [])


# store(ref, index, value). With `summed`, it adds a term to the element, and the order of such terms is free.
# With `running`, the value is a running total of NumPy's, whose terms may be regrouped.
STORE = Primitive("store", _check_store, Effect.WRITE, lambda op, ref, index, value: ref.__setitem__(index, value))


COMBINERS = ("add", "minimum", "maximum", "bitwise_and", "bitwise_or", "bitwise_xor")


def _check_combine(op: Op) -> None:
    _check_store(op)
    dtype, name = op.operands[2].type, op.attributes.get("op")
    is_word = isinstance(dtype, DType) and dtype.is_integer and dtype.bytes >= 4
    require(name == "replace" or (name in COMBINERS and is_word), "replaces, or joins integers of 4 or 8 bytes")


def _combine(op: Op, ref: Any, index: int, value: Any) -> None:
    name = op.attributes["op"]
    ref[index] = value if name == "replace" else getattr(np, name)(ref[index], value)


# combine(ref, index, value) {op}: updates an element in one step, so that the points of a GPU's forall may share it.
# Those that "replace" one element all give it the same value.
COMBINE = Primitive("combine", _check_combine, Effect.WRITE, _combine)
WRITES = (STORE, COMBINE)


def _check_length(op: Op) -> None:
    element_of(op.operands[0])
    require_signature(op, [op.operands[0].type], [I64])


# length(array): its number of elements, 0 for null.
LENGTH = Primitive("length", _check_length, evaluate=lambda op, array: 0 if array is None else len(array))


def _check_reinterpret(op: Op) -> None:
    (source,) = op.operands
    require(type(source.type) is type(op.result.type), "keeps a ref a ref")
    require(not is_counted(element_of(source)) and not is_counted(element_of(op.result)), "applies to numbers")


def _reinterpret(op: Op, array: Any) -> Any:
    width = _numpy_element(op).itemsize
    return None if array is None else array.view(np.uint8)[: array.nbytes // width * width].view(_numpy_element(op))


# reinterpret(ref): the same memory, as elements of another type.
REINTERPRET = Primitive("reinterpret", _check_reinterpret, evaluate=_reinterpret)

# regroup(ref, agrees[, original]): the same ref, which the model has reshaped, as a view or as a copy of `original`.
# NumPy makes the same choice only if `agrees`. Where a write would show that, a pass turns the flag into a check,
# or with {copies}, which says that NumPy otherwise copies the whole buffer, into that copy.
REGROUP = Primitive(
    "regroup",
    lambda op: require_signature(
        op, [op.result.type, BOOL, *[op.result.type] * (len(op.operands) > 2)], [op.result.type]
    ),
    evaluate=lambda op, ref, agrees, *_: ref.copy() if "copies" in op.attributes and not agrees else ref,
)

# global {array}: the context's own, writable copy of a build-time array. The same ref each time.
# With `shares`, it is only this rank's box of the array. Each rank has a row there: its group, and then for each axis
# of a grid the size, and the range that the rank holds.
SHARES = "shares"
GLOBAL = Primitive("global", lambda op: require_signature(op, [], [Ref(op.attributes["array"].dtype)]))

# constant {array}: a build-time array that nothing writes.
CONSTANT = Primitive(
    "constant",
    lambda op: require_signature(op, [], [Tensor(op.attributes["array"].dtype)]),
    evaluate=lambda op: op.attributes["array"].data,
)


def _check_record(op: Op) -> None:
    counted = [is_counted(field.type) for field in op.operands]
    require(counted == sorted(counted, reverse=True), "counted fields come first")
    require(DType.C128 not in types_of(op.operands), "a field has at most 8 bytes")
    require_signature(op, types_of(op.operands), [RECORD])


NEW_RECORD = Primitive("record", _check_record, Effect.ALLOCATE, lambda op, *fields: list(fields))

GET_FIELD = Primitive(
    "get_field",
    lambda op: require_signature(op, [RECORD], [op.result.type]),
    Effect.READ,
    lambda op, record: record[op.attributes["slot"]],
)

SET_FIELD = Primitive(
    "set_field",
    lambda op: require_signature(op, [RECORD, op.operands[-1].type], []),
    Effect.WRITE,
    lambda op, record, value: record.__setitem__(op.attributes["slot"], value),
)

# state: the record that lasts from call to call. It starts as nulls and zeros.
STATE = Primitive("state", lambda op: require_signature(op, [], [RECORD]))


def _check_same(op: Op) -> None:
    require(is_counted(op.operands[0].type), "compares counted values")
    require_signature(op, [op.operands[0].type] * 2, [BOOL])


SAME = Primitive("same", _check_same, evaluate=lambda op, a, b: np.bool_(a is b))

# release(value): the block that defined the value gives it up now rather than at its end.
RELEASE = Primitive(
    "release", lambda op: require_signature(op, [op.operands[0].type], []), Effect.WRITE, lambda op, value: None
)

PRIMITIVES = (
    *(ALLOC, THAW, FREEZE, LOAD, STORE, COMBINE, LENGTH, REINTERPRET, REGROUP, GLOBAL, CONSTANT),
    *(NEW_RECORD, GET_FIELD, SET_FIELD, STATE, SAME, RELEASE),
)
