"""What the interpreter calls when an operand is a number or an array."""

import operator
from collections.abc import Callable, Mapping
from types import GetSetDescriptorType, WrapperDescriptorType
from typing import Any

import numpy as np

from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric import conversions, indexing, python_numbers, reshaping, views
from msc.compiler.frontend.numeric.arguments import convert, dtype_of, is_array, is_number, is_python, scalar
from msc.compiler.frontend.numeric.catalog import lookup
from msc.compiler.frontend.numeric.contraction import matmul
from msc.compiler.frontend.numeric.elements import unfused_product
from msc.compiler.frontend.numeric.list_cases import with_index_dtypes, with_list_dtypes
from msc.compiler.frontend.numeric.ufuncs import SAME_KIND, call_ufunc, loop_dtypes
from msc.compiler.frontend.values import NONE, NOT_IMPLEMENTED, Abstract, Known, Scalar, bound_method
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, DType
from msc.compiler.library.bfloat16 import BFloat16Array
from msc.sparse.row_gradient import RowGradient

__all__ = ["binary", "cast", "getattr", "getitem", "inplace", "lookup", "setattr", "setitem", "truth", "unary"]

Operator = Callable[..., Any]
_UFUNCS: Mapping[Operator, np.ufunc] = {
    operator.add: np.add,
    operator.sub: np.subtract,
    operator.mul: np.multiply,
    operator.truediv: np.divide,
    operator.floordiv: np.floor_divide,
    operator.mod: np.remainder,
    operator.pow: np.power,
    operator.matmul: np.matmul,
    operator.lshift: np.left_shift,
    operator.rshift: np.right_shift,
    operator.and_: np.bitwise_and,
    operator.or_: np.bitwise_or,
    operator.xor: np.bitwise_xor,
    operator.eq: np.equal,
    operator.ne: np.not_equal,
    operator.lt: np.less,
    operator.le: np.less_equal,
    operator.gt: np.greater,
    operator.ge: np.greater_equal,
    operator.neg: np.negative,
    operator.pos: np.positive,
    operator.invert: np.invert,
    operator.abs: np.absolute,
}


def _with_numpy(cx: Context, op: Operator, a: Abstract, b: Abstract, out: Abstract) -> Abstract:
    if op is operator.matmul:
        return matmul(cx, a, b, out)
    if op is operator.pow and is_array(a) and isinstance(b, Known) and type(b.value) is int and b.value == 2:
        return call_ufunc(cx, np.square, a, out=out)
    if op is operator.mul and is_number(a) and is_number(b):
        dtype = loop_dtypes(cx, np.multiply, [a, b, None], None, SAME_KIND)[-1]
        if dtype.is_complex:
            return scalar(unfused_product(cx.builder, convert(cx, a, dtype), convert(cx, b, dtype)))
    return call_ufunc(cx, _UFUNCS[op], a, b, out=out)


def _is_operand(cx: Context, op: Operator, value: Abstract, other: Abstract) -> bool:
    if is_number(value) or is_array(value):
        return True
    repeats = op is operator.mul and not is_array(other)  # `[0] * n` is the sequence's, for a NumPy integer too
    return not is_python(other) and not repeats and issubclass(cx.type_of(value), list | tuple | range)


def _equal_to_object(cx: Context, op: Operator, array: Abstract, other: Abstract) -> Abstract:
    """NumPy compares each item with an object that isn't a number."""
    if not issubclass(cx.type_of(other), str | bytes | type(None)):
        if not hasattr(cx.type_of(other), "__array__"):
            cx.error(f"comparing an array with a '{cx.type_of(other).__name__}' is not supported")
        return call_ufunc(cx, _UFUNCS[op], array, other)
    return cx.call(Known(np.full_like), [array, Known(op is operator.ne), Known(bool)])


def binary(cx: Context, op: Operator, a: Abstract, b: Abstract) -> Abstract:
    if op in (operator.eq, operator.ne):
        for array, other in ((a, b), (b, a)):
            if is_array(array) and not _is_operand(cx, op, other, array):
                return _equal_to_object(cx, op, array, other)
    if op not in _UFUNCS or not (_is_operand(cx, op, a, b) and _is_operand(cx, op, b, a)):
        return NOT_IMPLEMENTED
    if is_python(a) and is_python(b):
        return python_numbers.binary(cx, _UFUNCS[op].__name__, a, b)
    return with_list_dtypes(cx, [a, b], lambda x, y: _with_numpy(cx, op, x, y, NONE))


def inplace(cx: Context, op: Operator, a: Abstract, b: Abstract) -> Abstract:
    if cx.type_of(b) in (BFloat16Array, RowGradient):
        return cx.call(Known(_UFUNCS[op]), [a, b], {"out": a})
    if not _is_operand(cx, op, b, a):
        return NOT_IMPLEMENTED
    with_list_dtypes(cx, [b], lambda y: _with_numpy(cx, op, a, y, a))
    return a


def unary(cx: Context, op: Operator, a: Abstract) -> Abstract:
    return python_numbers.unary(cx, _UFUNCS[op].__name__, a) if is_python(a) else call_ufunc(cx, _UFUNCS[op], a)


def truth(cx: Context, a: Abstract) -> Abstract:
    b, number = cx.builder, conversions.for_truth(cx, a)
    operand = convert(cx, number, dtype_of(cx, number))
    if operand.type is DType.I64:  # as a comparison, a branch on it teaches the facts
        return scalar(b.apply("not_equal", operand, 0), True)
    return scalar(b.current(b.cast(operand, BOOL)), True)


def cast(cx: Context, value: Scalar, dtype: DType) -> Operand:
    return cx.builder.cast(value.operand, dtype)


def getitem(cx: Context, a: Abstract, key: Abstract) -> Abstract:
    if is_python(a):
        cx.reject(TypeError, f"'{cx.type_of(a).__name__}' object is not subscriptable")
    return with_index_dtypes(cx, key, lambda one: indexing.getitem(cx, a, one))


def setitem(cx: Context, a: Abstract, key: Abstract, value: Abstract) -> None:
    def store(one: Abstract) -> Abstract:
        indexing.setitem(cx, a, one, value)
        return NONE

    with_index_dtypes(cx, key, store)


def _member(cls: type, name: str) -> Any:
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)


def getattr(cx: Context, a: Abstract, name: str) -> Abstract | None:
    """A NumPy scalar has the attributes of an array, and they mean the same."""
    cls = cx.type_of(a)
    if (member := _member(cls, name)) is None:
        return None
    if name in ("real", "imag"):
        return views.real(cx, a) if name == "real" else views.imag(cx, a)
    if not is_python(a):
        member = _member(np.ndarray, name) or _member(int if dtype_of(cx, a).is_integer else float, name)
    is_special = (is_python(a) or is_array(a)) and isinstance(
        member, WrapperDescriptorType
    )  # the Python library has these
    if member is None or (lookup(member) is None and not is_special):
        cx.error(f"{cls.__name__}.{name} is not supported")
    return cx.call(Known(member), [a]) if isinstance(member, GetSetDescriptorType) else bound_method(Known(member), a)


def setattr(cx: Context, a: Abstract, name: str, value: Abstract) -> None:
    if not is_array(a) or name not in ("real", "imag", "flat", "shape"):
        cx.error(f"assigning to {cx.type_of(a).__name__}.{name} is not supported")
    if name == "shape":
        reshaping.assign_shape(cx, a, value)
    elif name == "flat":
        cx.call(Known(np.put), [a, cx.call(Known(np.arange), [views.size(cx, a)]), value])
    else:
        setitem(cx, views.real(cx, a) if name == "real" else views.imag(cx, a), Known(...), value)
