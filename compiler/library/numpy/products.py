"""Products of arrays that are spellings of `einsum`, or of a broadcast multiplication."""

import string

import numpy as np

from msc.compiler.library.numpy.arguments import deliver, flat, many_axes
from msc.compiler.library.numpy.intrinsics import Array, Like, Shape, contract, for_reading, is_constant, require
from msc.compiler.library.numpy.marks import at_build_time, implements

Out = Array | None


def _is_scalar_product(a: Like, b: Like) -> bool:
    return np.ndim(a) == 0 or np.ndim(b) == 0


def _aligned(a: Array, b: Array, a_axis: int, b_axis: int) -> Like:
    """Contract one axis of each, with the message that `dot` gives."""
    holes = ["(" + ",".join(["{}"] * ndim) + ("," if ndim == 1 else "") + ")" for ndim in (a.ndim, b.ndim)]
    message = f"shapes {holes[0]} and {holes[1]} not aligned: {{}} (dim {a_axis}) != {{}} (dim {b_axis})"
    return contract(a, b, (a_axis,), (b_axis,), message, *a.shape, *b.shape, a.shape[a_axis], b.shape[b_axis])


@implements("numpy.dot", "numpy.ndarray.dot")
def dot(a: Like, b: Like, out: Out = None) -> Like:
    a, b = np.asarray(a), np.asarray(b)
    return deliver(a * b if _is_scalar_product(a, b) else _aligned(a, b, a.ndim - 1, max(b.ndim - 2, 0)), out)


@implements("numpy.inner")
def inner(a: Like, b: Like, /) -> Like:
    a, b = np.asarray(a), np.asarray(b)
    return a * b if _is_scalar_product(a, b) else _aligned(a, b, a.ndim - 1, b.ndim - 1)


@implements("numpy.vdot")
def vdot(a: Like, b: Like, /) -> Like:
    return dot(flat(a).conj(), flat(b))


@at_build_time("the axis")
def _paired_axes(axes: Like, a_ndim: int, b_ndim: int) -> tuple[Shape, Shape]:
    first, second = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    pairs = (
        many_axes(tuple(np.atleast_1d(first).tolist()), a_ndim),
        many_axes(tuple(np.atleast_1d(second).tolist()), b_ndim),
    )
    if len(pairs[0]) != len(pairs[1]):
        raise ValueError("shape-mismatch for sum")
    return pairs


@implements("numpy.tensordot", "numpy.linalg.tensordot")
def tensordot(a: Like, b: Like, axes: Like = 2) -> Like:
    a, b = np.asarray(a), np.asarray(b)
    return np.asarray(contract(a, b, *_paired_axes(axes, a.ndim, b.ndim), "shape-mismatch for sum"))


@implements("numpy.vecdot", "numpy.linalg.vecdot")
def vecdot(x1: Like, x2: Like, /, out: Out = None, *, axis: int = -1, dtype: Like = None) -> Like:
    rows, columns = np.moveaxis(np.asarray(x1), axis, -1).conj(), np.moveaxis(np.asarray(x2), axis, -1)
    return deliver(np.matmul(rows[..., None, :], columns[..., None], dtype=dtype)[..., 0, 0][()], out)


@implements("numpy.matvec")
def matvec(x1: Like, x2: Like, /, out: Out = None) -> Like:
    return deliver((np.asarray(x1) @ np.asarray(x2)[..., None])[..., 0], out)


@implements("numpy.vecmat")
def vecmat(x1: Like, x2: Like, /, out: Out = None) -> Like:
    return deliver((np.asarray(x1).conj()[..., None, :] @ np.asarray(x2))[..., 0, :], out)


@implements("numpy.outer", "numpy.linalg.outer")
def outer(a: Like, b: Like, out: Out = None) -> Like:
    return np.multiply(np.reshape(a, (np.size(a), 1)), np.reshape(b, (1, np.size(b))), out=out)


@implements("numpy.kron")
def kron(a: Like, b: Like) -> Like:
    ndim = max(np.ndim(a), np.ndim(b))
    a, b = np.array(a, copy=None, ndmin=ndim), np.array(b, copy=None, ndmin=ndim)
    blocks = a[(slice(None), None) * ndim] * b[(None, slice(None)) * ndim]
    return blocks.reshape(tuple([a.shape[k] * b.shape[k] for k in range(ndim)]))


@implements("numpy.cross", "numpy.linalg.cross")
def cross(a: Like, b: Like, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Like:
    if axis is not None:
        axisa = axisb = axisc = axis
    u, v = np.moveaxis(np.asarray(a), axisa, -1), np.moveaxis(np.asarray(b), axisb, -1)
    if is_constant((u.shape[-1], v.shape[-1])) and u.shape[-1] == v.shape[-1] == 2:
        return np.asarray(u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0])
    for size in (u.shape[-1], v.shape[-1]):
        require(size == 3, ValueError, "cross() needs vectors of 3 items, or of a fixed 2, not {}", size)
    parts = [u[..., i] * v[..., j] - u[..., j] * v[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return np.moveaxis(np.stack(parts, -1), -1, axisc)


@implements("numpy.linalg.multi_dot")
def multi_dot(arrays: Like, *, out: Out = None) -> Like:
    if len(arrays) < 2:
        raise TypeError("Expecting at least two arrays.")
    for k in range(len(arrays) - 1):
        require(np.shape(arrays[k])[-1] == np.shape(arrays[k + 1])[0], ValueError, "shapes are not aligned")
    result = np.einsum(_chain(len(arrays), np.ndim(arrays[0]), np.ndim(arrays[-1])), *arrays)
    return deliver(np.asarray(for_reading(result), order="C")[()], out)


@at_build_time("the number of arrays")
def _chain(count: int, first_ndim: int, last_ndim: int) -> str:
    terms = [string.ascii_letters[k : k + 2] for k in range(count)]
    terms[0], terms[-1] = terms[0][2 - first_ndim :], terms[-1][:last_ndim]
    return ",".join(terms)
