"""Running totals, differences, and numerical derivatives and integrals."""

import numpy as np

from msc.compiler.library.numpy.arguments import (
    along,
    as_inexact,
    deliver,
    flat,
    many_axes,
    on_axis,
    one_axis,
    one_of,
    replaced,
)
from msc.compiler.library.numpy.intrinsics import Array, Axes, Like, require
from msc.compiler.library.numpy.marks import implements

Out = Array | None


@implements("numpy.cumsum", "numpy.ndarray.cumsum")
def cumsum(a: Like, axis: int | None = None, dtype: Like = None, out: Out = None) -> Like:
    return np.add.accumulate(*on_axis(a, axis), dtype, out)


@implements("numpy.cumprod", "numpy.ndarray.cumprod")
def cumprod(a: Like, axis: int | None = None, dtype: Like = None, out: Out = None) -> Like:
    return np.multiply.accumulate(*on_axis(a, axis), dtype, out)


def _cumulative(ufunc: np.ufunc, x: Like, axis: int | None, dtype: Like, include_initial: bool) -> Like:
    if axis is None and np.ndim(x) > 1:
        raise TypeError("For arrays which have more than one dimension ``axis`` argument is required.")
    x, axis = on_axis(x, axis)
    totals = ufunc.accumulate(x, axis, dtype)
    if not include_initial:
        return totals
    return np.concatenate((np.full(replaced(x.shape, axis, 1), ufunc.identity, totals.dtype), totals), axis)


@implements("numpy.cumulative_sum")
def cumulative_sum(
    x: Like, /, *, axis: int | None = None, dtype: Like = None, out: Out = None, include_initial: bool = False
) -> Like:
    return deliver(_cumulative(np.add, x, axis, dtype, include_initial), out)


@implements("numpy.cumulative_prod")
def cumulative_prod(
    x: Like, /, *, axis: int | None = None, dtype: Like = None, out: Out = None, include_initial: bool = False
) -> Like:
    return deliver(_cumulative(np.multiply, x, axis, dtype, include_initial), out)


def _cut(a: Array, axis: int, start: int | None, stop: int | None) -> Like:
    return a[along(axis, slice(start, stop))]


def _border(value: Like, a: Array, axis: int) -> Like:
    return np.broadcast_to(value, replaced(a.shape, axis, 1)) if np.ndim(value) == 0 else value


@implements("numpy.diff")
def diff(a: Like, n: int = 1, axis: int = -1, prepend: Like = None, append: Like = None) -> Like:
    require(n >= 0, ValueError, "order must be non-negative but got {}", n)
    a = np.asarray(a)
    axis = one_axis(axis, a.ndim)
    if n == 0:
        return a
    if prepend is not None:
        a = np.concatenate((_border(prepend, a, axis), a), axis)
    if append is not None:
        a = np.concatenate((a, _border(append, a, axis)), axis)
    for _ in range(n):
        later, earlier = _cut(a, axis, 1, None), _cut(a, axis, None, -1)
        a = later != earlier if a.dtype.kind == "b" else later - earlier
    return a


@implements("numpy.ediff1d")
def ediff1d(ary: Like, to_end: Like = None, to_begin: Like = None) -> Like:
    differences = diff(flat(ary))
    parts = [flat(part) for part in (to_begin, differences, to_end) if part is not None]
    return np.concatenate(parts, dtype=differences.dtype)


def _derivative(array: Array, axis: int, spacing: Like, edge_order: int) -> Like:
    """Second-order differences along one axis; `spacing` is a step or the coordinates."""
    message = (
        "Shape of array too small to calculate a numerical gradient, at least (edge_order + 1) elements are required."
    )
    require(array.shape[axis] > edge_order, ValueError, message)
    result = np.empty_like(array)
    f, out = np.moveaxis(array, axis, -1), np.moveaxis(result, axis, -1)
    if np.ndim(spacing) == 0:
        out[..., 1:-1] = (f[..., 2:] - f[..., :-2]) / (2.0 * spacing)
        first, second, before_last, last = spacing, spacing, spacing, spacing
    else:
        require(
            len(spacing) == f.shape[-1],
            ValueError,
            "when 1d, distances must match the length of the corresponding dimension",
        )
        gaps = diff(np.asarray(spacing, np.float64))
        left, right = gaps[:-1], gaps[1:]
        slopes = diff(f) / gaps
        out[..., 1:-1] = (right * slopes[..., :-1] + left * slopes[..., 1:]) / (left + right)
        first, second, before_last, last = gaps[0], gaps[edge_order - 1], gaps[-edge_order], gaps[-1]
    start, end = (f[..., 1] - f[..., 0]) / first, (f[..., -1] - f[..., -2]) / last
    if edge_order == 2:
        start = start - first * ((f[..., 2] - f[..., 1]) / second - start) / (first + second)
        end = end + last * (end - (f[..., -2] - f[..., -3]) / before_last) / (last + before_last)
    out[..., 0], out[..., -1] = start, end
    return result


@implements("numpy.gradient")
def gradient(f: Like, *varargs: Like, axis: Axes = None, edge_order: int = 1) -> Like:
    one_of("edge_order", edge_order, 1, 2)
    f = as_inexact(f)
    axes = many_axes(axis, f.ndim)
    spacings = varargs if len(varargs) == len(axes) else (varargs or (1.0,)) * len(axes)
    if len(spacings) != len(axes):
        raise TypeError("invalid number of arguments")
    derivatives = tuple([_derivative(f, axes[k], spacings[k], edge_order) for k in range(len(axes))])
    return derivatives[0] if len(axes) == 1 else derivatives


@implements("numpy.trapezoid")
def trapezoid(y: Like, x: Like = None, dx: float = 1.0, axis: int = -1) -> Like:
    y = np.asarray(y)
    axis = one_axis(axis, y.ndim)
    if x is None:
        widths: Like = dx
    elif np.ndim(x) == 1:
        widths = diff(x)[(slice(None), *(None,) * (y.ndim - 1 - axis))]
    else:
        widths = diff(x, axis=axis)
    return (widths * (_cut(y, axis, 1, None) + _cut(y, axis, None, -1)) / 2.0).sum(axis)


@implements("numpy.unwrap")
def unwrap(p: Like, discont: float | None = None, axis: int = -1, *, period: float = 2 * np.pi) -> Like:
    p = np.asarray(p)
    if np.result_type(p, period).kind != "f":
        raise NotImplementedError("unwrap with an integer period and integer phases is not supported")
    jumps = diff(p, axis=axis)
    wrapped = (jumps + period / 2) % period - period / 2
    wrapped = np.where((wrapped == -period / 2) & (jumps > 0), period / 2, wrapped)
    corrections = np.where(np.abs(jumps) < (period / 2 if discont is None else discont), 0, wrapped - jumps)
    result = np.array(p, wrapped.dtype)
    result[along(one_axis(axis, p.ndim), slice(1, None))] += corrections.cumsum(axis)
    return result
