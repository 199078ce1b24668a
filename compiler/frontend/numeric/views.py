"""Views with new axes or a new dtype, and the attributes that describe an array. Most emit no operation."""

import dataclasses
import itertools

from numpy.lib.array_utils import normalize_axis_tuple

from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric import layout
from msc.compiler.frontend.numeric.arguments import (
    checked_size,
    convert,
    dtype_argument,
    dtype_of,
    indices_of,
    integer,
    integers,
    is_number,
    is_python,
    known,
    scalar,
    shape_of,
)
from msc.compiler.frontend.numeric.broadcasting import complaint, joined_shape, stretched_to
from msc.compiler.frontend.numeric.checks import all_of, check, check_sizes, shape_holes
from msc.compiler.frontend.numeric.construction import C, as_array, copied, stride_conditions, view_or_copy
from msc.compiler.frontend.numeric.layout import Shape
from msc.compiler.frontend.values import NONE, Abstract, Array, Known, make_tuple
from msc.compiler.ir import forms
from msc.compiler.ir.index import ONE, Index, product
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, I64, DType, Ref
from msc.compiler.ir.values import Value
from msc.compiler.library.numpy.marks import implements
from msc.compiler.primitives import memory
from msc.compiler.primitives.identities import constant


def _one_or_many(arguments: tuple[Abstract, ...]) -> Abstract:
    return arguments[0] if len(arguments) == 1 else make_tuple(arguments)


def _resolved_shape(cx: Context, total: Index, asked: Shape) -> Shape:
    """`asked` with its -1 worked out, checked to hold `total` elements."""
    b = cx.builder
    unknown = [axis for axis, size in enumerate(asked) if (size.constant or 0) < 0]
    if len(unknown) > 1:
        cx.reject(ValueError, "can only specify one unknown dimension")
    given = {axis: checked_size(cx, size) for axis, size in enumerate(asked) if axis not in unknown}
    holes = shape_holes(len(asked)).split("{}")
    spelled = "".join(text + ("{}" if axis in given else "newaxis") for axis, text in enumerate(holes[:-1])) + holes[-1]

    def require(holds: Operand) -> None:
        check_sizes(cx, holds, ValueError, f"cannot reshape array of size {{}} into shape {spelled}", total, *sizes)

    sizes = list(given.values())
    rest, missing = product(sizes), ONE
    if unknown:
        for size in sizes:
            require(b.apply("less", 0, size))
        missing, left = b.facts.simplify(total).divide(b.facts.simplify(rest))
        missing = missing if left == 0 else forms.floordiv(total, rest)
    if b.facts.equal(total, rest * missing) is not True:
        for count in range(1, len(sizes)):  # a product that wrapped round could pass for the right size
            require(b.apply("invert", b.apply("multiply_overflows", product(sizes[:count]), sizes[count])))
        require(b.apply("equal", total, rest * missing))
    return tuple(b.facts.simplify(given.get(axis, missing)) for axis in range(len(asked)))


def _groups(cx: Context, old: Shape, new: Shape) -> list[tuple[slice, slice]]:
    """The shortest runs of old and new axes that are known to hold equally many elements."""
    facts, groups, i, j = cx.builder.facts, [], 0, 0
    for stop, new_stop in itertools.product(range(1, len(old)), range(1, len(new))):
        if stop > i and new_stop > j and facts.simplify(product(old[i:stop]) - product(new[j:new_stop])) == 0:
            groups.append((slice(i, stop), slice(j, new_stop)))
            i, j = stop, new_stop
    return [*groups, (slice(i, None), slice(j, None))]


def reshaped(cx: Context, source: Array, shape: Shape) -> Array:
    """A view if the axes that merge are evenly spaced, as in NumPy, and otherwise a copy."""
    b, order = cx.builder, layout.c_order(len(shape))
    long = layout.permuted(source, [axis for axis, size in enumerate(source.shape) if b.facts.simplify(size) != 1])
    strides: list[Index] = []
    pairs: list[tuple[Index, Index]] = []
    lengths: list[Index] = []
    for old, new in _groups(cx, long.shape, shape):
        sizes, steps = long.shape[old], long.strides[old]
        pairs += [(steps[k], product(sizes[k + 1 :]) * steps[-1]) for k in range(len(sizes) - 1)]
        lengths += sizes[:-1]
        dense = layout.dense_strides(shape[new], layout.c_order(len(shape[new])))
        strides += [stride * (steps[-1] if steps else ONE) for stride in dense]

    def copy() -> Array:
        fresh = copied(cx, source, source.dtype, layout.c_order(len(source.shape)))
        return dataclasses.replace(fresh, shape=shape, strides=layout.dense_strides(shape, order))

    conditions = stride_conditions(cx, long, pairs)
    view = dataclasses.replace(source, shape=shape, strides=tuple(strides))
    if conditions is not None:  # the stride of an axis of size 1 doesn't matter
        conditions = [b.apply("bitwise_or", even, b.apply("equal", n, 1)) for even, n in zip(conditions, lengths)]
        return layout.regrouped(b, view_or_copy(cx, view, conditions, copy), source.c_known if pairs else None)
    if source.c_known is None:
        return copy()
    # NumPy would have made a view of some other layout, or if all but one of the axes had size 1.
    is_long = [b.apply("less", size, product(long.shape)) for size in long.shape]
    empty = b.apply("equal", product(long.shape), 0)
    copies_too = b.apply("bitwise_or", all_of(b, [source.c_known, *is_long]), empty)
    return layout.regrouped(b, copy(), copies_too)


@implements("numpy.ndarray.reshape")
def reshape(cx: Context, a: Abstract, *shape: Abstract, order: Abstract = C) -> Abstract:
    source, letter = as_array(cx, a), known(cx, order, "the order")
    sizes = _resolved_shape(cx, product(source.shape), indices_of(cx, _one_or_many(shape), "the shape"))
    if letter == "F":
        return transpose(cx, reshaped(cx, transpose(cx, source), sizes[::-1]))
    if letter != "C":
        cx.error(f"order={letter!r} is not supported", 'use "C" or "F"')
    return reshaped(cx, source, sizes)


def _is_local(cx: Context, ref: Operand) -> bool:
    """Whether the buffer was made in this block and has only been read and written, so no alias is out of sight."""
    ops, made = cx.builder.scope.ops, cx.builder.definitions.get(ref) if isinstance(ref, Value) else None
    if made is None or made.primitive not in (memory.THAW, memory.ALLOC) or made not in ops:
        return False
    later = [inner for op in ops[ops.index(made) :] for inner in op.walk()]
    passed = (op.operands[1:] if op.primitive in (memory.LOAD, memory.STORE) else op.operands for op in later)
    return not any(ref in operands for operands in (*passed, *(block.yields for op in later for block in op.regions)))


def assign_shape(cx: Context, a: Abstract, shape: Abstract) -> None:
    if not isinstance(a, Array) or not _is_local(cx, a.ref):
        cx.error("`.shape` can be assigned only for an array made just before", "write `a = a.reshape(...)`")
    result = reshaped(cx, a, _resolved_shape(cx, product(a.shape), indices_of(cx, shape, "the shape")))
    if result.ref != a.ref:
        message = (
            "Incompatible shape for in-place modification. Use `.reshape()` to make a copy with the desired shape."
        )
        check(cx, cx.builder.emit(memory.SAME, [result.ref, a.ref], [BOOL])[0], AttributeError, message)
    cx.rebind(a, result)


@implements("numpy.ndarray.transpose")
def transpose(cx: Context, a: Abstract, *axes: Abstract) -> Array:
    source = as_array(cx, a)
    ndim, order = len(source.shape), known(cx, _one_or_many(axes), "the order of the axes") if axes else None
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
    check(cx, all_of(b, [is_dense, *flags]), ValueError, message)
    if new.bytes < old.bytes:
        narrow = _reinterpreted(cx, source, new)
        shape = (*source.shape[:-1], last * (old.bytes // new.bytes))
        return dataclasses.replace(narrow, shape=shape, strides=(*narrow.strides[:-1], ONE))
    ratio, counts = new.bytes // old.bytes, (last, source.offset, *source.strides[:-1])
    message = "When changing to a larger dtype, the last axis and the address must be multiples of its size"
    check(cx, all_of(b, [b.apply("equal", forms.mod(count, ratio), 0) for count in counts]), ValueError, message)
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
        message = "compiled code can't see the strides of an argument that is not C-contiguous"
        check(cx, source.c_known, ValueError, message)
    return integers(cx, tuple(stride * source.dtype.bytes for stride in source.strides))
