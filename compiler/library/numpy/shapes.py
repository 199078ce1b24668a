"""Views that change an array's axes, and questions about its shape."""

import numpy as np

from msc.compiler.library.numpy.arguments import (
    along,
    as_tuple,
    flat,
    many_axes,
    one_axis,
    one_of,
    other_axes,
    pick,
    product,
    replaced,
    within,
)
from msc.compiler.library.numpy.intrinsics import (
    Array,
    Axes,
    Like,
    Shape,
    for_reading,
    require,
    restride,
    steps,
)
from msc.compiler.library.numpy.marks import at_build_time, implements


@implements("numpy.size")
def size(a: Like, axis: int | None = None) -> int:
    return np.asarray(a).size if axis is None else int(np.asarray(a).shape[axis])


@implements("numpy.reshape")
def reshape(a: Like, /, shape: Like, order: Like = "C", *, copy: bool | None = None) -> Like:
    return np.asarray(a).reshape(shape, order=order, copy=copy)


def _in_reading_order(a: Like, order: str) -> Like:
    """A view whose C order is the `order` of `a`."""
    one_of("order", order, "C", "F", "A", "K")
    a = np.asarray(a)
    if order in ("A", "K") and a.ndim > 1:
        is_dense = order == "A" or a.flags.c_contiguous or a.flags.f_contiguous
        require(is_dense, ValueError, "order='K' needs a C-contiguous or F-contiguous array in compiled code")
        return a.T if np.isfortran(a) else a
    return a.T if order == "F" else a


@implements("numpy.ravel", "numpy.ndarray.ravel")
def ravel(a: Like, order: str = "C") -> Like:
    return np.asarray(_in_reading_order(a, order), order="C").reshape(np.size(a))


@implements("numpy.ndarray.flatten")
def flatten(a: Array, order: str = "C") -> Like:
    return for_reading(_in_reading_order(a, order)).copy().reshape(np.size(a))


@implements("numpy.transpose", "numpy.permute_dims")
def transpose(a: Like, axes: Shape | None = None) -> Like:
    return np.asarray(a).transpose(axes)


@at_build_time("the axis")
def _swap_order(first: int, second: int, ndim: int) -> Shape:
    order = list(range(ndim))
    first, second = one_axis(first, ndim), one_axis(second, ndim)
    order[first], order[second] = second, first
    return tuple(order)


@implements("numpy.swapaxes", "numpy.ndarray.swapaxes")
def swapaxes(a: Like, axis1: int, axis2: int) -> Like:
    return np.asarray(a).transpose(_swap_order(axis1, axis2, np.ndim(a)))


@implements("numpy.matrix_transpose", "numpy.linalg.matrix_transpose", "numpy.ndarray.mT")
def matrix_transpose(x: Like, /) -> Like:
    return swapaxes(x, -1, -2)


@at_build_time("the axis")
def _move_order(source: Axes, destination: Axes, ndim: int) -> Shape:
    sources = many_axes(source, ndim)
    order = list(other_axes(sources, ndim))
    for place, axis in sorted(zip(many_axes(destination, ndim), sources, strict=True)):
        order.insert(place, axis)
    return tuple(order)


@implements("numpy.moveaxis")
def moveaxis(a: Like, source: Axes, destination: Axes) -> Like:
    return np.asarray(a).transpose(_move_order(source, destination, np.ndim(a)))


@implements("numpy.rollaxis")
def rollaxis(a: Array, axis: int, start: int = 0) -> Like:
    axis, start = one_axis(axis, a.ndim), start + a.ndim if start < 0 else start
    return moveaxis(a, axis, start - 1 if axis < start else start)


@at_build_time("the axis")
def _subscript(axes: Shape, ndim: int, there: object, elsewhere: object) -> tuple[Like, ...]:
    return (*(there if axis in axes else elsewhere for axis in range(ndim)), ...)


@implements("numpy.expand_dims")
def expand_dims(a: Like, axis: Axes) -> Like:
    ndim = np.ndim(a) + len(as_tuple(axis))
    return np.asarray(a)[_subscript(many_axes(axis, ndim), ndim, None, slice(None))]


def _without_ones(a: Array, axis: int) -> Like:
    """Each axis from `axis` on goes if its size is 1. Where that isn't known, the result has either rank."""
    if axis == a.ndim:
        return a
    return _without_ones(a[(*along(axis, 0), ...)], axis) if a.shape[axis] == 1 else _without_ones(a, axis + 1)


@implements("numpy.squeeze", "numpy.ndarray.squeeze")
def squeeze(a: Like, axis: Axes = None) -> Like:
    a = np.asarray(a)
    if axis is None:
        return _without_ones(a, 0)
    axes = many_axes(axis, a.ndim)
    for n in pick(a.shape, axes):
        require(n == 1, ValueError, "cannot select an axis to squeeze out which has size not equal to one")
    return a[_subscript(axes, a.ndim, 0, slice(None))]


def _one_or_tuple(arrays: list[Array]) -> Like:
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


@implements("numpy.atleast_1d")
def atleast_1d(*arys: Like) -> Like:
    return _one_or_tuple([np.array(a, copy=None, ndmin=1) for a in arys])


@implements("numpy.atleast_2d")
def atleast_2d(*arys: Like) -> Like:
    return _one_or_tuple([np.array(a, copy=None, ndmin=2) for a in arys])


@implements("numpy.atleast_3d")
def atleast_3d(*arys: Like) -> Like:
    return _one_or_tuple([np.atleast_2d(a)[:, :, None] if np.ndim(a) < 3 else np.asarray(a) for a in arys])


@implements("numpy.broadcast_arrays")
def broadcast_arrays(*args: Like) -> tuple[Array, ...]:
    common = np.broadcast_shapes(*[np.shape(a) for a in args])
    return tuple([np.broadcast_to(a, common) for a in args])


@implements("numpy.array_equiv")
def array_equiv(a1: Like, a2: Like) -> bool:
    first, second = np.shape(a1)[::-1], np.shape(a2)[::-1]
    fits = all(first[k] == second[k] or first[k] == 1 or second[k] == 1 for k in range(min(len(first), len(second))))
    return fits and bool(np.equal(a1, a2).all())


@implements("numpy.flip")
def flip(m: Like, axis: Axes = None) -> Like:
    m = np.asarray(m)
    return m[_subscript(many_axes(axis, m.ndim), m.ndim, slice(None, None, -1), slice(None))[:-1]]


@implements("numpy.flipud")
def flipud(m: Like) -> Like:
    return flip(m, 0)


@implements("numpy.fliplr")
def fliplr(m: Like) -> Like:
    return flip(m, 1)


@implements("numpy.rot90")
def rot90(m: Like, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Like:
    if k % 4 == 0:
        return np.asarray(m)[:]
    if k % 4 == 2:
        return flip(m, axes)
    return swapaxes(flip(m, axes[1]) if k % 4 == 1 else flip(m, axes[0]), axes[0], axes[1])


@implements("numpy.lib.stride_tricks.sliding_window_view")
def sliding_window_view(x: Like, window_shape: Like, axis: Like = None, *, writeable: bool = False) -> Array:
    x = np.asarray(x)
    windows = as_tuple(window_shape)
    axes = many_axes(None, x.ndim) if axis is None else tuple([one_axis(k, x.ndim) for k in as_tuple(axis)])
    if len(axes) != len(windows):
        raise TypeError("`window_shape` needs one size for each axis")
    return restride(x, (*_trimmed(x.shape, axes, windows), *windows), (*steps(x), *pick(steps(x), axes)), writeable)


def _trimmed(sizes: Shape, axes: Shape, windows: Shape) -> Shape:
    if len(axes) == 0:
        return sizes
    require(windows[0] >= 0, ValueError, "`window_shape` cannot contain negative values")
    require(windows[0] <= sizes[axes[0]], ValueError, "window shape cannot be larger than input array shape")
    return _trimmed(replaced(sizes, axes[0], sizes[axes[0]] - windows[0] + 1), axes[1:], windows[1:])


@implements("numpy.unravel_index")
def unravel_index(indices: Like, shape: Like, order: str = "C") -> tuple[Like, ...]:
    one_of("order", order, "C", "F")
    if order == "F":
        return unravel_index(indices, as_tuple(shape)[::-1])[::-1]
    sizes, flat = as_tuple(shape), np.asarray(indices, np.int64)
    require(np.all((flat >= 0) & (flat < product(sizes))), ValueError, "index is out of bounds for the shape")
    return tuple([flat // product(sizes[k + 1 :]) % sizes[k] for k in range(len(sizes))])


@implements("numpy.ravel_multi_index")
def ravel_multi_index(multi_index: Like, dims: Like, mode: str = "raise", order: str = "C") -> Like:
    one_of("order", order, "C", "F")
    sizes, result = as_tuple(dims), np.int64(0)
    require(
        len(multi_index) == len(sizes), ValueError, "parameter multi_index must be a sequence of length {}", len(sizes)
    )
    for axis in tuple(range(len(sizes)))[:: 1 if order == "C" else -1]:
        places = within(multi_index[axis], sizes[axis], mode)
        require(np.all((places >= 0) & (places < sizes[axis])), ValueError, "invalid entry in coordinates array")
        result = result * sizes[axis] + places
    return result


@implements("numpy.ndarray.tolist")
def tolist(a: Array) -> Like:
    return a.item() if a.ndim == 0 else [tolist(a[i]) for i in range(len(a))]


@implements("numpy.ndarray.item")
def item(a: Like, *args: Like) -> Like:
    a = np.asarray(a)
    if len(args) == 0:
        require(a.size == 1, ValueError, "can only convert an array of size 1 to a Python scalar")
        value = a[(0,) * a.ndim]
    elif len(args) == 1 and not isinstance(args[0], tuple):
        value = flat(a)[args[0]]
    else:
        value = a[args[0] if len(args) == 1 else args]
    if a.dtype.kind == "b":
        return bool(value)
    if a.dtype.kind == "f":
        return float(value)
    return complex(value) if a.dtype.kind == "c" else int(value)
