"""What a subscript selects: a view for its basic part, and index arrays for the rest."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from msc.compiler.builder import as_index
from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric import layout
from msc.compiler.frontend.numeric.arguments import dtype_of, index_of, is_number
from msc.compiler.frontend.numeric.checks import check, check_sizes
from msc.compiler.frontend.numeric.construction import as_array
from msc.compiler.frontend.values import Abstract, Array, Known, Slice, is_none, tuple_items
from msc.compiler.ir import forms
from msc.compiler.ir.index import ONE, ZERO, Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, I64

_NOT_AN_INDEX = (
    "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) "
    "and integer or boolean arrays are valid indices"
)
_ELLIPSIS = Known(...)
_LIMIT = 2**62


@dataclass(frozen=True)
class Picker:
    """An array of indices along the axis of `size` and `stride`."""

    indices: Array
    size: Index
    stride: Index
    may_be_negative: bool


@dataclass(frozen=True)
class Selection:
    """`view` has the axes that slices leave. The pickers' common shape goes in before its axis `place`."""

    view: Array
    pickers: tuple[Picker, ...]
    place: int
    is_element: bool


def _entry(cx: Context, part: Abstract) -> Abstract:
    """A part of a subscript as a `Slice`, an `Array`, a number, None or `_ELLIPSIS`."""
    if isinstance(part, Known) and isinstance(part.value, slice):
        return Slice(Known(part.value.start), Known(part.value.stop), Known(part.value.step))
    if isinstance(part, Known) and part.value is ...:
        return _ELLIPSIS
    if isinstance(part, Slice) or is_none(part):
        return part
    if is_number(part):
        if not dtype_of(cx, part).is_integer and dtype_of(cx, part) is not BOOL:
            cx.reject(IndexError, _NOT_AN_INDEX)
        return as_array(cx, part) if dtype_of(cx, part) is BOOL else part
    if not issubclass(cx.type_of(part), np.ndarray | list | tuple | range):
        cx.reject(IndexError, _NOT_AN_INDEX)
    is_empty_list = not issubclass(cx.type_of(part), np.ndarray) and cx.items(part) == ()
    array = as_array(cx, part, I64 if is_empty_list else None)
    if array.dtype.kind not in "biu":
        cx.reject(IndexError, "arrays used as indices must be of integer (or boolean) type")
    return array


def _axes_used(entry: Abstract) -> int:
    if isinstance(entry, Array) and entry.dtype is BOOL:
        return len(entry.shape)
    return 0 if entry is _ELLIPSIS or is_none(entry) else 1


def entries_of(cx: Context, key: Abstract) -> list[Abstract]:
    parts = tuple_items(key)
    return [_entry(cx, part) for part in ((key,) if parts is None else parts)]


def _bound(cx: Context, value: Abstract, size: Index, harmless: Index | None = None) -> Index:
    """A slice's bound counted from the start, not yet clamped to the axis.

    A negative bound is left as it is if counting it from the end could not take it past `harmless`. That makes
    `u[1 : n - 1]` the same size as `u[1:-1]`.
    """
    facts, at = cx.builder.facts, index_of(cx, value)
    if at.constant is not None:  # the limit keeps sys.maxsize from overflowing what is built on it
        return forms.wrap(max(min(at.constant, _LIMIT), -_LIMIT), size)
    if_negative = facts.child()
    if_negative.assume_le(at, -1)
    if harmless is None or not if_negative.at_most(at + size, harmless):
        at = facts.simplify(forms.wrap(at, size))
    if facts.fits(at, (-_LIMIT, _LIMIT)) or all(value.is_size for value in at.values):
        return at
    return forms.minimum(forms.maximum(at, -1), size)


def sliced(cx: Context, part: Slice, size: Index) -> tuple[Index, Index, Index]:
    """The start, length and step. A bound is clamped on one side only: an empty slice may start anywhere."""
    b = cx.builder
    step = ONE if is_none(part.step) else index_of(cx, part.step)
    check(cx, b.apply("not_equal", step, 0), ValueError, "slice step cannot be zero")

    def clamped(form: Callable[..., Index], value: Abstract, end: Index, harmless: Index | None = None) -> Index:
        return end if is_none(value) else b.facts.simplify(form(_bound(cx, value, size, harmless), end))

    def forwards() -> tuple[Index, Index]:
        first = clamped(forms.maximum, part.start, ZERO)
        return first, forms.floordiv(clamped(forms.minimum, part.stop, size, first) - first - 1, step) + 1

    def backwards() -> tuple[Index, Index]:
        first = clamped(forms.minimum, part.start, size - 1)
        return first, forms.floordiv(first - clamped(forms.maximum, part.stop, -ONE) - 1, -step) + 1

    first, length = map(as_index, b.branch(b.apply("less", 0, step), forwards, backwards))
    return first, b.facts.simplify(forms.maximum(length, 0)), step


def _out_of_bounds(axis: int) -> str:
    return f"index {{}} is out of bounds for axis {axis} with size {{}}"


def _checked_index(cx: Context, index: Index, size: Index, axis: int) -> Index:
    b = cx.builder
    if not b.facts.within(index, size):
        inside = b.all_of([b.apply("less_equal", -size, index), b.apply("less", index, size)])
        check(cx, inside, IndexError, _out_of_bounds(axis), index, size)
    return b.facts.simplify(forms.wrap(index, size))


def _check_picker(cx: Context, picker: Picker, axis: int, others: Sequence[Picker]) -> None:
    """No index is out of bounds if another array leaves nothing to pick."""
    b, indices, size, is_signed = cx.builder, picker.indices, picker.size, picker.may_be_negative

    def index_at(*at: Index) -> Operand:
        return b.cast(layout.load(b, indices, at), I64)

    def is_inside(*at: Index) -> Operand:
        above = [b.apply("less_equal", -size, index_at(*at))] if is_signed else []
        return b.all_of([*above, b.apply("less", index_at(*at), size)])

    def if_outside(*at: Index) -> Operand:
        return b.apply("select", is_inside(*at), -(2**63), index_at(*at))

    unsure = [other.indices for other in others if not set(other.indices.shape) <= {ONE, *indices.shape}]
    holds = b.any_of([b.reduce("bitwise_and", indices.shape, is_inside), *(layout.is_empty(b, a) for a in unsure)])
    (offender,) = b.branch(holds, lambda: [ZERO], lambda: [b.reduce("maximum", indices.shape, if_outside)])
    check(cx, holds, IndexError, _out_of_bounds(axis), as_index(offender), size)


def check_mask(cx: Context, mask: Array, array: Array, first_axis: int) -> None:
    for axis, size in enumerate(mask.shape, first_axis):
        message = (
            f"boolean index did not match indexed array along axis {axis}; "
            "size of axis is {} but size of corresponding boolean axis is {}"
        )
        holds = cx.builder.apply("equal", size, array.shape[axis])
        check_sizes(cx, holds, IndexError, message, array.shape[axis], size)


def _mask_pickers(cx: Context, mask: Array, array: Array, axis: int) -> list[Picker]:
    check_mask(cx, mask, array, axis)
    sizes, strides = (items[axis : axis + len(mask.shape)] for items in (array.shape, array.strides))
    if all(outer == size * inner for outer, size, inner in zip(strides, sizes[1:], strides[1:])):
        flat = as_array(cx, cx.call(Known(np.flatnonzero), [mask]))
        return [Picker(flat, ONE, strides[-1] if strides else ZERO, False)]
    found = tuple_items(cx.call(Known(np.nonzero), [mask])) or ()
    return [Picker(as_array(cx, indices), size, stride, False) for indices, size, stride in zip(found, sizes, strides)]


def select(cx: Context, array: Array, entries: list[Abstract]) -> Selection:
    ndim, used = len(array.shape), sum(map(_axes_used, entries))
    if used > ndim:
        cx.reject(IndexError, f"too many indices for array: array is {ndim}-dimensional, but {used} were indexed")
    if sum(entry is _ELLIPSIS for entry in entries) > 1:
        cx.reject(IndexError, "an index can only have a single ellipsis ('...')")
    is_element = used == ndim and all(map(is_number, entries))
    axis, offset = 0, array.offset
    kept: list[tuple[Index, Index]] = []
    pickers: list[Picker] = []
    unchecked: dict[int, Picker] = {}
    picking: list[tuple[int, int]] = []  # where each integer or array stands: in the subscript, and in the result
    for at, entry in enumerate(entries):
        count = ndim - used if entry is _ELLIPSIS else _axes_used(entry)
        if entry is _ELLIPSIS or (
            isinstance(entry, Slice) and all(map(is_none, (entry.start, entry.stop, entry.step)))
        ):
            kept += zip(array.shape[axis : axis + count], array.strides[axis : axis + count])
        elif is_none(entry):
            kept.append((ONE, ZERO))
        elif isinstance(entry, Slice):
            start, length, step = sliced(cx, entry, array.shape[axis])
            offset += start * array.strides[axis]
            kept.append((length, step * array.strides[axis]))
        else:
            picking.append((at, len(kept)))
            if not isinstance(entry, Array):
                offset += _checked_index(cx, index_of(cx, entry), array.shape[axis], axis) * array.strides[axis]
            elif entry.dtype is BOOL:
                pickers += _mask_pickers(cx, entry, array, axis)
            else:
                may_be_negative = entry.dtype.kind == "i" or entry.dtype.bytes == 8
                unchecked[axis] = Picker(entry, array.shape[axis], array.strides[axis], may_be_negative)
                pickers.append(unchecked[axis])
        axis += count
    for picked_axis, picker in unchecked.items():
        _check_picker(cx, picker, picked_axis, pickers)
    kept += zip(array.shape[axis:], array.strides[axis:])
    shape, strides = (tuple(cx.builder.facts.simplify(pair[k]) for pair in kept) for k in (0, 1))
    together = bool(picking) and picking[-1][0] - picking[0][0] == len(picking) - 1
    view = dataclasses.replace(array, offset=offset, shape=shape, strides=strides)
    return Selection(view, tuple(pickers), picking[0][1] if together else 0, is_element)
