"""`reshape`, which gives a view where NumPy's does, and assignments to an array's `.shape` and `.flags`."""

import dataclasses
import itertools
from collections.abc import Iterator

from msc.compiler.builder import Builder, as_index
from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric import layout
from msc.compiler.frontend.numeric.arguments import checked_size, indices_of, known
from msc.compiler.frontend.numeric.checks import check, check_sizes, shape_holes
from msc.compiler.frontend.numeric.construction import C, as_array
from msc.compiler.frontend.numeric.contiguity import copied, copy_for_view, never_equal, view_or_copy
from msc.compiler.frontend.numeric.layout import Shape
from msc.compiler.frontend.numeric.tabulation import intrinsic
from msc.compiler.frontend.numeric.views import one_or_many, transpose
from msc.compiler.frontend.values import NONE, Abstract, Array
from msc.compiler.ir import forms
from msc.compiler.ir.index import ONE, ZERO, Index, product
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import SIZE
from msc.compiler.ir.values import TRUE, Value
from msc.compiler.library.numpy.marks import implements
from msc.compiler.primitives import memory

_ONE_UNKNOWN = "can only specify one unknown dimension"
_NO_VIEW = "Incompatible shape for in-place modification. Use `.reshape()` to make a copy with the desired shape."


def _may_be_unknown(b: Builder, asked: Shape, axis: int) -> bool:
    """Whether the size is a run-time int that may be -1. A size that follows from others is taken not to be."""
    size, others = b.facts.simplify(asked[axis]), (*asked[:axis], *asked[axis + 1 :])
    is_free = all(not value.is_size and all(value not in other.values for other in others) for value in size.values)
    return is_free and not b.facts.at_most(0, size)


def _with_run_time_unknown(cx: Context, total: Index, asked: Shape) -> Shape:
    """`asked` with the quotient in place of a size that turns out negative. Its product remains to be checked."""
    b, sizes = cx.builder, list(asked)
    axes = [axis for axis in range(len(asked)) if _may_be_unknown(b, asked, axis)]
    for pair in itertools.combinations(axes, 2):
        check(cx, b.any_of(b.apply("less_equal", 0, asked[axis]) for axis in pair), ValueError, _ONE_UNKNOWN)
    for axis in axes:
        rest, is_given = product((*asked[:axis], *asked[axis + 1 :])), b.apply("less_equal", 0, asked[axis])
        message = "cannot reshape array of size {} into a shape with an unknown dimension and {} other items"
        check(cx, b.any_of([is_given, b.apply("less", 0, rest)]), ValueError, message, total, rest)

        def given(size: Index = asked[axis]) -> list[Operand]:
            return [checked_size(cx, size)]

        def quotient(divisor: Index = rest) -> list[Operand]:
            return [forms.floordiv(total, divisor)]

        sizes[axis] = as_index(b.branch(is_given, given, quotient, [Value(SIZE)])[0])
    return tuple(sizes)


def _resolved_shape(cx: Context, source: Array, shape: Abstract) -> Shape:
    """`shape` with its -1 worked out, checked to hold the items of `source`."""
    b, total, asked = cx.builder, product(source.shape), indices_of(cx, shape, "the shape")
    unknown = [axis for axis, size in enumerate(asked) if (size.constant or 0) < 0]
    if len(unknown) > 1:
        cx.reject(ValueError, _ONE_UNKNOWN)
    if not unknown:
        asked = _with_run_time_unknown(cx, total, asked)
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


def _is_view(b: Builder, source: Array, shape: Shape) -> Operand:
    """NumPy's rule: with the axes of size 1 left out, neighbours are evenly spaced unless `shape` keeps them apart."""
    sizes, strides = source.shape, source.strides

    def excuses(outer: int, inner: int) -> Iterator[Operand]:
        yield b.apply("equal", strides[outer], sizes[inner] * strides[inner])
        yield from (b.apply("equal", sizes[axis], 1) for axis in (outer, inner))
        yield from (b.apply("not_equal", size, 1) for size in sizes[outer + 1 : inner])
        yield from (b.apply("equal", product(sizes[inner:]), product(shape[k:])) for k in range(1, len(shape)))

    return b.all_of(b.any_of(excuses(*pair)) for pair in itertools.combinations(range(len(sizes)), 2))


def _viewed(source: Array, shape: Shape) -> Array:
    """The view where `_is_view`, for any sizes: a stride is the distance to the item that one step leads to."""
    old, new = (layout.dense_strides(sizes, layout.c_order(len(sizes))) for sizes in (source.shape, shape))

    def distance(step: Index) -> Index:
        at = [forms.mod(forms.floordiv(step, items), size) for items, size in zip(old, source.shape)]
        return layout.position(dataclasses.replace(source, offset=ZERO), at)

    return dataclasses.replace(source, shape=shape, strides=tuple(map(distance, new)))


def _without_ones(b: Builder, array: Array) -> Array:
    return layout.permuted(array, [axis for axis, size in enumerate(array.shape) if b.facts.simplify(size) != 1])


def _copied_as(cx: Context, source: Array, shape: Shape) -> Array:
    fresh = copied(cx, source, source.dtype, layout.c_order(len(source.shape)))
    return dataclasses.replace(fresh, shape=shape, strides=layout.dense_strides(shape, layout.c_order(len(shape))))


def _reshaped(cx: Context, source: Array, shape: Shape) -> Array:
    b, long = cx.builder, _without_ones(cx.builder, source)
    strides: list[Index] = []
    pairs: list[tuple[Index, Index]] = []
    for old, new in _groups(cx, long.shape, shape):
        sizes, steps = long.shape[old], long.strides[old]
        pairs += [(steps[k], product(sizes[k + 1 :]) * steps[-1]) for k in range(len(sizes) - 1)]
        dense = layout.dense_strides(shape[new], layout.c_order(len(shape[new])))
        strides += [stride * (steps[-1] if steps else ONE) for stride in dense]
    if never_equal(cx, long, pairs):
        return copy_for_view(b, _copied_as(cx, source, shape), source, _is_view(b, long, shape))

    def unless_even() -> Array:
        is_view = b.all_of([_is_view(b, long, shape), b.apply("invert", layout.is_empty(b, long))])
        return view_or_copy(cx, _viewed(long, shape), is_view, lambda: _copied_as(cx, source, shape))

    is_even = b.all_of(b.apply("equal", *pair) for pair in pairs)
    result = view_or_copy(cx, dataclasses.replace(source, shape=shape, strides=tuple(strides)), is_even, unless_even)
    return layout.regrouped(b, result, source.c_known if pairs else None)


def _as_view(cx: Context, source: Array, shape: Shape, error: type[Exception], message: str) -> Array:
    """The view, where a copy won't do."""
    b, long = cx.builder, _without_ones(cx.builder, source)
    if source.c_known is not None and len(long.shape) > 1:
        unsure = "compiled code can't tell whether this is a view, as it comes from an array that is not C-contiguous"
        check(cx, source.c_known, ValueError, unsure)
    check(cx, b.any_of([_is_view(b, long, shape), layout.is_empty(b, long)]), error, message)
    if b.current(layout.is_dense(b, long, layout.c_order(len(long.shape)))) == TRUE:
        return dataclasses.replace(source, shape=shape, strides=layout.dense_strides(shape, layout.c_order(len(shape))))
    return _viewed(long, shape)


@implements("numpy.ndarray.reshape")
def reshape(cx: Context, a: Abstract, *shape: Abstract, order: Abstract = C, copy: Abstract = NONE) -> Abstract:
    source, letter, copies = as_array(cx, a), known(cx, order, "the order"), known(cx, copy, "`copy`")
    if letter not in ("C", "F"):
        cx.error(f"order={letter!r} is not supported", 'use "C" or "F"')
    sizes = _resolved_shape(cx, source, one_or_many(shape))
    if letter == "F":
        source, sizes = transpose(cx, source), sizes[::-1]
    if copies is None:
        result = _reshaped(cx, source, sizes)
    elif copies:
        result = _copied_as(cx, source, sizes)
    else:
        result = _as_view(cx, source, sizes, ValueError, "Unable to avoid creating a copy while reshaping.")
    return transpose(cx, result) if letter == "F" else result


def _is_own_object(cx: Context, a: Array) -> bool:
    """Whether the array is neither a global nor, for some layouts only, the very array that it was made from."""
    made = cx.builder.definitions.get(a.ref) if isinstance(a.ref, Value) else None
    if made is None:
        return False
    if made.primitive is memory.REINTERPRET:
        return _is_own_object(cx, dataclasses.replace(a, ref=made.operands[0]))
    if made.primitive is memory.REGROUP and len(made.operands) > 2:
        check(cx, made.operands[1], ValueError, "this copy may be the original in NumPy, so its shape can't change")
        return True
    return made.primitive in (memory.THAW, memory.ALLOC) or cx.is_argument(a)


def _changeable(cx: Context, a: Abstract, what: str) -> Array:
    if not isinstance(a, Array) or not cx.can_rebind(a) or not _is_own_object(cx, a):
        message = (
            f"`{what}` can't be assigned for a global, or for an array that a branch, a loop or a container hands on"
        )
        cx.error(message, "assign it for a new array, or write `a = a.reshape(...)`")
    return a


def assign_shape(cx: Context, a: Abstract, shape: Abstract) -> None:
    array = _changeable(cx, a, ".shape")
    cx.rebind(array, _as_view(cx, array, _resolved_shape(cx, array, shape), AttributeError, _NO_VIEW))


@intrinsic
def make_read_only(cx: Context, a: Abstract) -> Abstract:
    if cx.is_argument(a):
        cx.error("an argument can't be made read-only", "make a view of it read-only")
    cx.rebind(a, dataclasses.replace(_changeable(cx, a, ".flags.writeable"), writeable=False))
    return NONE
