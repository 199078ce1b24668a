"""Taking and putting items by index, by mask or by condition."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from msc.compiler.library.numpy.arguments import (
    along,
    as_tuple,
    deliver,
    flat,
    on_axis,
    one_axis,
    replaced,
    within,
)
from msc.compiler.library.numpy.intrinsics import Array, Like, in_order_of, require
from msc.compiler.library.numpy.marks import implements

Out = Array | None


@implements("numpy.take", "numpy.ndarray.take")
def take(a: Like, indices: Like, axis: int | None = None, out: Out = None, mode: str = "raise") -> Like:
    a, axis = on_axis(a, axis)
    result = a[along(axis, within(indices, a.shape[axis], mode))]
    return deliver(np.array(result, order="C", copy=None)[()] if result.ndim else result, out)


def _along_axis_key(a: Array, indices: Array, axis: int) -> tuple[Array, ...]:
    if indices.ndim != a.ndim:
        raise TypeError("`indices` and `arr` must have the same number of dimensions")
    ones = (1,) * a.ndim
    return tuple(
        [indices if k == axis else np.arange(a.shape[k]).reshape(replaced(ones, k, a.shape[k])) for k in range(a.ndim)]
    )


@implements("numpy.take_along_axis")
def take_along_axis(arr: Array, indices: Array, axis: int | None = -1) -> Like:
    arr, axis = on_axis(arr, axis)
    return arr[_along_axis_key(arr, indices, axis)]


@implements("numpy.put_along_axis")
def put_along_axis(arr: Array, indices: Array, values: Like, axis: int) -> None:
    arr[_along_axis_key(arr, indices, one_axis(axis, arr.ndim))] = values


def _cycled(values: Like, count: int, dtype: Like) -> Like:
    items = flat(np.array(values, dtype))
    return items[np.arange(count) % len(items)]


@implements("numpy.put", "numpy.ndarray.put")
def put(a: Array, ind: Like, v: Like, mode: str = "raise") -> None:
    places = flat(within(ind, a.size, mode))
    inside = np.all((places >= -a.size) & (places < a.size))
    require(inside, IndexError, "index is out of bounds for axis 0 with size {}", a.size)
    if np.size(v):
        a[np.unravel_index(places % a.size, a.shape)] = _cycled(v, len(places), a.dtype)


@implements("numpy.putmask")
def putmask(a: Array, mask: Like, values: Like) -> None:
    require(np.size(mask) == a.size, ValueError, "putmask: mask and data must be the same size")
    if np.size(values):
        a[...] = np.where(np.reshape(mask, a.shape), _cycled(values, a.size, a.dtype).reshape(a.shape), a)


@implements("numpy.place")
def place(arr: Array, mask: Like, vals: Like) -> None:
    require(np.size(mask) == arr.size, ValueError, "place: mask and data must be the same size")
    places = np.flatnonzero(mask)
    require(np.size(vals) > 0 or len(places) == 0, ValueError, "Cannot insert from an empty array!")
    put(arr, places, vals)


@implements("numpy.compress")
def compress(condition: Like, a: Like, axis: int | None = None, out: Out = None) -> Like:
    return take(a, np.flatnonzero(condition), axis, out)


@implements("numpy.ndarray.compress")
def compress_method(a: Array, condition: Like, axis: int | None = None, out: Out = None) -> Like:
    return compress(condition, a, axis, out)


@implements("numpy.extract")
def extract(condition: Like, arr: Like) -> Like:
    return compress(condition, arr)


@implements("numpy.choose", "numpy.ndarray.choose")
def choose(a: Like, choices: Like, out: Out = None, mode: str = "raise") -> Like:
    which = within(a, len(choices), mode)
    require(np.all((which >= 0) & (which < len(choices))), ValueError, "invalid entry in choice array")
    result = np.where(which == 0, choices[0], choices[0])
    for k in range(1, len(choices)):
        result = np.where(which == k, choices[k], result)
    return deliver(result.copy()[()], out)


@implements("numpy.select")
def select(condlist: Like, choicelist: Like, default: Like = 0) -> Like:
    if len(condlist) != len(choicelist):
        raise TypeError("list of cases must be same length as list of conditions")
    result = np.asarray(default, np.result_type(*choicelist, default))
    for k in range(len(condlist) - 1, -1, -1):
        result = np.where(condlist[k], choicelist[k], result)
    return result.copy()


@implements("numpy.piecewise")
def piecewise(x: Like, condlist: Like, funclist: Like, *args: Like, **kw: Like) -> Like:
    x = np.asarray(x)
    result = np.zeros_like(x)
    remaining = np.ones(x.shape, bool)
    for k in range(len(funclist)):
        mask = condlist[k] if k < len(condlist) else remaining
        result[mask] = funclist[k](x[mask], *args, **kw) if callable(funclist[k]) else funclist[k]
        remaining = remaining & ~mask
    return result


@implements("numpy.apply_along_axis")
def apply_along_axis(func1d: Callable[..., Like], axis: int, arr: Like, *args: Like, **kwargs: Like) -> Like:
    axis = one_axis(axis, np.ndim(arr))
    rows = np.moveaxis(np.asarray(arr), axis, -1)
    outer = rows.shape[:-1]
    require(0 not in outer, ValueError, "Cannot apply_along_axis when any iteration dimensions are 0")
    first = np.asarray(func1d(rows[(0,) * len(outer)], *args, **kwargs))
    result = np.empty((*outer, *first.shape), first.dtype)
    result[(0,) * len(outer)] = first
    for index in np.ndindex(outer):
        if sum(index) > 0:
            result[index] = func1d(rows[index], *args, **kwargs)
    return np.moveaxis(result, tuple(range(len(outer), result.ndim)), tuple(range(axis, axis + first.ndim)))


@implements("numpy.apply_over_axes")
def apply_over_axes(func: Callable[..., Like], a: Like, axes: Like) -> Like:
    result = np.asarray(a)
    for axis in [one_axis(each, result.ndim) for each in as_tuple(axes)]:
        reduced = func(result, axis)
        result = reduced if reduced.ndim == result.ndim else np.expand_dims(reduced, axis)
    return result


@implements("numpy.vectorize.__call__")
def call_vectorized(self: Like, *args: Like) -> Like:
    if self.signature is not None or self.excluded:
        raise NotImplementedError("np.vectorize with `signature` or `excluded` is not supported")
    arrays = np.broadcast_arrays(*args)
    if self.otypes is None:  # NumPy, too, calls the function once more to learn the dtype
        require(arrays[0].size > 0, ValueError, "cannot call `vectorize` on size 0 inputs unless `otypes` is set")
        dtype = np.asarray(self.pyfunc(*[a[(0,) * a.ndim] for a in arrays])).dtype
    else:
        dtype = np.dtype(self.otypes[0])
    result = np.empty(arrays[0].shape, dtype)
    for index in np.ndindex(result.shape):
        result[index] = self.pyfunc(*[a[index].item() for a in arrays])
    return in_order_of(result, arrays[0])


@dataclass(frozen=True)
class Vectorized:
    """`np.vectorize` of a function, made at run time."""

    pyfunc: Like
    otypes: Like
    signature = excluded = None

    __call__ = call_vectorized


@implements("numpy.vectorize")
def vectorize(pyfunc: Like, otypes: Like = None) -> Vectorized:
    return Vectorized(pyfunc, otypes)
