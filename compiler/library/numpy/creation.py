"""Making arrays: constants, ranges and grids."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from msc.compiler.library.numpy.arguments import as_tuple, dtype_or, one_of, replaced
from msc.compiler.library.numpy.intrinsics import Array, Like, Shape, peek, require, tabulate
from msc.compiler.library.numpy.marks import implements


@implements("numpy.zeros")
def zeros(shape: Like, dtype: Like = None, order: Like = "C") -> Like:
    return np.full(shape, 0, dtype_or(dtype, float), order)


@implements("numpy.ones")
def ones(shape: Like, dtype: Like = None, order: Like = "C") -> Like:
    return np.full(shape, 1, dtype_or(dtype, float), order)


@implements("numpy.zeros_like")
def zeros_like(a: Like, dtype: Like = None, order: Like = "K", *, shape: Like = None) -> Like:
    return np.full_like(a, 0, dtype, order, shape=shape)


@implements("numpy.ones_like")
def ones_like(a: Like, dtype: Like = None, order: Like = "K", *, shape: Like = None) -> Like:
    return np.full_like(a, 1, dtype, order, shape=shape)


@implements("numpy.ndarray")
def ndarray(shape: Like, dtype: Like = None, *, order: Like = "C") -> Like:
    return np.empty(shape, dtype, order)


@implements("numpy.ndarray.fill")
def fill(a: Array, value: Like) -> None:
    a[...] = value


@implements("numpy.copy")
def copy(a: Like, order: Like = "K") -> Like:
    return np.array(a, order=order)


@implements("numpy.ndarray.copy")
def copy_method(a: Array, order: Like = "C") -> Like:
    return np.array(a, order=order) if isinstance(a, np.ndarray) else a


@implements("numpy.ascontiguousarray")
def ascontiguousarray(a: Like, dtype: Like = None) -> Like:
    return np.array(a, dtype, copy=None, order="C", ndmin=1)


@implements("numpy.asfortranarray")
def asfortranarray(a: Like, dtype: Like = None) -> Like:
    return np.array(a, dtype, copy=None, order="F", ndmin=1)


@implements("numpy.from_dlpack")
def from_dlpack(x: Array, /, *, copy: bool | None = None) -> Like:
    if not isinstance(x, np.ndarray):
        raise NotImplementedError("from_dlpack is supported for NumPy's own arrays only")
    return np.array(x, copy=copy)[...]


@implements("numpy.astype")
def astype(x: Array, dtype: Like, /, *, copy: bool = True) -> Like:
    return x.astype(dtype, copy=copy)


@implements("numpy.copyto")
def copyto(dst: Array, src: Like, casting: Like = "same_kind", where: Like = True) -> None:
    source = np.result_type(src, dst) if isinstance(src, (int, float)) else np.asarray(src).dtype
    if not np.can_cast(source, dst.dtype, casting):
        raise TypeError(f"cannot cast array data to {dst.dtype} according to the rule '{casting}'")
    dst[...] = src if where is True else np.where(where, np.asarray(src).astype(dst.dtype), dst)


@implements("numpy.fromiter")
def fromiter(iter: Like, dtype: Like, count: int = -1) -> Like:
    result = np.array(list(iter if count < 0 else itertools.islice(iter, count)), dtype)
    message = "iterator too short: Expected {} but iterator had only {} items."
    require(len(result) >= count, ValueError, message, count, len(result))
    return result


@implements("numpy.arange")
def arange(start: Like, stop: Like = None, step: Like = 1, dtype: Like = None) -> Array:
    if stop is None:
        return arange(0, start, step, dtype)
    require(step != 0, ZeroDivisionError, "division by zero")
    natural = np.result_type(np.asarray(start), np.asarray(stop), np.asarray(step), np.int64)
    dtype = dtype_or(dtype, natural)
    if natural.kind == "i" and dtype.kind != "f":
        first, stride = int(start), int(step)
        return tabulate((len(range(first, int(stop), stride)),), lambda i: first + i * stride, dtype)
    count = math.ceil((stop - start) / step)
    # NumPy rounds the first two items to the dtype and steps by their difference.
    begin, second = np.asarray(start).astype(dtype)[()], np.asarray(start + step).astype(dtype)[()]
    return tabulate((max(count, 0),), lambda i: second if i == 1 else begin + i * (second - begin), dtype)


@implements("numpy.linspace")
def linspace(
    start: Like,
    stop: Like,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Like = None,
    axis: int = 0,
) -> Like:
    require(num >= 0, ValueError, "Number of samples, {}, must be non-negative.", num)
    work = np.result_type(start, stop, 1.0)
    first, last = np.broadcast_arrays(np.asarray(start, work), np.asarray(stop, work))
    count = int(num)
    intervals = count - 1 if endpoint else count
    step = np.asarray((last - first) / max(intervals, 1))

    def sample(i: int, *rest: int) -> Like:
        value = work.type(i) * peek(step, *rest) + peek(first, *rest)
        return peek(last, *rest) if endpoint and i == intervals and i > 0 else value

    samples = np.moveaxis(tabulate((count, *first.shape), sample, work), 0, axis)
    if dtype is not None:
        samples = (np.floor(samples) if np.dtype(dtype).kind in "iu" else samples).astype(dtype)
    return (samples, np.where(intervals > 0, step, np.nan)[()]) if retstep else samples


@implements("numpy.logspace")
def logspace(
    start: Like, stop: Like, num: int = 50, endpoint: bool = True, base: float = 10.0, dtype: Like = None, axis: int = 0
) -> Like:
    powers = np.power(base, np.linspace(start, stop, num, endpoint, axis=axis))
    return powers if dtype is None else powers.astype(dtype)


@implements("numpy.geomspace")
def geomspace(start: float, stop: float, num: int = 50, endpoint: bool = True, dtype: Like = None) -> Like:
    require(start != 0 and stop != 0, ValueError, "Geometric sequence cannot include zero")
    sign = np.sign(np.float64(start))
    samples = sign * np.logspace(np.log10(start / sign), np.log10(stop / sign), num, endpoint)
    samples[:1] = start
    if endpoint and num > 1:
        samples[-1] = stop
    return samples if dtype is None else samples.astype(dtype)


def _spread(vector: Array, axis: int, ndim: int) -> Array:
    """`vector` as an array of `ndim` axes that is long only along `axis`."""
    return vector.reshape(replaced((1,) * ndim, axis, vector.size))


@implements("numpy.ix_")
def ix_(*args: Like) -> tuple[Array, ...]:
    vectors = [np.nonzero(v)[0] if np.asarray(v).dtype.kind == "b" else np.asarray(v) for v in args]
    return tuple([_spread(vectors[axis], axis, len(args)) for axis in range(len(args))])


@implements("numpy.meshgrid")
def meshgrid(*xi: Like, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[Array, ...]:
    one_of("indexing", indexing, "xy", "ij")
    ndim = len(xi)
    axes = (1, 0, *range(2, ndim)) if indexing == "xy" and ndim > 1 else tuple(range(ndim))
    grids = tuple([_spread(np.asarray(xi[k]), axes[k], ndim) for k in range(ndim)])
    full = grids if sparse else np.broadcast_arrays(*grids)
    return tuple([grid.copy() for grid in full]) if copy else full


@implements("numpy.indices")
def indices(dimensions: Shape, dtype: Like = int, sparse: bool = False) -> Like:
    grids = np.meshgrid(*[np.arange(n, dtype=dtype) for n in as_tuple(dimensions)], sparse=sparse, indexing="ij")
    return grids if sparse else np.stack(grids)


@implements("numpy.fromfunction")
def fromfunction(function: Callable[..., Like], shape: Shape, *, dtype: Like = float, **kwargs: Like) -> Like:
    return function(*np.meshgrid(*[np.arange(n, dtype=dtype) for n in as_tuple(shape)], indexing="ij"), **kwargs)


def _slice_range(key: slice) -> Like:
    """What a slice stands for in `mgrid` and `r_`: an imaginary step is a count of points."""
    start = 0 if key.start is None else key.start
    if isinstance(key.step, complex):
        return np.linspace(start, key.stop, int(abs(key.step)))
    return np.arange(start, key.stop, 1 if key.step is None else key.step)


def _grid(key: Like, sparse: bool) -> Like:
    if isinstance(key, slice):
        return _slice_range(key)
    ranges = [_slice_range(part) for part in key]
    dtype = np.result_type(*ranges)
    grids = np.meshgrid(*[values.astype(dtype) for values in ranges], sparse=sparse, indexing="ij")
    return grids if sparse else np.stack(grids)


@implements("numpy.mgrid")
def mgrid(key: Like) -> Like:
    return _grid(key, False)


@implements("numpy.ogrid")
def ogrid(key: Like) -> Like:
    return _grid(key, True)


def _pieces(key: Like) -> list[Array]:
    """The items of an `r_` or `c_` subscript as arrays of one dtype, in which Python scalars are weak."""
    parts = key if isinstance(key, tuple) else (key,)
    if isinstance(parts[0], str):
        raise NotImplementedError("a string in `r_` or `c_` is not supported; use np.concatenate or np.stack")
    items = [_slice_range(p) if isinstance(p, slice) else p if np.ndim(p) == 0 else np.asarray(p) for p in parts]
    dtype = np.result_type(*items)
    return [np.array(item, dtype, ndmin=1) for item in items]


@implements("numpy.r_")
def r_(key: Like) -> Like:
    return np.concatenate(_pieces(key))


@implements("numpy.c_")
def c_(key: Like) -> Like:
    return np.concatenate([piece[:, None] if piece.ndim == 1 else piece for piece in _pieces(key)], axis=-1)


@implements("numpy.s_")
def s_(key: Like) -> Like:
    return key


@implements("numpy.asarray_chkfinite")
def asarray_chkfinite(a: Like, dtype: Like = None, order: Like = None) -> Like:
    result = np.asarray(a, dtype, order)
    require(np.all(np.isfinite(result)), ValueError, "array must not contain infs or NaNs")
    return result
