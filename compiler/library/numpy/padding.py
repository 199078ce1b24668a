"""`np.pad`, one axis at a time."""

import numpy as np

from msc.compiler.library.numpy.arguments import along, one_of, replaced
from msc.compiler.library.numpy.intrinsics import Array, Like, fortran_if, peek, require, tabulate
from msc.compiler.library.numpy.marks import implements

_COPYING = ("edge", "wrap", "symmetric", "reflect")
_STATISTICS = ("maximum", "minimum", "mean", "median")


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


def _statistic(a: Array, axis: int, mode: str) -> Like:
    if mode in ("maximum", "minimum"):
        return a.max(axis, keepdims=True) if mode == "maximum" else a.min(axis, keepdims=True)
    middle = a.mean(axis, keepdims=True) if mode == "mean" else np.median(a, axis, keepdims=True)
    return np.round(middle) if a.dtype.kind in "iu" else middle


def _border(inward: Array, axis: int, width: int, mode: str, option: Like) -> Like:
    """What goes before the first item of `inward`. `option` is the ramp's end, or how many items a statistic covers."""
    if mode == "linear_ramp":
        return np.linspace(option or 0, inward[along(axis, 0)], width, False, dtype=inward.dtype, axis=axis)
    return _statistic(inward[along(axis, slice(option))], axis, mode)


def _pad_axis(a: Array, axis: int, before: int, after: int, mode: str, options: Like) -> Array:
    n = a.shape[axis]
    shape = replaced(a.shape, axis, before + n + after)
    message = "can't extend empty axis {} using modes other than 'constant' or 'empty'"
    require(n > 0 or before + after == 0, ValueError, message, axis)
    if mode in _COPYING:
        return tabulate(shape, lambda *i: peek(a, *replaced(i, axis, _source(mode, i[axis] - before, n))), a.dtype)
    result, (first, last) = np.empty(shape, a.dtype), _pair(options, axis)
    if result.size:
        result[along(axis, slice(before))] = _border(a, axis, before, mode, first)
        np.flip(result, axis)[along(axis, slice(after))] = _border(np.flip(a, axis), axis, after, mode, last)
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
def pad(
    array: Like,
    pad_width: Like,
    mode: str = "constant",
    *,
    constant_values: Like = None,
    end_values: Like = None,
    stat_length: Like = None,
    reflect_type: str = "even",
) -> Like:
    one_of("mode", mode, "constant", "empty", "linear_ramp", *_COPYING, *_STATISTICS)
    one_of("reflect_type", reflect_type, "even")
    for option, modes in ((constant_values, ("constant",)), (end_values, ("linear_ramp",)), (stat_length, _STATISTICS)):
        if option is not None and mode not in modes:
            raise TypeError(f"unsupported keyword arguments for mode '{mode}'")
    a: Array = np.asarray(array)
    widths = [(int(_pair(pad_width, k)[0]), int(_pair(pad_width, k)[1])) for k in range(a.ndim)]
    for before, after in widths:
        require(before >= 0, ValueError, "index can't contain negative values")
        require(after >= 0, ValueError, "index can't contain negative values")
    if mode in ("constant", "empty"):
        return fortran_if(_pad_constant(a, widths, 0 if constant_values is None else constant_values), array)
    for axis in range(a.ndim):
        a = _pad_axis(a, axis, *widths[axis], mode, end_values if mode == "linear_ramp" else stat_length)
    return fortran_if(a, array)
