"""Sums, extrema, means and variances, written as a person would so that every spelling gives the same IR."""

import numpy as np

from msc.compiler.library.numpy.arguments import (
    deliver,
    dtype_or,
    inexact,
    inserted,
    many_axes,
    on_axis,
    pick,
    product,
    with_kept_axes,
    without,
)
from msc.compiler.library.numpy.elementwise import root
from msc.compiler.library.numpy.intrinsics import Array, Axes, Like, fold, peek, require, tabulate
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.numpy.ufunc_methods import reduce

Out = Array | None


@implements("numpy.sum", "numpy.ndarray.sum")
def sum_(
    a: Like,
    axis: Axes = None,
    dtype: Like = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Like = None,
    where: Like = True,
) -> Like:
    return reduce(np.add, a, axis, dtype, out, keepdims, initial, where)


@implements("numpy.prod", "numpy.ndarray.prod")
def prod(
    a: Like,
    axis: Axes = None,
    dtype: Like = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Like = None,
    where: Like = True,
) -> Like:
    return reduce(np.multiply, a, axis, dtype, out, keepdims, initial, where)


@implements("numpy.max", "numpy.amax", "numpy.ndarray.max")
def max_(
    a: Like, axis: Axes = None, out: Out = None, keepdims: bool = False, initial: Like = None, where: Like = True
) -> Like:
    return reduce(np.maximum, a, axis, None, out, keepdims, initial, where)


@implements("numpy.min", "numpy.amin", "numpy.ndarray.min")
def min_(
    a: Like, axis: Axes = None, out: Out = None, keepdims: bool = False, initial: Like = None, where: Like = True
) -> Like:
    return reduce(np.minimum, a, axis, None, out, keepdims, initial, where)


@implements("numpy.all", "numpy.ndarray.all")
def all_(a: Like, axis: Axes = None, out: Out = None, keepdims: bool = False, *, where: Like = True) -> Like:
    return reduce(np.logical_and, a, axis, bool, out, keepdims, None, where)


@implements("numpy.any", "numpy.ndarray.any")
def any_(a: Like, axis: Axes = None, out: Out = None, keepdims: bool = False, *, where: Like = True) -> Like:
    return reduce(np.logical_or, a, axis, bool, out, keepdims, None, where)


@implements("numpy.ptp")
def ptp(a: Like, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Like:
    return deliver(max_(a, axis, None, keepdims) - min_(a, axis, None, keepdims), out)


@implements("numpy.count_nonzero")
def count_nonzero(a: Like, axis: Axes = None, *, keepdims: bool = False) -> Like:
    return sum_(np.asarray(a) != 0, axis, keepdims=keepdims)


def _count(a: Array, axis: Axes, keepdims: bool, where: Like, dtype: Like) -> Like:
    """How many items each result covers, in a form that doesn't widen a total of `dtype`."""
    if where is True:
        return product(pick(a.shape, many_axes(axis, a.ndim)))
    return sum_(np.broadcast_to(where, a.shape), axis, keepdims=keepdims).astype(inexact(dtype))


@implements("numpy.mean", "numpy.ndarray.mean")
def mean(
    a: Like, axis: Axes = None, dtype: Like = None, out: Out = None, keepdims: bool = False, *, where: Like = True
) -> Like:
    a = np.asarray(a)
    dtype = dtype_or(dtype, inexact(a.dtype))
    total = sum_(a, axis, np.float32 if dtype == np.float16 else dtype, None, keepdims, None, where)
    return deliver((total / _count(a, axis, keepdims, where, total.dtype)).astype(dtype, copy=False), out)


@implements("numpy.var", "numpy.ndarray.var")
def var(
    a: Like,
    axis: Axes = None,
    dtype: Like = None,
    out: Out = None,
    ddof: Like = 0,
    keepdims: bool = False,
    *,
    where: Like = True,
    mean: Like = None,
    correction: Like = None,
) -> Like:
    a = np.asarray(a)
    d = a - (np.mean(a, axis, dtype, None, axis is not None, where=where) if mean is None else mean)
    squares = d.real * d.real + d.imag * d.imag if a.dtype.kind == "c" else d * d
    total = sum_(squares, axis, dtype, None, keepdims, None, where)
    freedom = _count(a, axis, keepdims, where, total.dtype) - (ddof if correction is None else correction)
    freedom = max(freedom, 0) if where is True else np.maximum(freedom, 0)
    return deliver((total / freedom).astype(total.dtype, copy=False), out)


@implements("numpy.std", "numpy.ndarray.std")
def std(
    a: Like,
    axis: Axes = None,
    dtype: Like = None,
    out: Out = None,
    ddof: Like = 0,
    keepdims: bool = False,
    *,
    where: Like = True,
    mean: Like = None,
    correction: Like = None,
) -> Like:
    return deliver(root(var(a, axis, dtype, None, ddof, keepdims, where=where, mean=mean, correction=correction)), out)


def _position_of(ufunc: np.ufunc, array: Like, axis: int | None, keepdims: bool, message: str) -> Like:
    """Where the extreme item is first met: two reductions, each of which can use vectors and threads."""
    a, k = on_axis(array, axis)
    n = a.shape[k]
    require(n > 0, ValueError, message)
    extreme = np.asarray(reduce(ufunc, a, k))

    def position(*index: int) -> Like:
        def candidate(i: int) -> int:
            item = peek(a, *inserted(index, k, i))
            return i if (item == peek(extreme, *index)) | (item != item) else n

        return fold(np.minimum, (n,), candidate, np.int64)

    result = tabulate(without(a.shape, k), position, np.int64)
    return with_kept_axes(result, np.shape(array), many_axes(axis, np.ndim(array)), keepdims)


@implements("numpy.argmax", "numpy.ndarray.argmax")
def argmax(a: Like, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Like:
    return deliver(_position_of(np.maximum, a, axis, keepdims, "attempt to get argmax of an empty sequence"), out)


@implements("numpy.argmin", "numpy.ndarray.argmin")
def argmin(a: Like, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Like:
    return deliver(_position_of(np.minimum, a, axis, keepdims, "attempt to get argmin of an empty sequence"), out)
