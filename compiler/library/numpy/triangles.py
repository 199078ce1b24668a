"""Diagonals and triangles of matrices."""

import numpy as np

from msc.compiler.library.numpy.arguments import deliver, dtype_or, flat, many_axes, other_axes, pick
from msc.compiler.library.numpy.intrinsics import Array, Like, peek, poke, require, restride, steps, tabulate
from msc.compiler.library.numpy.marks import implements


def _matrix_shape(rows: int, columns: int | None) -> tuple[int, int]:
    return int(rows), int(rows if columns is None else columns)


@implements("numpy.eye")
def eye(N: int, M: int | None = None, k: int = 0, dtype: Like = None, order: Like = "C") -> Array:
    return np.asarray(tabulate(_matrix_shape(N, M), lambda i, j: j - i == k, dtype_or(dtype, float)), order=order)


@implements("numpy.identity")
def identity(n: int, dtype: Like = None) -> Array:
    return eye(n, dtype=dtype)


@implements("numpy.tri")
def tri(N: int, M: int | None = None, k: int = 0, dtype: Like = float) -> Array:
    return tabulate(_matrix_shape(N, M), lambda i, j: j - i <= k, dtype)


@implements("numpy.tril")
def tril(m: Like, k: int = 0) -> Like:
    m = np.asarray(m)
    return np.where(tri(m.shape[-min(m.ndim, 2)], m.shape[-1], k, bool), m, m.dtype.type(0))


@implements("numpy.triu")
def triu(m: Like, k: int = 0) -> Like:
    m = np.asarray(m)
    return np.where(tri(m.shape[-min(m.ndim, 2)], m.shape[-1], k - 1, bool), m.dtype.type(0), m)


@implements("numpy.tril_indices")
def tril_indices(n: int, k: int = 0, m: int | None = None) -> Like:
    return np.nonzero(tri(n, m, k, bool))


@implements("numpy.triu_indices")
def triu_indices(n: int, k: int = 0, m: int | None = None) -> Like:
    return np.nonzero(~tri(n, m, k - 1, bool))


@implements("numpy.tril_indices_from")
def tril_indices_from(arr: Array, k: int = 0) -> Like:
    rows, columns = arr.shape
    return tril_indices(rows, k, columns)


@implements("numpy.triu_indices_from")
def triu_indices_from(arr: Array, k: int = 0) -> Like:
    rows, columns = arr.shape
    return triu_indices(rows, k, columns)


@implements("numpy.diag_indices")
def diag_indices(n: int, ndim: int = 2) -> Like:
    return (np.arange(n),) * ndim


@implements("numpy.diag_indices_from")
def diag_indices_from(arr: Array) -> Like:
    require(arr.shape == (len(arr),) * arr.ndim, ValueError, "All dimensions of input must be of equal length")
    return diag_indices(len(arr), arr.ndim)


@implements("numpy.diagonal", "numpy.ndarray.diagonal")
def diagonal(a: Like, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    a = np.asarray(a)
    axes = many_axes((axis1, axis2), a.ndim)
    corner = a.transpose((*other_axes(axes, a.ndim), *axes))[..., max(-offset, 0) :, max(offset, 0) :]
    shape = (*corner.shape[:-2], min(corner.shape[-2], corner.shape[-1]))
    return restride(corner, shape, (*steps(corner)[:-2], sum(pick(steps(a), axes))), False)


@implements("numpy.linalg.diagonal")
def last_diagonal(x: Like, /, *, offset: int = 0) -> Array:
    return diagonal(x, offset, -2, -1)


@implements("numpy.trace", "numpy.ndarray.trace")
def trace(
    a: Like, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Like = None, out: Array | None = None
) -> Like:
    return deliver(diagonal(a, offset, axis1, axis2).sum(-1, dtype), out)


@implements("numpy.linalg.trace")
def last_trace(x: Like, /, *, offset: int = 0, dtype: Like = None) -> Like:
    return trace(x, offset, -2, -1, dtype)


@implements("numpy.diag")
def diag(v: Like, k: int = 0) -> Array:
    v = np.asarray(v)
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise TypeError("Input must be 1- or 2-d.")
    n = len(v) + abs(k)
    return tabulate((n, n), lambda i, j: peek(v, min(i, j)) if j - i == k else v.dtype.type(0), v.dtype)


@implements("numpy.diagflat")
def diagflat(v: Like, k: int = 0) -> Array:
    return diag(flat(v), k)


@implements("numpy.fill_diagonal")
def fill_diagonal(a: Array, val: Like, wrap: bool = False) -> None:
    if a.ndim < 2:
        raise TypeError("array must be at least 2-d")
    require(a.ndim == 2 or a.shape == (len(a),) * a.ndim, ValueError, "All dimensions of input must be of equal length")
    values, width = flat(np.array(val, a.dtype)), a.shape[1]
    if len(values):
        for i in range(min(len(a), width)):
            a[(i,) * a.ndim] = values[i % len(values)]
        if wrap and a.ndim == 2:  # it starts again after a gap of one row
            for i in range(width, len(a) - len(a) // (width + 1)):
                a[i + i // width, i % width] = values[i % len(values)]


@implements("numpy.vander")
def vander(x: Like, N: int | None = None, increasing: bool = False) -> Like:
    x = np.asarray(x)
    powers = np.ones((len(x), len(x) if N is None else N), np.promote_types(x.dtype, np.int64))
    ordered = powers if increasing else powers[:, ::-1]
    for i in range(powers.shape[0]):
        for j in range(1, powers.shape[1]):
            poke(ordered, (i, j), peek(ordered, i, j - 1) * peek(x, i))
    return powers


@implements("numpy.mask_indices")
def mask_indices(n: int, mask_func: Like, k: int = 0) -> Like:
    return np.nonzero(mask_func(np.ones((n, n), int), k))
