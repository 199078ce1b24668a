"""Reading and writing what a subscript selects."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from msc.compiler.builder import Builder, as_index
from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric import layout
from msc.compiler.frontend.numeric.arguments import convert, dtype_of, fitted, is_number, is_python, scalar
from msc.compiler.frontend.numeric.broadcasting import complaint, joined_shape, stretched, stretched_to
from msc.compiler.frontend.numeric.construction import as_array, reader
from msc.compiler.frontend.numeric.layout import Shape
from msc.compiler.frontend.numeric.subscripts import Selection, check_mask, entries_of, select
from msc.compiler.frontend.values import Abstract, Array
from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index, row_major
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, F64, I64


def _picked(cx: Context, selection: Selection) -> tuple[Shape, Callable[[Sequence[Index]], Index]]:
    """The common shape of the index arrays, and the offset that they give at each point of it."""
    b, shapes = cx.builder, [picker.indices.shape for picker in selection.pickers]
    template = "shape mismatch: indexing arrays could not be broadcast together with shapes " + "%s " * len(shapes)
    shape = joined_shape(cx, shapes, complaint(template, *shapes), IndexError)
    views = [stretched(b, picker.indices, shape) for picker in selection.pickers]

    def offset(indices: Sequence[Index]) -> Index:
        total = ZERO
        for picker, view in zip(selection.pickers, views):
            at = as_index(b.cast(layout.load(b, view, indices), I64))
            total += (forms.wrap(at, picker.size) if picker.may_be_negative else at) * picker.stride
        return total

    return shape, offset


def _placed(selection: Selection, picked: int) -> list[int]:
    """The axes of the result, as positions among the picked axes followed by the view's."""
    kept = range(picked, picked + len(selection.view.shape))
    return [*kept[: selection.place], *range(picked), *kept[selection.place :]]


def getitem(cx: Context, a: Abstract, key: Abstract) -> Abstract:
    b, entries = cx.builder, entries_of(cx, key)
    if is_number(a) and not entries:
        return a
    selection = select(cx, as_array(cx, a), entries)
    view = selection.view
    if not selection.pickers:
        return scalar(layout.load(b, view, ())) if selection.is_element else view
    shape, offset = _picked(cx, selection)
    if not shape and not view.shape:
        return scalar(b.load(view.ref, view.offset + offset(())))

    def element(indices: Sequence[Index]) -> Operand:
        return b.load(view.ref, offset(indices[: len(shape)]) + layout.position(view, indices[len(shape) :]))

    # NumPy, too, puts the picked axes outermost in memory.
    inner = (len(shape) + axis for axis in layout.kept_order(len(view.shape), [view]))
    gathered = layout.tabulate(b, shape + view.shape, element, (*range(len(shape)), *inner))
    return layout.permuted(gathered, _placed(selection, len(shape)))


def _in_order(b: Builder, sizes: Shape, body: Callable[[Sequence[Index]], None], outer: Shape = ()) -> None:
    if len(outer) == len(sizes):
        body(outer)
        return

    def step(index: Index) -> Sequence[Operand]:
        _in_order(b, sizes, body, (*outer, index))
        return ()

    b.loop(sizes[len(outer)], (), step)


def _scatter(cx: Context, selection: Selection, value: Abstract) -> None:
    """Offsets and values are both read before the first store. Where an index repeats, the last value stays."""
    b, view = cx.builder, selection.view
    shape, offset = _picked(cx, selection)
    sizes, axes = shape + view.shape, _placed(selection, len(shape))
    if is_number(value):
        values: Operand = convert(cx, value, view.dtype)
    else:
        source, target = as_array(cx, value, view.dtype), tuple(sizes[axis] for axis in axes)
        template = "shape mismatch: value array of shape %s could not be broadcast to indexing result of shape %s"
        spread = stretched_to(cx, source, target, complaint(template, source.shape, target))
        spread = layout.permuted(spread, [axes.index(axis) for axis in range(len(axes))])
        values = b.build(sizes, lambda *indices: b.cast(layout.load(b, spread, indices), view.dtype))
    offsets = b.build(shape, lambda *indices: offset(indices))

    def store_at(point: Sequence[Index]) -> None:
        start = as_index(b.load(offsets, row_major(point, shape)))

        def store(*rest: Index) -> None:
            item = values if is_number(value) else b.load(values, row_major((*point, *rest), sizes))
            b.store(view.ref, start + layout.position(view, rest), item)

        b.forall(view.shape, store) if view.shape else store()

    _in_order(b, shape, store_at)


def _fill_where(cx: Context, target: Array, mask: Array, value: Abstract) -> None:
    """`target[mask] = value` for a number, which needs no list of positions."""
    b = cx.builder
    check_mask(cx, mask, target, 0)
    operand = convert(cx, value, target.dtype)

    def element(indices: Sequence[Index]) -> Operand:
        return b.apply(
            "select", layout.load(b, mask, indices[: len(mask.shape)]), operand, layout.load(b, target, indices)
        )

    layout.overwrite(b, target, element)


def _as_item(cx: Context, value: Abstract, target: Array) -> Abstract:
    """NumPy stores one of its own scalars in a signed integer as it does a Python number: only if it fits."""
    source = dtype_of(cx, value)
    if is_python(value) or target.dtype.kind != "i" or np.can_cast(source.numpy, target.dtype.numpy):
        return value
    return scalar(fitted(cx, convert(cx, value, I64 if source.is_integer else F64), target.dtype))


def setitem(cx: Context, a: Abstract, key: Abstract, value: Abstract) -> None:
    if is_number(a):
        cx.reject(TypeError, f"'{cx.type_of(a).__name__}' object does not support item assignment")
    target, entries = as_array(cx, a), entries_of(cx, key)
    layout.require_writeable(cx, target)
    match entries:
        case [Array(dtype=dtype) as mask] if (
            dtype is BOOL and len(mask.shape) <= len(target.shape) and is_number(value)
        ):
            _fill_where(cx, target, mask, value)
            return
    selection = select(cx, target, entries)
    view = selection.view
    if selection.pickers:
        _scatter(cx, selection, value)
    elif not (isinstance(value, Array) and dataclasses.replace(value, writeable=True) == view):  # as in `a[1:] += b`
        item = _as_item(cx, value, view) if is_number(value) else value
        layout.overwrite(cx.builder, view, reader(cx, item, view.shape, view.dtype))
