"""Normalising the arguments that many NumPy functions share: axes, shapes, dtypes and `out`."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from msc.compiler.library.numpy.intrinsics import (
    Array,
    Axes,
    DType,
    Like,
    Shape,
    for_reading,
    is_constant,
    require,
    value_range,
)
from msc.compiler.library.numpy.marks import at_build_time
from msc.compiler.library.python.marks import Unsupported


@at_build_time("the axis")
def one_axis(axis: int, ndim: int) -> int:
    return int(normalize_axis_index(axis, ndim))


@at_build_time("the axis")
def many_axes(axis: Axes, ndim: int) -> Shape:
    """The axes that `axis` names, in its order; None names them all."""
    return tuple(range(ndim)) if axis is None else tuple(normalize_axis_tuple(axis, ndim))


@at_build_time("the axis")
def other_axes(axes: Shape, ndim: int) -> Shape:
    return tuple(axis for axis in range(ndim) if axis not in axes)


def one_of(name: str, value: object, *supported: object) -> None:
    """Refuse a keyword's value unless it is among those that the caller implements."""
    if is_constant(value) or not isinstance(value, str):
        _check_option(name, value, supported)
    elif value not in supported:
        raise Unsupported(f"{name}='{value}' is not supported; use {_listing(supported)}")


@at_build_time("each option that selects a mode")
def _check_option(name: str, value: object, supported: tuple[object, ...]) -> None:
    if value not in supported:
        raise ValueError(f"{name}={value!r} is not supported; use {_listing(supported)}")


@at_build_time("the options")
def _listing(supported: tuple[object, ...]) -> str:
    return " or ".join(map(repr, supported))


@at_build_time("the dtype")
def inexact(dtype: DType) -> DType:
    """The dtype in which NumPy averages items of `dtype`."""
    return dtype if dtype.kind in "fc" else np.dtype(np.float64)


@at_build_time("the dtype")
def real_dtype(dtype: DType) -> DType:
    return np.empty(0, dtype).real.dtype


@at_build_time("the dtype")
def dtype_or(dtype: Any, default: Any) -> DType:
    chosen: DType = np.dtype(default if dtype is None else dtype)
    return chosen


@at_build_time("the dtype")
def extremes(dtype: DType) -> tuple[Any, Any]:
    return value_range(dtype)


def as_inexact(x: Like) -> Like:
    return np.asarray(x, inexact(np.asarray(x).dtype))


def as_tuple(value: Like) -> Shape:
    """An integer or a sequence of them as a tuple."""
    if isinstance(value, (tuple, list)):
        return tuple(value)
    if np.ndim(value) == 0:
        return (value,)
    if value.ndim > 1:
        raise TypeError("expected an integer or a sequence of integers")
    return tuple(value)


def pick(items: Shape, positions: Shape) -> Shape:
    return tuple([items[position] for position in positions])


def replaced(items: Shape, position: int, item: int) -> Shape:
    return (*items[:position], item, *items[position + 1 :])


def without(items: Shape, position: int) -> Shape:
    return (*items[:position], *items[position + 1 :])


def inserted(items: Shape, position: int, item: int) -> Shape:
    return (*items[:position], item, *items[position:])


def product(sizes: Shape) -> int:
    return sizes[0] * product(sizes[1:]) if len(sizes) else 1


def along(axis: int, index: Like) -> tuple[Like, ...]:
    """The subscript that applies `index` to one axis."""
    return (*(slice(None),) * axis, index)


def within(indices: Like, n: int, mode: str) -> Like:
    """The indices brought into `range(n)` as `mode` says; "raise" leaves them for the caller to check."""
    one_of("mode", mode, "raise", "wrap", "clip")
    places = np.asarray(indices, np.int64)
    if mode == "wrap":
        return places % n
    return np.clip(places, 0, n - 1) if mode == "clip" else places


def flat(a: Like) -> Array:
    """The items of `a` as a vector, only to be read."""
    return for_reading(a).reshape(np.size(a))


def on_axis(a: Like, axis: int | None) -> tuple[Array, int]:
    """The array and its normalised axis, where None means the only axis of the flattened array."""
    a = np.asarray(a)
    if axis is None or a.ndim == 0:
        return flat(a), 0
    return a, one_axis(axis, a.ndim)


def lanes(a: Array, axis: int) -> Array:
    """`a` with three axes, of which the middle one is `axis`. For a C-ordered array this is a view."""
    return a.reshape(product(a.shape[:axis]), a.shape[axis], product(a.shape[axis + 1 :]))


def with_kept_axes(result: Like, shape: Shape, axes: Shape, keepdims: bool) -> Like:
    """The result of reducing `axes` of an array of `shape`, with those axes put back if `keepdims`."""
    if keepdims and len(shape):
        return np.expand_dims(result, axes)
    return result[()] if np.ndim(result) == 0 else result


def deliver(result: Like, out: Array | None) -> Like:
    """Return `result`, through `out` if there is one."""
    if out is None:
        return result
    if out.ndim != np.ndim(result):
        raise TypeError("`out` has the wrong number of dimensions")
    require(out.shape == np.shape(result), ValueError, "output array does not have the shape of the result")
    out[...] = result
    return out
