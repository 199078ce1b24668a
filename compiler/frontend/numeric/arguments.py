"""Reading abstract values as what an intrinsic needs: a constant, a dtype, an integer, a shape, a scalar operand."""

import math
import warnings
from typing import Any

import numpy as np

from msc.compiler.builder import as_index
from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric.checks import check, may_raise
from msc.compiler.frontend.values import Abstract, Array, Known, Scalar, make_tuple, python_int
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, F64, I64, MAX_SIZE, DType
from msc.compiler.library.numpy.python_scalars import INT_OVERFLOW
from msc.compiler.primitives.identities import constant, constant_value

Number = Scalar | Known
"""A Python or NumPy scalar."""

_PYTHON_DTYPES = ((bool, BOOL), (int, I64), (float, F64), (complex, DType.C128))


def is_number(value: Abstract) -> bool:
    if isinstance(value, Known):
        return isinstance(value.value, int | float | complex | np.number | np.bool_)
    return isinstance(value, Scalar)


def is_python(value: Abstract) -> bool:
    """Whether `value` is one of Python's own numbers, which are weak in promotion."""
    if isinstance(value, Known):
        return is_number(value) and not isinstance(value.value, np.generic)
    return isinstance(value, Scalar) and value.python


def is_array(value: Abstract) -> bool:
    return isinstance(value, Array) or (isinstance(value, Known) and isinstance(value.value, np.ndarray))


def known(cx: Context, value: Abstract, what: str) -> Any:
    """The build-time object that `value` is; a list of constants reads as a tuple."""
    if isinstance(value, Known):
        return value.value
    if isinstance(value, Scalar) and (number := constant_value(cx.builder.current(value.operand))) is not None:
        return number.item()
    if not isinstance(value, Scalar | Array) and (items := cx.items(value)) is not None:
        return tuple(known(cx, item, what) for item in items)
    cx.need_constant(what)


def ir_dtype(cx: Context, spelling: Any) -> DType:
    try:
        dtype = np.dtype(spelling)
    except TypeError as error:
        cx.reject(TypeError, str(error))
    if dtype.kind not in "biufc" or not dtype.isnative or dtype.char in "gG":
        cx.error(f"arrays of dtype {dtype} are not supported", "use bool, or an integer, float or complex dtype")
    return DType.of(dtype)


def dtype_argument(cx: Context, value: Abstract) -> DType | None:
    spelling = known(cx, value, "the dtype")
    return None if spelling is None else ir_dtype(cx, spelling)


def dtype_of(cx: Context, value: Abstract) -> DType:
    """The dtype of an array or a number; for a Python number, the one that `np.asarray` would give it."""
    if isinstance(value, Scalar | Array):
        return value.dtype
    assert isinstance(value, Known)
    if not is_python(value):
        return ir_dtype(cx, value.value.dtype)
    if isinstance(value.value, int) and 2**63 <= value.value < 2**64:
        return DType.U64
    return next(dtype for cls, dtype in _PYTHON_DTYPES if isinstance(value.value, cls))


def scalar(operand: Operand, python: bool = False) -> Number:
    """The abstract value of a scalar operand."""
    assert isinstance(operand.type, DType)
    if (number := constant_value(operand)) is not None:
        return Known(number.item() if python else number)
    return Scalar(operand, operand.type, python)


def integer(index: Index) -> Abstract:
    return python_int(index) if index.constant is None else Known(index.constant)


def integers(cx: Context, indices: tuple[Index, ...]) -> Abstract:
    return make_tuple([integer(cx.builder.facts.simplify(index)) for index in indices])


def truncated(cx: Context, number: Operand) -> Index:
    """`int(number)` for a float operand."""
    b = cx.builder
    x = b.cast(number, F64)
    if may_raise(cx):
        size = b.apply("absolute", x)
        check(cx, b.apply("equal", x, x), ValueError, "cannot convert float NaN to integer")
        finite = b.apply("less", size, constant(math.inf, F64))
        check(cx, finite, OverflowError, "cannot convert float infinity to integer")
        limits = b.apply("less_equal", constant(-(2.0**63), F64), x), b.apply("less", x, constant(2.0**63, F64))
        check(cx, b.all_of(limits), OverflowError, INT_OVERFLOW)
    return as_index(b.cast(x, I64))


def convert(cx: Context, value: Abstract, dtype: DType) -> Operand:
    """A number as an operand of `dtype`. A NumPy scalar is cast; a Python number must fit."""
    b = cx.builder
    if isinstance(value, Known):
        try:
            with warnings.catch_warnings(action="ignore"):
                number = np.array(value.value, dtype.numpy) if is_python(value) else value.value.astype(dtype.numpy)
        except (OverflowError, ValueError, TypeError) as error:
            cx.reject(type(error), str(error))
        return constant(number[()], dtype)
    assert isinstance(value, Scalar)
    if value.python and value.dtype.is_complex and dtype.kind in "iuf":
        cx.reject(TypeError, "a complex number can't be converted to a real dtype")
    if value.python and dtype.is_integer and value.dtype is not BOOL:
        return fitted(cx, value.operand, dtype)
    return b.cast(value.operand, dtype)


def fitted(cx: Context, number: Operand, dtype: DType) -> Operand:
    """A float or i64 operand as an integer of `dtype`, which it must fit."""
    b, limits = cx.builder, np.iinfo(dtype.numpy)
    whole = number if isinstance(number, Index) else truncated(cx, number)
    if dtype is not I64 and may_raise(cx):
        inside = b.apply("less_equal", limits.min, whole), b.apply("less_equal", whole, min(limits.max, 2**63 - 1))
        check(cx, b.all_of(inside), OverflowError, f"Python integer {{}} out of bounds for {dtype.numpy}", whole)
    return b.cast(whole, dtype)


def index_of(cx: Context, value: Abstract) -> Index:
    """`operator.index(value)`."""
    b = cx.builder
    if isinstance(value, Known) and hasattr(value.value, "__index__") and np.ndim(value.value) == 0:
        return Index.of(max(min(value.value.__index__(), 2**63 - 1), -(2**63)))
    if isinstance(value, Scalar) and (value.dtype.is_integer or (value.dtype is BOOL and value.python)):
        return as_index(b.cast(value.operand, I64))
    if isinstance(value, Array) and value.dtype.is_integer and not value.shape:
        return as_index(b.cast(b.load(value.ref, value.offset), I64))
    cx.reject(TypeError, f"'{cx.type_of(value).__name__}' object cannot be interpreted as an integer")


def indices_of(cx: Context, value: Abstract, what: str) -> tuple[Index, ...]:
    """An integer or a sequence of them, whose length must be known."""
    b = cx.builder
    if is_number(value):
        return (index_of(cx, value),)
    if isinstance(value, Known) and isinstance(value.value, np.ndarray):
        return tuple(index_of(cx, Known(item)) for item in value.value.ravel())
    if isinstance(value, Array) and len(value.shape) == 1 and value.dtype.is_integer:
        if (count := b.facts.simplify(value.shape[0]).constant) is not None:
            return tuple(
                as_index(b.cast(b.load(value.ref, value.offset + k * value.strides[0]), I64)) for k in range(count)
            )
    elif (items := cx.items(value)) is not None:
        return tuple(index_of(cx, item) for item in items)
    cx.need_constant(f"the length of {what}")


def checked_size(cx: Context, size: Index) -> Index:
    b = cx.builder
    check(cx, b.apply("less_equal", 0, size), ValueError, "negative dimensions are not allowed")
    if not all(value.is_size for value in size.values):
        check(cx, b.apply("less_equal", size, MAX_SIZE), ValueError, "array is too big")
    return b.facts.simplify(size)


def shape_of(cx: Context, value: Abstract) -> tuple[Index, ...]:
    return tuple(checked_size(cx, size) for size in indices_of(cx, value, "the shape"))
