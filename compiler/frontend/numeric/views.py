"""Views with other axes or another dtype, and the attributes that describe an array. Most emit no operation."""

import dataclasses

from numpy.lib.array_utils import normalize_axis_tuple

from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric import layout
from msc.compiler.frontend.numeric.arguments import (
    convert,
    dtype_argument,
    dtype_of,
    integer,
    integers,
    is_number,
    is_python,
    known,
    scalar,
    shape_of,
)
from msc.compiler.frontend.numeric.broadcasting import complaint, joined_shape, stretched_to
from msc.compiler.frontend.numeric.checks import check
from msc.compiler.frontend.numeric.construction import as_array
from msc.compiler.frontend.numeric.layout import Shape
from msc.compiler.frontend.values import NONE, Abstract, Array, Known, make_tuple
from msc.compiler.ir import forms
from msc.compiler.ir.index import ONE, product
from msc.compiler.ir.types import I64, DType, Ref
from msc.compiler.library.numpy.marks import implements
from msc.compiler.primitives import memory
from msc.compiler.primitives.identities import constant


def one_or_many(arguments: tuple[Abstract, ...]) -> Abstract:
    return arguments[0] if len(arguments) == 1 else make_tuple(arguments)


@implements("numpy.ndarray.transpose")
def transpose(cx: Context, a: Abstract, *axes: Abstract) -> Array:
    source = as_array(cx, a)
    ndim, order = len(source.shape), known(cx, one_or_many(axes), "the order of the axes") if axes else None
    try:
        order = range(ndim)[::-1] if order is None else normalize_axis_tuple(order, ndim)
    except (ValueError, TypeError) as error:
        cx.reject(ValueError, str(error))
    if len(order) != ndim:
        cx.reject(ValueError, "axes don't match array")
    return layout.permuted(source, order)


@implements("numpy.broadcast_to")
def broadcast_to(cx: Context, array: Abstract, shape: Abstract) -> Abstract:
    source, sizes = as_array(cx, array), shape_of(cx, shape)
    if len(source.shape) > len(sizes):
        cx.reject(ValueError, "input operand has more dimensions than allowed by the axis remapping")
    why = complaint(
        "operands could not be broadcast together with shape %s and requested shape %s", source.shape, sizes
    )
    return dataclasses.replace(stretched_to(cx, source, sizes, why), writeable=False)


@implements("numpy.broadcast_shapes")
def broadcast_shapes(cx: Context, *args: Abstract) -> Abstract:
    why = "shape mismatch: objects cannot be broadcast to a single shape", ()
    return integers(cx, joined_shape(cx, [shape_of(cx, shape) for shape in args], why))


def _reinterpreted(cx: Context, source: Array, dtype: DType) -> Array:
    """The same addresses as elements of `dtype`, whose width divides the source's."""
    ratio = source.dtype.bytes // dtype.bytes
    ref = cx.builder.emit(memory.REINTERPRET, [source.ref], [Ref(dtype)])[0]
    strides = tuple(stride * ratio for stride in source.strides)
    return dataclasses.replace(source, ref=ref, dtype=dtype, offset=source.offset * ratio, strides=strides)


@implements("numpy.ndarray.view")
def view(cx: Context, a: Abstract, dtype: Abstract = NONE) -> Abstract:
    b, old = cx.builder, dtype_of(cx, a)
    new = dtype_argument(cx, dtype) or old
    if new is old:  # another object, as assigning to its shape would show
        return a if is_number(a) else dataclasses.replace(as_array(cx, a))
    if new.bytes == old.bytes:
        is_scalar = is_number(a)
        return scalar(b.bitcast(convert(cx, a, old), new)) if is_scalar else _reinterpreted(cx, as_array(cx, a), new)
    source = as_array(cx, a)
    if not source.shape:
        cx.reject(ValueError, "Changing the dtype of a 0d array is only supported if the itemsize is unchanged")
    last, flags = source.shape[-1], [] if source.c_known is None else [source.c_known]
    is_dense = b.apply("bitwise_or", b.apply("equal", source.strides[-1], 1), b.apply("less_equal", last, 1))
    message = "To change to a dtype of a different size, the last axis must be contiguous"
    check(cx, b.all_of([is_dense, *flags]), ValueError, message)
    if new.bytes < old.bytes:
        narrow = _reinterpreted(cx, source, new)
        shape = (*source.shape[:-1], last * (old.bytes // new.bytes))
        return dataclasses.replace(narrow, shape=shape, strides=(*narrow.strides[:-1], ONE))
    ratio, counts = new.bytes // old.bytes, (last, source.offset, *source.strides[:-1])
    message = "When changing to a larger dtype, the last axis and the address must be multiples of its size"
    check(cx, b.all_of([b.apply("equal", forms.mod(count, ratio), 0) for count in counts]), ValueError, message)
    last, offset, *strides = (forms.floordiv(count, ratio) for count in counts)
    ref = b.emit(memory.REINTERPRET, [source.ref], [Ref(new)])[0]
    return Array(ref, new, offset, (*source.shape[:-1], last), (*strides, ONE), source.writeable)


def _part(cx: Context, a: Abstract, name: str) -> Abstract:
    b, dtype = cx.builder, dtype_of(cx, a)
    if is_number(a):
        dtype = I64 if is_python(a) and dtype.kind == "b" else dtype
        operand = convert(cx, a, dtype)
        part = b.apply(name, operand) if dtype.is_complex else operand if name == "real" else constant(0, dtype)
        return scalar(part, is_python(a))
    source = as_array(cx, a)
    if dtype.is_complex:
        parts = _reinterpreted(cx, source, dtype.part)
        return dataclasses.replace(parts, offset=parts.offset + int(name == "imag"))
    if name == "real":
        return source
    return dataclasses.replace(layout.tabulate(b, source.shape, lambda _: constant(0, dtype)), writeable=False)


@implements("numpy.ndarray.real")
def real(cx: Context, a: Abstract) -> Abstract:
    return _part(cx, a, "real")


@implements("numpy.ndarray.imag")
def imag(cx: Context, a: Abstract) -> Abstract:
    return _part(cx, a, "imag")


def _shape(cx: Context, a: Abstract) -> Shape:
    return () if is_number(a) else as_array(cx, a).shape


@implements("numpy.ndarray.T")
def reversed_axes(cx: Context, a: Abstract) -> Abstract:
    return a if is_number(a) else transpose(cx, a)


@implements("numpy.ndarray.shape", "numpy.shape")
def shape(cx: Context, a: Abstract) -> Abstract:
    return integers(cx, _shape(cx, a))


@implements("numpy.ndarray.ndim")
def ndim(cx: Context, a: Abstract) -> Abstract:
    return Known(len(_shape(cx, a)))


@implements("numpy.ndarray.size")
def size(cx: Context, a: Abstract) -> Abstract:
    return integer(cx.builder.facts.simplify(product(_shape(cx, a))))


@implements("numpy.ndarray.dtype")
def dtype(cx: Context, a: Abstract) -> Abstract:
    return Known(dtype_of(cx, a).numpy)


@implements("numpy.ndarray.itemsize")
def itemsize(cx: Context, a: Abstract) -> Abstract:
    return Known(dtype_of(cx, a).bytes)


@implements("numpy.ndarray.nbytes")
def nbytes(cx: Context, a: Abstract) -> Abstract:
    return integer(product(_shape(cx, a)) * dtype_of(cx, a).bytes)


@implements("numpy.ndarray.strides")
def strides(cx: Context, a: Abstract) -> Abstract:
    source = as_array(cx, a)
    if source.c_known is not None:
        message = "compiled code doesn't know these strides, as they come from an array that is not C-contiguous"
        check(cx, source.c_known, ValueError, message)
    return integers(cx, tuple(stride * source.dtype.bytes for stride in source.strides))
