"""Broadcasting symbolic shapes. A size is treated as perhaps 1 only where the facts leave that open."""

import dataclasses
from collections.abc import Sequence

from msc.compiler.builder import Builder
from msc.compiler.frontend.context import Context
from msc.compiler.frontend.numeric.checks import check_sizes, shape_holes
from msc.compiler.frontend.numeric.layout import Shape
from msc.compiler.frontend.values import Array
from msc.compiler.ir import forms
from msc.compiler.ir.index import ONE, ZERO, Index

Complaint = tuple[str, Sequence[Index]]
"""The message of a ValueError, and the numbers for its holes."""


def complaint(template: str, *shapes: Shape) -> Complaint:
    """`template` has one "%s" for each shape."""
    return template % tuple(shape_holes(len(shape)) for shape in shapes), [size for shape in shapes for size in shape]


def operands_complaint(shapes: Sequence[Shape]) -> Complaint:
    return complaint("operands could not be broadcast together with shapes " + "%s " * len(shapes), *shapes)


def _can_stretch(b: Builder, size: Index, other: Index) -> bool:
    """Whether `size` may be 1 while `other` is not."""
    if b.facts.equal(size, 1) is False:
        return False
    facts = b.facts.child()
    facts.assume_equal(size, 1)
    return facts.equal(other, 1) is not True


def _is_part_of(size: Index, other: Index) -> bool:
    return forms.join(size, other) == other and other.constant is None


def joined_size(cx: Context, x: Index, y: Index, why: Complaint, error: type[Exception] = ValueError) -> Index:
    b = cx.builder
    x, y = b.facts.simplify(x), b.facts.simplify(y)
    if y == 1 or x == y or _is_part_of(y, x):
        return x
    if x == 1 or _is_part_of(x, y):
        return y
    stretchy = [size for size, other in ((x, y), (y, x)) if _can_stretch(b, size, other)]
    holds = b.any_of([b.apply("equal", x, y), *(b.apply("equal", size, 1) for size in stretchy)])
    check_sizes(cx, holds, error, why[0], *why[1])
    return b.facts.simplify(forms.join(x, y) if len(stretchy) == 2 else y if stretchy == [x] else x)


def joined_shape(cx: Context, shapes: Sequence[Shape], why: Complaint, error: type[Exception] = ValueError) -> Shape:
    result = [ONE] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis in range(-len(shape), 0):
            result[axis] = joined_size(cx, result[axis], shape[axis], why, error)
    return tuple(map(cx.builder.facts.simplify, result))


def stretched_stride(b: Builder, size: Index, stride: Index, target: Index) -> Index:
    size, target = b.facts.simplify(size), b.facts.simplify(target)
    if size == 1:
        return ZERO
    return stride if size == target or not _can_stretch(b, size, target) else stride * forms.varies(size)


def stretched(b: Builder, array: Array, shape: Shape) -> Array:
    """`array` as a view of `shape`, to which it is known to broadcast."""
    extra = len(shape) - len(array.shape)
    strides = (stretched_stride(b, *axis) for axis in zip(array.shape, array.strides, shape[extra:], strict=True))
    return dataclasses.replace(array, shape=shape, strides=(*[ZERO] * extra, *strides))


def stretched_to(cx: Context, array: Array, shape: Shape, why: Complaint) -> Array:
    """`array` as a view of `shape`, which doesn't itself stretch. Surplus leading axes must have size 1."""
    b = cx.builder
    surplus = max(len(array.shape) - len(shape), 0)
    for size, target in zip(reversed(array.shape), reversed((ONE,) * surplus + shape)):
        if b.facts.equal(size, target) is not True:
            is_one = [b.apply("equal", size, 1)] if _can_stretch(b, size, target) else []
            check_sizes(cx, b.any_of([b.apply("equal", size, target), *is_one]), ValueError, why[0], *why[1])
    trimmed = dataclasses.replace(array, shape=array.shape[surplus:], strides=array.strides[surplus:])
    return stretched(b, trimmed, tuple(map(b.facts.simplify, shape)))
