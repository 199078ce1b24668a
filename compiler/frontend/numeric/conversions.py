"""Conversions between NumPy's values and Python's: `int`, `float`, `complex` and `bytes`, with `abs` and `pow`."""

import operator

import numpy as np

from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric import layout, python_numbers
from msc.compiler.frontend.numeric.arguments import (
    convert,
    dtype_argument,
    dtype_of,
    index_of,
    integer,
    is_number,
    is_python,
    scalar,
    truncated,
)
from msc.compiler.frontend.numeric.checks import check, may_raise
from msc.compiler.frontend.numeric.construction import as_array
from msc.compiler.frontend.numeric.contiguity import copied
from msc.compiler.frontend.numeric.ufuncs import call_ufunc
from msc.compiler.frontend.values import NONE, Abstract, Array, Known, Text, is_none
from msc.compiler.ir import forms
from msc.compiler.ir.index import ONE, ZERO, product
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import F64, I64, DType, Ref
from msc.compiler.ir.values import Global
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.numpy.python_scalars import INT_OVERFLOW, modular_power
from msc.compiler.primitives import memory

_ZERO = Known(0)


def for_truth(cx: Context, value: Abstract) -> Abstract:
    """The number whose truth is that of `value`."""
    if is_number(value):
        return value
    b, array = cx.builder, as_array(cx, value)
    size = product(array.shape)
    message = (
        "The truth value of an empty array is ambiguous. Use `array.size > 0` to check that an array is not empty."
    )
    check(cx, b.apply("not_equal", size, 0), ValueError, message)
    message = "The truth value of an array with more than one element is ambiguous. Use a.any() or a.all()"
    check(cx, b.apply("equal", size, 1), ValueError, message)
    return scalar(layout.load(b, array, [ZERO] * len(array.shape)))


def _operand(cx: Context, value: Abstract) -> Operand:
    if is_number(value):
        return convert(cx, value, dtype_of(cx, value))
    array = as_array(cx, value)
    if array.shape:
        cx.reject(TypeError, "only 0-dimensional arrays can be converted to Python scalars")
    return layout.load(cx.builder, array, ())


def _real_operand(cx: Context, value: Abstract, builtin: str) -> Operand:
    if is_python(value) and dtype_of(cx, value).is_complex:
        cx.reject(TypeError, f"{builtin}() argument must be a string or a real number, not 'complex'")
    return _operand(cx, value)


@implements("builtins.int")
def to_int(cx: Context, x: Abstract, /) -> Abstract:
    if isinstance(x, Known) and is_number(x) and dtype_of(cx, x).is_integer:
        return Known(int(x.value))
    b, operand, dtype = cx.builder, _real_operand(cx, x, "int"), dtype_of(cx, x)
    if dtype.kind in "fc":
        return scalar(truncated(cx, operand), True)
    result = b.cast(operand, I64)
    if dtype is DType.U64 and may_raise(cx):
        check(cx, b.apply("less_equal", 0, result), OverflowError, INT_OVERFLOW)
    return scalar(result, True)


@implements("builtins.float")
def to_float(cx: Context, x: Abstract, /) -> Abstract:
    return scalar(cx.builder.cast(_real_operand(cx, x, "float"), F64), True)


@implements("builtins.complex")
def to_complex(cx: Context, real: Abstract = _ZERO, imag: Abstract | None = None) -> Abstract:
    b = cx.builder
    if imag is None:
        return scalar(b.cast(_operand(cx, real), DType.C128), True)
    if dtype_of(cx, real).is_complex or dtype_of(cx, imag).is_complex:
        cx.error("complex() of two parts that are themselves complex is not supported", "write `a + 1j * b`")
    return scalar(b.apply("complex", *(b.cast(_operand(cx, part), F64) for part in (real, imag))), True)


@implements("builtins.abs")
def absolute(cx: Context, x: Abstract, /) -> Abstract:
    return python_numbers.unary(cx, "absolute", x) if is_python(x) else call_ufunc(cx, np.absolute, x)


@implements("builtins.pow")
def power(cx: Context, base: Abstract, exp: Abstract, mod: Abstract = NONE) -> Abstract:
    if is_none(mod):
        return cx.call(Known(operator.pow), [base, exp])
    return cx.call(Known(modular_power), [integer(index_of(cx, value)) for value in (base, exp, mod)])


@implements("numpy.ndarray.tobytes")
def tobytes(cx: Context, a: Abstract) -> Abstract:
    source = as_array(cx, a)
    dense = copied(cx, source, source.dtype, layout.c_order(len(source.shape)))
    return Text(cx.builder.emit(memory.REINTERPRET, [dense.ref], [Ref(DType.U8)])[0], bytes)


@implements("numpy.frombuffer")
def frombuffer(cx: Context, buffer: Abstract, dtype: Abstract = NONE) -> Abstract:
    if cx.type_of(buffer) is not bytes:
        cx.error(f"frombuffer of a '{cx.type_of(buffer).__name__}' is not supported", "pass `bytes`")
    b, element = cx.builder, dtype_argument(cx, dtype) or F64
    if isinstance(buffer, Known):
        ref = b.global_ref(Global("bytes", np.frombuffer(buffer.value, np.uint8)))
    else:
        assert isinstance(buffer, Text)
        ref = buffer.ref
    is_whole = b.apply("equal", forms.mod(b.length(ref), element.bytes), 0)
    check(cx, is_whole, ValueError, "buffer size must be a multiple of element size")
    size = forms.floordiv(b.length(ref), element.bytes)
    return Array(b.emit(memory.REINTERPRET, [ref], [Ref(element)])[0], element, ZERO, (size,), (ONE,), writeable=False)
