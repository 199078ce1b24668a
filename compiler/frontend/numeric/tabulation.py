"""The operations of `msc.compiler.library.numpy.intrinsics`, which documents them."""

import dataclasses
from collections.abc import Callable, Sequence

from msc.compiler.builder import Builder
from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric import layout
from msc.compiler.frontend.numeric.arguments import (
    convert,
    dtype_of,
    index_of,
    indices_of,
    integer,
    integers,
    ir_dtype,
    is_array,
    known,
    scalar,
    shape_of,
)
from msc.compiler.frontend.numeric.checks import check
from msc.compiler.frontend.numeric.construction import as_array
from msc.compiler.frontend.numeric.contiguity import copied
from msc.compiler.frontend.numeric.elements import ON_BOOLS
from msc.compiler.frontend.values import NONE, TRUE, Abstract, Array, Known, Scalar, Union, python_bool
from msc.compiler.ir.index import ONE, ZERO, Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, DType
from msc.compiler.library.numpy import intrinsics
from msc.compiler.library.numpy.marks import F, implements
from msc.compiler.primitives import memory
from msc.compiler.primitives.identities import constant_value


def intrinsic(function: F) -> F:
    """Marks the meaning of the library's intrinsic of the same name."""
    return implements(f"{intrinsics.__name__}.{function.__name__}")(function)


def reduction(b: Builder, name: str, sizes: Sequence[Index], term: Callable[..., Operand], dtype: DType) -> Operand:
    """Reduces with the ufunc `name`. Sums and products of f16 are taken in f32, as NumPy takes them."""
    if not sizes:
        return term()
    if dtype is DType.F16:
        return b.cast(b.reduce(name, sizes, lambda *indices: b.cast(term(*indices), DType.F32)), dtype)
    return b.reduce(ON_BOOLS.get(name, name) if dtype is BOOL else name, sizes, term)


def _element(cx: Context, function: Abstract, dtype: DType) -> Callable[..., Operand]:
    def element(*indices: Index) -> Operand:
        value = cx.call(function, [integer(index) for index in indices])
        number = cx.call(Known(dtype.numpy.type), [value]) if isinstance(value, Union) else value
        return cx.builder.cast(convert(cx, number, dtype_of(cx, number)), dtype)  # a plain cast, which can't raise

    return element


@intrinsic
def tabulate(cx: Context, shape: Abstract, element: Abstract, dtype: Abstract) -> Abstract:
    compute = _element(cx, element, ir_dtype(cx, known(cx, dtype, "the dtype")))
    return layout.tabulate(cx.builder, shape_of(cx, shape), lambda indices: compute(*indices))


@intrinsic
def fold(cx: Context, ufunc: Abstract, shape: Abstract, element: Abstract, dtype: Abstract) -> Abstract:
    result, name = ir_dtype(cx, known(cx, dtype, "the dtype")), known(cx, ufunc, "the ufunc").__name__
    return scalar(
        reduction(cx.builder, name, indices_of(cx, shape, "the shape"), _element(cx, element, result), result)
    )


@intrinsic
def reduce_axes(
    cx: Context, ufunc: Abstract, a: Abstract, axes: Abstract, dtype: Abstract, keepdims: Abstract
) -> Abstract:
    b, source, gone = cx.builder, as_array(cx, a), known(cx, axes, "the axis")
    result, name = ir_dtype(cx, known(cx, dtype, "the dtype")), known(cx, ufunc, "the ufunc").__name__
    order = layout.kept_order(len(source.shape), [source])
    inner = [axis for axis in order if axis in gone]

    def element(outer: Sequence[Index]) -> Operand:
        def term(*indices: Index) -> Operand:
            at = dict(enumerate(outer)) | dict(zip(inner, indices))
            return b.cast(layout.load(b, source, list(at.values())), result)

        return reduction(b, name, [source.shape[axis] for axis in inner], term, result)

    kept = [axis for axis in range(len(order)) if axis not in gone or known(cx, keepdims, "`keepdims`")]
    if not kept:
        return scalar(element([ZERO] * len(order)))
    shape = tuple(ONE if axis in gone else size for axis, size in enumerate(source.shape))
    reduced = layout.tabulate(b, shape, element, order)
    certainty = layout.kept_certainty(b, shape, [dataclasses.replace(source, shape=shape)])
    return dataclasses.replace(layout.permuted(reduced, kept), c_known=certainty)


@intrinsic
def peek(cx: Context, a: Abstract, *index: Abstract) -> Abstract:
    return scalar(layout.load(cx.builder, as_array(cx, a), [index_of(cx, part) for part in index]))


@intrinsic
def poke(cx: Context, a: Abstract, index: Abstract, value: Abstract, running: Abstract = NONE) -> Abstract:
    target = as_array(cx, a)
    at = layout.position(target, indices_of(cx, index, "the index"))
    marks = {"running": True} if known(cx, running, "`running`") else {}
    cx.builder.emit(memory.STORE, [target.ref, at, convert(cx, value, target.dtype)], attributes=marks)
    return NONE


@intrinsic
def add_term(cx: Context, a: Abstract, index: Abstract, term: Abstract) -> Abstract:
    target = as_array(cx, a)
    at = layout.position(target, indices_of(cx, index, "the index"))
    cx.builder.accumulate(target.ref, at, convert(cx, term, target.dtype))
    return NONE


@intrinsic
def steps(cx: Context, a: Abstract) -> Abstract:
    return integers(cx, as_array(cx, a).strides)


@intrinsic
def restride(cx: Context, a: Abstract, shape: Abstract, strides: Abstract, writeable: Abstract = TRUE) -> Abstract:
    source = as_array(cx, a)
    return dataclasses.replace(
        source,
        shape=indices_of(cx, shape, "the shape"),
        strides=indices_of(cx, strides, "the strides"),
        writeable=source.writeable and known(cx, writeable, "`writeable`"),
    )


@intrinsic
def for_reading(cx: Context, a: Abstract) -> Abstract:
    return dataclasses.replace(as_array(cx, a), c_known=None)


@intrinsic
def empty_in_order_of(cx: Context, arrays: Abstract, shape: Abstract, dtype: Abstract) -> Abstract:
    """The arrays of a list whose length isn't known count as C-ordered."""
    b, sizes = cx.builder, shape_of(cx, shape)
    models = [item for item in cx.items(arrays) or () if isinstance(item, Array)]
    order = intrinsics.joined_order(len(sizes), [layout.typical_steps(model) for model in models])
    result = layout.allocate(b, ir_dtype(cx, known(cx, dtype, "the dtype")), sizes, order)
    return dataclasses.replace(result, c_known=layout.kept_certainty(b, sizes, models))


@intrinsic
def is_in_c_order(cx: Context, a: Abstract) -> Abstract:
    return Known(layout.is_in_c_order(as_array(cx, a)))


@intrinsic
def in_order_of(cx: Context, result: Abstract, source: Abstract, count: Abstract = NONE) -> Abstract:
    if not isinstance(result, Array) or not is_array(source):
        return result
    model = as_array(cx, source)
    model = layout.permuted(model, range(len(model.shape))[: known(cx, count, "the number of axes")])
    if not 1 < len(model.shape) <= len(result.shape):
        return result
    order = (*layout.kept_order(len(model.shape), [model]), *range(len(model.shape), len(result.shape)))
    moved = result if order == layout.kept_order(len(order), [result]) else copied(cx, result, result.dtype, order)
    return dataclasses.replace(moved, c_known=layout.order_certainty(cx.builder, model))


@intrinsic
def fortran_if(cx: Context, result: Abstract, source: Abstract) -> Abstract:
    if not isinstance(result, Array) or not is_array(source):
        return result
    b, model = cx.builder, as_array(cx, source)
    certainty, backwards = layout.order_certainty(b, model), layout.c_order(len(model.shape))[::-1]
    if len(backwards) < 2 or layout.kept_order(len(backwards), [model]) != backwards:
        return dataclasses.replace(result, c_known=certainty)
    flags = [layout.is_dense(b, model, backwards), *([] if certainty is None else [certainty])]
    return dataclasses.replace(copied(cx, result, result.dtype, backwards), c_known=b.all_of(flags))


@implements("numpy.flatnonzero")
def flatnonzero(cx: Context, a: Abstract) -> Abstract:
    b, source = cx.builder, as_array(cx, a)
    found = b.positions(b.build(source.shape, lambda *indices: b.cast(layout.load(b, source, indices), BOOL)))
    return Array(b.thaw(found), DType.I64, ZERO, (b.length(found),), (ONE,))


@intrinsic
def came_contiguous(cx: Context, a: Abstract) -> Abstract:
    flag = as_array(cx, a).c_known
    return python_bool(flag) if flag is not None and cx.is_argument(a) else NONE


@intrinsic
def is_writeable(cx: Context, a: Abstract) -> Abstract:
    return Known(as_array(cx, a).writeable)


@intrinsic
def require(cx: Context, condition: Abstract, error: Abstract, message: Abstract, *values: Abstract) -> Abstract:
    numbers = [index_of(cx, value) for value in values]
    check(cx, convert(cx, condition, BOOL), known(cx, error, "the error"), known(cx, message, "the message"), *numbers)
    return NONE


@intrinsic
def is_constant(cx: Context, value: Abstract) -> Abstract:
    if isinstance(value, Scalar):
        return Known(constant_value(cx.builder.current(value.operand)) is not None)
    return Known(isinstance(value, Known))


@intrinsic
def primitive(cx: Context, name: Abstract, *operands: Abstract) -> Abstract:
    given = [convert(cx, operand, dtype_of(cx, operand)) for operand in operands]
    return scalar(cx.builder.apply(known(cx, name, "the name"), *given))


@intrinsic
def generator_state(cx: Context, generator: Abstract) -> Abstract:
    real = known(cx, generator, "the generator")
    if (name := type(real.bit_generator).__name__) != "PCG64":
        cx.error(f"the bit generator {name} is not supported", "use `np.random.default_rng(seed)`")
    return cx.companion(real.bit_generator, lambda: intrinsics.generator_state(real))
