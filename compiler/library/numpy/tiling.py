"""Repeating, rolling and padding arrays."""

import numpy as np

from msc.compiler.library.numpy.arguments import (
    along,
    as_tuple,
    flat,
    inserted,
    on_axis,
    one_axis,
    one_of,
    product,
    replaced,
)
from msc.compiler.library.numpy.intrinsics import Array, Like, Shape, peek, poke, require, tabulate
from msc.compiler.library.numpy.marks import implements


def _interleaved(first: Shape, second: Shape) -> Shape:
    return (first[0], second[0], *_interleaved(first[1:], second[1:])) if len(first) else ()


@implements("numpy.tile")
def tile(A: Like, reps: Like) -> Like:
    a = np.array(A, copy=None, ndmin=len(as_tuple(reps)))
    counts = (1,) * (a.ndim - len(as_tuple(reps))) + as_tuple(reps)
    tiles = tabulate(_interleaved(counts, a.shape), lambda *index: peek(a, *index[1::2]), a.dtype)
    return tiles.reshape(tuple([counts[k] * a.shape[k] for k in range(a.ndim)]))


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
    for k in range(max(len(shifts), len(axes))):
        a = _rolled(a, shifts[k % len(shifts)], one_axis(axes[k % len(axes)], a.ndim))
    return a


def _pair(value: Like, axis: int) -> tuple[Like, Like]:
    """What `pad_width` or `constant_values` says about the two ends of one axis."""
    if np.ndim(value) == 0:
        return value, value
    if np.ndim(value) == 2:
        return _pair(value[axis if len(value) > 1 else 0], axis)
    return value[0], value[1 if len(value) > 1 else 0]


def _source(mode: str, i: int, n: int) -> int:
    """The position in an axis of `n` items that position `i`, perhaps outside it, copies."""
    if mode == "edge":
        return min(max(i, 0), n - 1)
    if mode == "wrap":
        return i % n
    if mode == "symmetric":
        return min(i % (2 * n), 2 * n - 1 - i % (2 * n))
    period = max(2 * n - 2, 1)
    return min(i % period, period - i % period)


def _pad_axis(a: Array, axis: int, before: int, after: int, mode: str) -> Array:
    n = a.shape[axis]
    shape = replaced(a.shape, axis, before + n + after)
    require(
        n > 0 or before + after == 0,
        ValueError,
        "can't extend empty axis {} using modes other than 'constant' or 'empty'",
        axis,
    )
    if mode in ("edge", "wrap", "symmetric", "reflect"):
        return tabulate(shape, lambda *i: peek(a, *replaced(i, axis, _source(mode, i[axis] - before, n))), a.dtype)
    if mode == "maximum":
        edge = a.max(axis, keepdims=True)
    elif mode == "minimum":
        edge = a.min(axis, keepdims=True)
    else:
        edge = a.mean(axis, keepdims=True) if mode == "mean" else np.median(a, axis, keepdims=True)
        edge = np.round(edge) if a.dtype.kind in "iu" else edge
    result = np.empty(shape, a.dtype)
    result[...] = edge
    result[along(axis, slice(before, before + n))] = a
    return result


def _pad_constant(a: Array, widths: list[tuple[int, int]], values: Like) -> Array:
    shape = tuple([widths[k][0] + a.shape[k] + widths[k][1] for k in range(a.ndim)])
    result = np.full(shape, values if np.ndim(values) == 0 else 0, a.dtype)
    result[tuple([slice(widths[k][0], widths[k][0] + a.shape[k]) for k in range(a.ndim)])] = a
    if np.ndim(values) > 0:
        for axis in range(a.ndim):
            result[along(axis, slice(widths[axis][0]))] = _pair(values, axis)[0]
            result[along(axis, slice(widths[axis][0] + a.shape[axis], None))] = _pair(values, axis)[1]
    return result


@implements("numpy.pad")
def pad(array: Like, pad_width: Like, mode: str = "constant", *, constant_values: Like = None) -> Array:
    one_of(
        "mode",
        mode,
        "constant",
        "edge",
        "wrap",
        "symmetric",
        "reflect",
        "maximum",
        "minimum",
        "mean",
        "median",
        "empty",
    )
    a: Array = np.asarray(array)
    widths = [(int(_pair(pad_width, k)[0]), int(_pair(pad_width, k)[1])) for k in range(a.ndim)]
    for before, after in widths:
        require(before >= 0, ValueError, "index can't contain negative values")
        require(after >= 0, ValueError, "index can't contain negative values")
    if mode in ("constant", "empty"):
        return _pad_constant(a, widths, 0 if constant_values is None else constant_values)
    one_of("constant_values", constant_values, None)
    for axis in range(a.ndim):
        a = _pad_axis(a, axis, widths[axis][0], widths[axis][1], mode)
    return a
