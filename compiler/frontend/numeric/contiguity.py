"""Choosing between a view and a copy as NumPy does, from strides that may be known only at run time."""

import dataclasses
from collections.abc import Callable

from msc.compiler.builder import Builder, as_index
from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric import layout
from msc.compiler.frontend.numeric.layout import Order
from msc.compiler.frontend.values import Array
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import DType
from msc.compiler.ir.values import Const
from msc.compiler.primitives import memory


def copied(cx: Context, source: Array, dtype: DType, order: Order) -> Array:
    b = cx.builder
    return layout.tabulate(b, source.shape, lambda indices: b.cast(layout.load(b, source, indices), dtype), order)


def view_or_copy(cx: Context, view: Array, is_view: Operand, copy: Callable[[], Array]) -> Array:
    """`view` if `is_view`, and otherwise `copy()`, which has the same shape."""
    b = cx.builder

    def parts(array: Array) -> list[Operand]:
        return [array.ref, array.offset, *array.strides]

    ref, offset, *strides = b.branch(is_view, lambda: parts(view), lambda: parts(copy()))
    return dataclasses.replace(view, ref=ref, offset=as_index(offset), strides=tuple(map(as_index, strides)))


def never_equal(cx: Context, array: Array, pairs: list[tuple[Index, Index]]) -> bool:
    """Whether some pair differs unless a size of `array` is less than 2."""
    if all(left == right for left, right in pairs):
        return False
    facts = cx.builder.facts.child()
    for size in array.shape:
        if size.constant is None:
            facts.assume_le(2, size)
    return any(facts.equal(*pair) is False for pair in pairs)


def copy_for_view(b: Builder, copy: Array, source: Array, is_view: Operand) -> Array:
    """Marks a copy of `source` that NumPy makes too, unless `is_view` or it has the array in another layout.

    Choosing between the two at run time would hide the strides from the optimiser, to serve sizes of 1.
    """
    copies_too = b.all_of([b.apply("invert", is_view), *([] if source.c_known is None else [source.c_known])])
    return layout.regrouped(b, copy, b.apply("bitwise_or", copies_too, layout.is_empty(b, source)), source.ref)


def contiguous(cx: Context, source: Array, order: Order) -> Array:
    """`source` if it is dense in `order`, and otherwise a copy that is."""
    b = cx.builder
    dense = layout.dense_strides(source.shape, order)
    pairs = [(ours, wanted) for size, ours, wanted in zip(source.shape, source.strides, dense) if size != 1]
    is_dense = layout.is_dense(b, source, order)
    if cx.is_argument(source) and source.c_known is not None and order == layout.c_order(len(order)):
        serial = {"copies": len(b.definitions)}  # two calls make two copies, so their operations must differ
        (ref,) = b.emit(memory.REGROUP, [source.ref, source.c_known], [source.ref.type], attributes=serial)
        return dataclasses.replace(source, ref=ref, c_known=None)
    if never_equal(cx, source, pairs) or (not source.writeable and not isinstance(b.current(is_dense), Const)):
        return copy_for_view(b, copied(cx, source, source.dtype, order), source, is_dense)
    view = dataclasses.replace(source, c_known=None)
    result = view_or_copy(cx, view, is_dense, lambda: copied(cx, source, source.dtype, order))
    return layout.regrouped(b, dataclasses.replace(result, strides=dense), source.c_known if pairs else None)
