"""Repeating and rolling arrays."""

import numpy as np

from msc.compiler.library.numpy.arguments import (
    as_tuple,
    flat,
    inserted,
    on_axis,
    one_axis,
    product,
    replaced,
)
from msc.compiler.library.numpy.intrinsics import (
    Array,
    Like,
    Shape,
    in_order_of,
    is_in_c_order,
    peek,
    poke,
    require,
    tabulate,
)
from msc.compiler.library.numpy.marks import implements


def _interleaved(first: Shape, second: Shape) -> Shape:
    return (first[0], second[0], *_interleaved(first[1:], second[1:])) if len(first) else ()


@implements("numpy.tile")
def tile(A: Like, reps: Like) -> Like:
    a = np.array(A, copy=None, ndmin=len(as_tuple(reps)))
    counts = (1,) * (a.ndim - len(as_tuple(reps))) + as_tuple(reps)
    tiles = tabulate(_interleaved(counts, a.shape), lambda *index: peek(a, *index[1::2]), a.dtype)
    result = tiles.reshape(tuple([counts[k] * a.shape[k] for k in range(a.ndim)]))
    return result if is_in_c_order(a) or product(counts) != 1 else in_order_of(result, a)


@implements("numpy.repeat", "numpy.ndarray.repeat")
def repeat(a: Like, repeats: Like, axis: int | None = None) -> Like:
    a, axis = on_axis(a, axis)
    require(np.all(np.asarray(repeats) >= 0), ValueError, "repeats may not contain negative values.")
    if np.ndim(repeats) == 0:
        spread = np.broadcast_to(np.expand_dims(a, axis + 1), inserted(a.shape, axis + 1, int(repeats)))
        return spread.copy().reshape(replaced(a.shape, axis, a.shape[axis] * int(repeats)))
    counts = np.broadcast_to(repeats, (a.shape[axis],))
    sources = np.empty(int(counts.sum()), np.int64)
    filled = 0
    for i in range(len(counts)):
        for _ in range(counts[i]):
            poke(sources, filled, i)
            filled += 1
    return np.take(a, sources, axis)


@implements("numpy.resize")
def resize(a: Like, new_shape: Like) -> Like:
    items, shape = flat(a), as_tuple(new_shape)
    result = np.zeros(shape, items.dtype)
    if items.size:
        result[...] = items[np.arange(product(shape)) % items.size].reshape(shape)
    return result


def _rolled(a: Array, shift: int, axis: int) -> Array:
    n = a.shape[axis]
    first = -int(shift) % max(n, 1)

    def element(*index: int) -> Like:
        source = index[axis] + first
        return peek(a, *replaced(index, axis, source - n * int(source >= n)))

    return tabulate(a.shape, element, a.dtype)


@implements("numpy.roll")
def roll(a: Like, shift: Like, axis: Like = None) -> Like:
    a = np.asarray(a)
    if axis is None:
        return roll(flat(a), shift, 0).reshape(a.shape)
    shifts, axes = as_tuple(shift), as_tuple(axis)
    if len(shifts) != len(axes) and len(shifts) != 1 and len(axes) != 1:
        raise TypeError("`shift` and `axis` must have the same length")
    result = a
    for k in range(max(len(shifts), len(axes))):
        result = _rolled(result, shifts[k % len(shifts)], one_axis(axes[k % len(axes)], a.ndim))
    return in_order_of(result, a)
