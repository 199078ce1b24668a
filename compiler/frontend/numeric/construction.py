"""Making arrays: from nothing, from one value, from nested sequences, and from other arrays."""

import dataclasses
from typing import Any, NoReturn

import numpy as np

from msc.compiler.frontend.classes import is_other_sequence
from msc.compiler.frontend.context import Context, Intrinsic
from msc.compiler.frontend.numeric import layout
from msc.compiler.frontend.numeric.arguments import (
    convert,
    dtype_argument,
    dtype_of,
    ir_dtype,
    is_array,
    is_number,
    is_python,
    known,
    scalar,
    shape_of,
)
from msc.compiler.frontend.numeric.broadcasting import complaint, stretched_to
from msc.compiler.frontend.numeric.checks import check_sizes
from msc.compiler.frontend.numeric.contiguity import contiguous, copied
from msc.compiler.frontend.numeric.layout import Order, Shape
from msc.compiler.frontend.values import NONE, TRUE, Abstract, Array, Known, Union, is_none
from msc.compiler.ir.index import ONE, ZERO, Index
from msc.compiler.ir.types import F64, DType
from msc.compiler.ir.values import Global
from msc.compiler.library import bfloat16
from msc.compiler.library.numpy import sequences
from msc.compiler.library.numpy.marks import implements

C, K = Known("C"), Known("K")
_ZERO, _UNSAFE = Known(0), Known("unsafe")
_RAGGED = "setting an array element with a sequence. The requested array has an inhomogeneous shape"


def as_array(cx: Context, value: Abstract, dtype: DType | None = None) -> Array:
    """`np.asarray(value)`. `dtype` is that of a new array; one that exists keeps its own."""
    if isinstance(value, Array):
        return value
    if isinstance(value, Known) and isinstance(value.value, np.ndarray):
        ir_dtype(cx, value.value.dtype)
        return cx.capture(value.value)
    if is_number(value):
        operand = convert(cx, value, dtype or dtype_of(cx, value))
        return layout.tabulate(cx.builder, (), lambda _: operand)
    if not issubclass(cx.type_of(value), list | tuple | range):
        if hasattr(cx.type_of(value), "__array__") and not isinstance(value, Known):
            return as_array(cx, cx.call(Known(cx.type_of(value).__array__), [value]))  # type: ignore[attr-defined]
        if is_other_sequence(cx.type_of(value)):
            return as_array(cx, cx.call(Known(list), [value]), dtype)
        _refuse(cx, f"can't make an array of numbers from a '{cx.type_of(value).__name__}'")
    if (data := _constant_data(cx, value)) is not None:
        return _from_constants(cx, data, dtype)
    if (items := cx.items(value)) is not None:
        return _from_items(cx, items, dtype)
    if not isinstance(result := _from_run_time_sequence(cx, value, dtype), Array):
        _refuse(cx, "the items of this list may differ in their number of axes: call np.array on it first")
    return result


def _refuse(cx: Context, message: str) -> NoReturn:
    cx.call(Known(sequences.refuse), [Known(message)])
    raise AssertionError("the library's refusal ends the path")


def as_numeric(cx: Context, value: Abstract) -> Abstract:
    """A number as it is, and anything else as an `Array`."""
    return value if is_number(value) else as_array(cx, value)


def _constant_data(cx: Context, value: Abstract) -> Any:
    """Nested lists of the numbers in `value`, or None unless all are known. Arrays can change, so they aren't."""
    if isinstance(value, Known) and (is_number(value) or isinstance(value.value, range)):
        return value.value
    if is_array(value) or is_number(value) or (items := cx.items(value)) is None:
        return None
    data = [_constant_data(cx, item) for item in items]
    return None if any(item is None for item in data) else data


def _from_constants(cx: Context, data: Any, dtype: DType | None) -> Array:
    try:
        values = np.array(data, dtype and dtype.numpy)
    except (ValueError, OverflowError, TypeError) as error:
        cx.reject(type(error), str(error))
    ir_dtype(cx, values.dtype)
    b, shape = cx.builder, tuple(map(Index.of, values.shape))
    if values.size == 0:
        return layout.allocate(b, DType.of(values.dtype), shape)
    strides = layout.dense_strides(shape, layout.c_order(len(shape)))
    literal = Array(b.global_ref(Global("literal", values.ravel())), DType.of(values.dtype), ZERO, shape, strides)
    return layout.tabulate(b, shape, lambda indices: layout.load(b, literal, indices))


def _leaves(cx: Context, value: Abstract, path: tuple[int, ...], found: dict[tuple[int, ...], Abstract]) -> Shape:
    """The shape of a nested sequence. Its numbers and arrays are put in `found`, under their indices."""
    if isinstance(value, Union):
        value = cx.call(Known(np.asarray), [value])
    items = None if is_array(value) or is_number(value) else cx.items(value)
    if items is None:
        leaf = found[path] = as_numeric(cx, value)
        return leaf.shape if isinstance(leaf, Array) else ()
    shapes = [_leaves(cx, item, (*path, k), found) for k, item in enumerate(items)] or [()]
    for shape in shapes[1:]:
        if len(shape) != len(shapes[0]):
            cx.reject(ValueError, _RAGGED)
        for sizes in zip(shape, shapes[0]):
            check_sizes(cx, cx.builder.apply("equal", *sizes), ValueError, _RAGGED)
    return (Index.of(len(items)), *shapes[0])


def _from_items(cx: Context, items: tuple[Abstract, ...], dtype: DType | None) -> Array:
    b = cx.builder
    found: dict[tuple[int, ...], Abstract] = {}
    shape = _leaves(cx, cx.new_list(items), (), found)
    dtype = dtype or DType.of(np.result_type(*(dtype_of(cx, leaf).numpy for leaf in found.values())))
    result = layout.allocate(b, dtype, shape)
    for path, leaf in found.items():
        offset = sum((k * stride for k, stride in zip(path, result.strides)), ZERO)
        part = dataclasses.replace(result, offset=offset, shape=shape[len(path) :], strides=result.strides[len(path) :])
        layout.overwrite(b, part, reader(cx, leaf, part.shape, dtype))
    return result


def _holds_text(cx: Context, value: Abstract, depth: int = 2) -> bool:
    """Whether it is a string, or a row or a table of them."""
    if isinstance(value, Union):
        return False
    if cx.type_of(value) not in (list, tuple) or depth == 0:
        return cx.type_of(value) is str
    if (items := cx.items(value)) is not None:
        return bool(items) and all(_holds_text(cx, item, depth - 1) for item in items)
    found = []

    def note(cx: Context, item: Abstract) -> Abstract:
        found.append(_holds_text(cx, item, depth - 1))
        return NONE

    with cx.builder.inside(cx.builder.open()):
        cx.call(Known(sequences.visit), [value, Known(Intrinsic(note))])
    return bool(found) and all(found)


def _item_arrays(cx: Context, sequence: Abstract) -> list[Array]:
    """What an item may be as an array. Only the types are of use, as the operations are dropped."""
    with cx.builder.inside(cx.builder.open()):
        first = cx.call(Known(sequences.first_as_array), [sequence])
    return [item for item in (first.options if isinstance(first, Union) else (first,)) if isinstance(item, Array)]


def _from_run_time_sequence(cx: Context, value: Abstract, dtype: DType | None) -> Abstract:
    """If the items may have several ranks, so may the result."""
    options = _item_arrays(cx, value)
    ranks, natural = {len(item.shape) for item in options}, np.result_type(*(item.dtype.numpy for item in options))
    arguments = [value, Known(tuple(sorted(ranks))), Known(dtype.numpy if dtype else natural)]
    return cx.call(Known(sequences.to_array), arguments)


def reader(cx: Context, value: Abstract, shape: Shape, dtype: DType) -> layout.Element:
    """The elements of `value` as they are assigned to an array of `shape` and `dtype`."""
    b = cx.builder
    if is_number(value):
        operand = convert(cx, value, dtype)
        return lambda _: operand
    source = as_array(cx, value, dtype)
    why = complaint("could not broadcast input array from shape %s into shape %s", source.shape, shape)
    view = stretched_to(cx, source, shape, why)
    return lambda indices: b.cast(layout.load(b, view, indices), dtype)


def _order(cx: Context, order: Abstract, ndim: int, like: Array | None) -> Order:
    letter = known(cx, order, "the order")
    if letter == "F":
        return layout.c_order(ndim)[::-1]
    if letter not in ("C", "K", None):
        cx.error(f"order={letter!r} is not supported", 'use "C", "F" or "K"')
    keeps = letter != "C" and like is not None and len(like.shape) == ndim
    return layout.kept_order(ndim, [like]) if keeps and like else layout.c_order(ndim)


def _like(cx: Context, result: Array, model: Array, order: Abstract) -> Array:
    if known(cx, order, "the order") in ("C", "F") or len(result.shape) != len(model.shape):
        return result
    return dataclasses.replace(result, c_known=layout.kept_certainty(cx.builder, model.shape, [model]))


def _filling(cx: Context, value: Abstract, shape: Shape, dtype: DType) -> layout.Element:
    if is_python(value) and dtype_of(cx, value).kind in "fc":  # unlike assignment, `full` casts these
        value = scalar(convert(cx, value, dtype_of(cx, value)))
    return reader(cx, value, shape, dtype)


@implements("numpy.empty")
def empty(cx: Context, shape: Abstract, dtype: Abstract = NONE, order: Abstract = C) -> Abstract:
    sizes = shape_of(cx, shape)
    return layout.allocate(cx.builder, dtype_argument(cx, dtype) or F64, sizes, _order(cx, order, len(sizes), None))


@implements("numpy.full")
def full(cx: Context, shape: Abstract, fill_value: Abstract, dtype: Abstract = NONE, order: Abstract = C) -> Abstract:
    sizes, value = shape_of(cx, shape), as_numeric(cx, fill_value)
    element = _filling(cx, value, sizes, dtype_argument(cx, dtype) or dtype_of(cx, value))
    return layout.tabulate(cx.builder, sizes, element, _order(cx, order, len(sizes), None))


@implements("numpy.empty_like")
def empty_like(
    cx: Context, prototype: Abstract, dtype: Abstract = NONE, order: Abstract = K, *, shape: Abstract = NONE
) -> Abstract:
    model = as_array(cx, prototype)
    sizes = model.shape if is_none(shape) else shape_of(cx, shape)
    axes = _order(cx, order, len(sizes), model)
    return _like(cx, layout.allocate(cx.builder, dtype_argument(cx, dtype) or model.dtype, sizes, axes), model, order)


@implements("numpy.full_like")
def full_like(
    cx: Context,
    a: Abstract,
    fill_value: Abstract,
    dtype: Abstract = NONE,
    order: Abstract = K,
    *,
    shape: Abstract = NONE,
) -> Abstract:
    model = as_array(cx, a)
    sizes = model.shape if is_none(shape) else shape_of(cx, shape)
    element = _filling(cx, fill_value, sizes, dtype_argument(cx, dtype) or model.dtype)
    return _like(cx, layout.tabulate(cx.builder, sizes, element, _order(cx, order, len(sizes), model)), model, order)


@implements("numpy.array")
def array(
    cx: Context,
    object: Abstract,
    dtype: Abstract = NONE,
    *,
    copy: Abstract = TRUE,
    order: Abstract = K,
    ndmin: Abstract = _ZERO,
) -> Abstract:
    wanted, copies = dtype_argument(cx, dtype), known(cx, copy, "`copy`")
    if wanted and wanted.kind != "b" and _holds_text(cx, object):
        object = cx.call(Known(sequences.parsed), [object, Known(wanted.numpy)])
    if cx.type_of(object) in (list, tuple) and cx.items(object) is None and copies is not False:
        return cx.call(
            Known(np.array),
            [_from_run_time_sequence(cx, object, wanted)],
            {"copy": NONE, "order": order, "ndmin": ndmin},
        )
    result = source = as_array(cx, object, wanted)
    axes = _order(cx, order, len(source.shape), source)
    if wanted not in (None, source.dtype) or (copies and is_array(object)):
        result = _like(cx, copied(cx, source, wanted or source.dtype, axes), source, order)
    elif known(cx, order, "the order") in ("C", "F"):
        result = contiguous(cx, source, axes)
    if copies is False and (result.ref != source.ref or not is_array(object)):
        cx.throw(ValueError, "Unable to avoid copy while creating an array as requested.")
    extra = max(known(cx, ndmin, "`ndmin`") - len(result.shape), 0)
    result = dataclasses.replace(result, shape=(ONE,) * extra + result.shape, strides=(ZERO,) * extra + result.strides)
    return source if result == source else result  # the very object, as assigning to its shape would show


@implements("numpy.asarray", "numpy.asanyarray")
def asarray(
    cx: Context, a: Abstract, dtype: Abstract = NONE, order: Abstract = NONE, *, copy: Abstract = NONE
) -> Abstract:
    return array(cx, a, dtype, copy=copy, order=K if is_none(order) else order)


@implements("numpy.ndarray.astype")
def astype(
    cx: Context,
    a: Abstract,
    dtype: Abstract,
    order: Abstract = K,
    casting: Abstract = _UNSAFE,
    *,
    copy: Abstract = TRUE,
) -> Abstract:
    if isinstance(dtype, Known) and not is_number(a) and bfloat16.is_bfloat16(dtype.value):
        return cx.call(Known(bfloat16.rounded), [a])
    source, target, rule = dtype_of(cx, a), dtype_argument(cx, dtype) or F64, known(cx, casting, "the casting rule")
    if not np.can_cast(source.numpy, target.numpy, rule):
        cx.reject(
            TypeError,
            f"Cannot cast array data from {source.numpy!r} to {target.numpy!r} according to the rule {rule!r}",
        )
    if is_number(a):
        return scalar(convert(cx, a, target))
    return array(cx, a, Known(target.numpy), copy=TRUE if known(cx, copy, "`copy`") else NONE, order=order)


def make_scalar(cx: Context, dtype: DType, value: Abstract = _ZERO) -> Abstract:
    """`np.float32(value)` and its like."""
    if cx.type_of(value) is str:
        value = cx.call(Known(type(dtype.numpy.type(0).item())), [value])
    if is_number(value):
        return scalar(convert(cx, value, dtype))
    result = as_array(cx, array(cx, value, Known(dtype.numpy), copy=NONE))
    return result if result.shape else scalar(layout.load(cx.builder, result, ()))


@implements("numpy.ndim")
def ndim(cx: Context, a: Abstract) -> Abstract:
    if is_number(a) or issubclass(cx.type_of(a), slice | str | type(None)):
        return Known(0)
    with cx.builder.inside(cx.builder.open()):  # only the type is wanted, so the operations are dropped
        return Known(len(as_array(cx, a).shape))


@implements("numpy.result_type")
def result_type(cx: Context, *arrays_and_dtypes: Abstract) -> Abstract:
    def stand_in(value: Abstract) -> Any:
        if is_python(value):
            return dtype_of(cx, value).numpy.type(0).item()
        if isinstance(value, Known) and not isinstance(value.value, tuple | list):
            return value.value
        return dtype_of(cx, as_numeric(cx, value)).numpy

    try:
        return Known(np.result_type(*map(stand_in, arrays_and_dtypes)))
    except (TypeError, ValueError) as error:
        cx.reject(TypeError, str(error))
