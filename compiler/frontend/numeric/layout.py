"""Where an array's elements lie: addressing, NumPy's choice of memory order, and making and filling buffers."""

import dataclasses
from collections.abc import Callable, Sequence

from msc.compiler.builder import Builder
from msc.compiler.frontend.context import Context
from msc.compiler.frontend.values import Array
from msc.compiler.ir import forms
from msc.compiler.ir.index import ONE, ZERO, Index, row_major
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import DType
from msc.compiler.library.numpy.intrinsics import joined_order
from msc.compiler.primitives import memory
from msc.compiler.primitives.rules import element_of

Shape = tuple[Index, ...]
Order = tuple[int, ...]
"""An array's axes, from the outermost in memory to the innermost."""
Element = Callable[[Sequence[Index]], Operand]

_TYPICAL_SIZE = 1_000_003


def typical(index: Index, size: int = _TYPICAL_SIZE) -> int:
    """The value of `index` when every unknown is a large size: good for choices that are right for any sizes."""
    return int(forms.evaluate(index, lambda _: size))


def position(array: Array, indices: Sequence[Index]) -> Index:
    return sum((index * stride for index, stride in zip(indices, array.strides, strict=True)), array.offset)


def load(b: Builder, array: Array, indices: Sequence[Index]) -> Operand:
    return b.load(array.ref, position(array, indices))


def permuted(array: Array, axes: Sequence[int]) -> Array:
    shape, strides = (tuple(items[axis] for axis in axes) for items in (array.shape, array.strides))
    return dataclasses.replace(array, shape=shape, strides=strides)


def c_order(ndim: int) -> Order:
    return tuple(range(ndim))


def typical_steps(array: Array) -> list[int]:
    return [0 if n == 1 else abs(typical(stride)) for n, stride in zip(array.shape, array.strides)]


def kept_order(ndim: int, arrays: Sequence[Array]) -> Order:
    """NumPy's order "K" for a result of `arrays`, which have `ndim` axes. C order wins a disagreement."""
    # It is `concatenate`'s sort with everything reversed: from the innermost axis, and by falling strides.
    inward = joined_order(ndim, [[-step for step in reversed(typical_steps(array))] for array in arrays])
    return tuple(ndim - 1 - axis for axis in reversed(inward))


def _long_axes(array: Array) -> list[int]:
    return [axis for axis, (size, stride) in enumerate(zip(array.shape, array.strides)) if size != 1 and stride != 0]


def order_certainty(b: Builder, array: Array) -> Operand | None:
    """Whether NumPy has the axes of `array` in the order that `kept_order` takes them to be in; None if it surely has.

    That fails for an argument that was copied in, and may for strides that come out of a run-time branch or loop.
    """
    long = _long_axes(array)
    if len(long) < 2:
        return None
    flags = [] if array.c_known is None else [array.c_known]
    if not all(value.is_size for axis in long for value in array.strides[axis].values):
        steps = [array.strides[axis] for axis in kept_order(len(array.shape), [array]) if axis in long]
        flags += [b.apply("less_equal", *(forms.maximum(s, -s) for s in pair)) for pair in zip(steps[1:], steps)]
    return b.all_of(flags) if flags else None


def is_in_c_order(array: Array) -> bool:
    return kept_order(len(array.shape), [array]) == c_order(len(array.shape))


def kept_certainty(b: Builder, shape: Shape, arrays: Sequence[Array]) -> Operand | None:
    """The `c_known` of a result in order "K". One full array that is surely in C order settles it."""
    flags, long_axes = [order_certainty(b, array) for array in arrays], sum(size != 1 for size in shape)
    unsure = dict.fromkeys(flag for flag in flags if flag is not None)
    sure = (array for array, flag in zip(arrays, flags) if flag is None)
    if not unsure or any(len(_long_axes(array)) == long_axes and is_in_c_order(array) for array in sure):
        return None
    return b.all_of(unsure)


def dense_strides(shape: Shape, order: Order) -> Shape:
    strides, step = [ZERO] * len(shape), ONE
    for axis in reversed(order):
        strides[axis], step = step, step * shape[axis]
    return tuple(strides)


def is_empty(b: Builder, array: Array) -> Operand:
    return b.any_of(b.apply("equal", size, 0) for size in array.shape)


def is_dense(b: Builder, array: Array, order: Order) -> Operand:
    axes = zip(array.shape, array.strides, dense_strides(array.shape, order))
    return b.all_of((b.any_of([b.apply("equal", *s), b.apply("equal", n, 1)]) for n, *s in axes if s[0] != s[1]))


def regrouped(b: Builder, array: Array, as_numpy_does: Operand | None, *original: Operand) -> Array:
    """Marks a view, or a copy of `original`, where NumPy makes the same choice only if `as_numpy_does`."""
    if as_numpy_does is None:
        return array
    operands = [array.ref, as_numpy_does, *original]
    return dataclasses.replace(array, ref=b.emit(memory.REGROUP, operands, [array.ref.type])[0])


def _by_axis(indices: Sequence[Index], order: Order) -> list[Index]:
    return [indices[order.index(axis)] for axis in range(len(order))]


def _dense(b: Builder, ref: Operand, shape: Shape, order: Order) -> Array:
    dtype, sizes = element_of(ref), tuple(map(b.facts.simplify, shape))
    assert isinstance(dtype, DType)
    return Array(ref, dtype, ZERO, sizes, dense_strides(sizes, order))


def allocate(b: Builder, dtype: DType, shape: Shape, order: Order | None = None) -> Array:
    order = order or c_order(len(shape))
    return _dense(b, b.alloc(dtype, [shape[axis] for axis in order if shape[axis] != 1]), shape, order)


def tabulate(b: Builder, shape: Shape, element: Element, order: Order | None = None) -> Array:
    """A new array of `element(indices)`."""
    axes = order or c_order(len(shape))
    tensor = b.build([shape[axis] for axis in axes], lambda *indices: element(_by_axis(indices, axes)))
    return _dense(b, b.thaw(tensor), shape, axes)


def require_writeable(cx: Context, array: Array, message: str = "assignment destination is read-only") -> None:
    if not array.writeable:
        cx.throw(ValueError, message)


def overwrite(b: Builder, target: Array, element: Element) -> None:
    """Computes every `element(indices)` and only then stores them, so the source may overlap the target."""
    if all(size == 1 for size in target.shape):
        b.store(target.ref, target.offset, element([ZERO] * len(target.shape)))
        return
    order = kept_order(len(target.shape), [target])
    sizes = [target.shape[axis] for axis in order]
    tensor = b.build(sizes, lambda *indices: element(_by_axis(indices, order)))

    def store(*indices: Index) -> None:
        b.store(target.ref, position(target, _by_axis(indices, order)), b.load(tensor, row_major(indices, sizes)))

    b.forall(sizes, store)
