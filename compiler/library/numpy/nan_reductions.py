"""Reductions and scans that skip NaN."""

import numpy as np

from msc.compiler.library.numpy.arguments import deliver
from msc.compiler.library.numpy.elementwise import root
from msc.compiler.library.numpy.intrinsics import Array, Axes, Like, require
from msc.compiler.library.numpy.marks import implements

Out = Array | None


def _filled(a: Like, value: Like) -> Like:
    a = np.asarray(a)
    return np.where(np.isnan(a), value, a) if a.dtype.kind in "fc" else a


def _unless_all_nan(result: Like, a: Like, axis: Axes, keepdims: bool) -> Like:
    if result.dtype.kind not in "fc":
        return result
    return np.where(np.isnan(a).all(axis, keepdims=keepdims), np.nan, result)[()]


@implements("numpy.nansum")
def nansum(
    a: Like,
    axis: Axes = None,
    dtype: Like = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Like = None,
    where: Like = True,
) -> Like:
    return _filled(a, 0).sum(axis, dtype, out, keepdims, initial, where)


@implements("numpy.nanprod")
def nanprod(
    a: Like,
    axis: Axes = None,
    dtype: Like = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Like = None,
    where: Like = True,
) -> Like:
    return _filled(a, 1).prod(axis, dtype, out, keepdims, initial, where)


@implements("numpy.nanmax")
def nanmax(
    a: Like, axis: Axes = None, out: Out = None, keepdims: bool = False, initial: Like = None, where: Like = True
) -> Like:
    highest = _filled(a, -np.inf).max(axis, None, keepdims, initial, where)
    return deliver(_unless_all_nan(highest, a, axis, keepdims) if initial is None else highest, out)


@implements("numpy.nanmin")
def nanmin(
    a: Like, axis: Axes = None, out: Out = None, keepdims: bool = False, initial: Like = None, where: Like = True
) -> Like:
    lowest = _filled(a, np.inf).min(axis, None, keepdims, initial, where)
    return deliver(_unless_all_nan(lowest, a, axis, keepdims) if initial is None else lowest, out)


@implements("numpy.nanargmax")
def nanargmax(a: Like, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Like:
    require(not np.isnan(a).all(axis).any(), ValueError, "All-NaN slice encountered")
    return _filled(a, -np.inf).argmax(axis, out, keepdims=keepdims)


@implements("numpy.nanargmin")
def nanargmin(a: Like, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Like:
    require(not np.isnan(a).all(axis).any(), ValueError, "All-NaN slice encountered")
    return _filled(a, np.inf).argmin(axis, out, keepdims=keepdims)


@implements("numpy.nanmean")
def nanmean(
    a: Like, axis: Axes = None, dtype: Like = None, out: Out = None, keepdims: bool = False, *, where: Like = True
) -> Like:
    return np.mean(a, axis, dtype, out, keepdims, where=~np.isnan(a) & where)


@implements("numpy.nanvar")
def nanvar(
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
    present, ddof = ~np.isnan(a) & where, ddof if correction is None else correction
    variance = np.var(a, axis, dtype, None, ddof, keepdims, where=present, mean=mean)
    if np.asarray(a).dtype.kind in "fc":
        variance = np.where(present.sum(axis, keepdims=keepdims) > ddof, variance, np.nan)[()]
    return deliver(variance, out)


@implements("numpy.nanstd")
def nanstd(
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
    variance = nanvar(a, axis, dtype, None, ddof, keepdims, where=where, mean=mean, correction=correction)
    return deliver(root(variance), out)


@implements("numpy.nancumsum")
def nancumsum(a: Like, axis: int | None = None, dtype: Like = None, out: Out = None) -> Like:
    return _filled(a, 0).cumsum(axis, dtype, out)


@implements("numpy.nancumprod")
def nancumprod(a: Like, axis: int | None = None, dtype: Like = None, out: Out = None) -> Like:
    return _filled(a, 1).cumprod(axis, dtype, out)
