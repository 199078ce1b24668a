"""Norms of vectors and matrices."""

import numpy as np

from msc.compiler.library.numpy.arguments import as_inexact, many_axes, one_of, with_kept_axes
from msc.compiler.library.numpy.elementwise import root
from msc.compiler.library.numpy.intrinsics import Array, Axes, Like, Shape, require
from msc.compiler.library.numpy.linalg.singular import svdvals
from msc.compiler.library.numpy.marks import implements


def _of_vectors(x: Array, order: Like, axes: Shape) -> Like:
    if isinstance(order, str):
        raise TypeError(f"Invalid norm order '{order}' for vectors")
    if order is None or order == 2:
        return root((x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x).sum(axes))
    sizes = np.abs(x)
    if order == np.inf:
        return sizes.max(axes, initial=0)
    if order == -np.inf:
        return sizes.min(axes)
    if order == 0:
        return (sizes != 0).sum(axes, sizes.dtype)
    return sizes.sum(axes) if order == 1 else (sizes ** float(order)).sum(axes) ** (1 / float(order))


def _of_matrices(x: Array, order: Like, axes: Shape) -> Like:
    one_of("ord", order, None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)
    if order is None or order == "fro":
        return _of_vectors(x, None, axes)
    matrices = np.moveaxis(x, axes, (-2, -1))
    if order == "nuc":
        return svdvals(matrices).sum(-1)
    sizes = svdvals(matrices) if abs(order) == 2 else np.abs(matrices).sum(-2 if abs(order) == 1 else -1)
    return sizes.max(-1, initial=0) if order > 0 else sizes.min(-1)


@implements("numpy.linalg.norm")
def norm(x: Like, ord: Like = None, axis: Axes = None, keepdims: bool = False) -> Like:
    x = as_inexact(x)
    axes = many_axes(axis, x.ndim)
    if len(axes) not in (1, 2) and not (axis is None and ord is None):
        raise TypeError("Improper number of dimensions to norm.")
    result = _of_matrices(x, ord, axes) if len(axes) == 2 else _of_vectors(x, ord, axes)
    return with_kept_axes(result, x.shape, axes, keepdims)


@implements("numpy.linalg.vector_norm")
def vector_norm(x: Like, /, *, axis: Axes = None, keepdims: bool = False, ord: Like = 2) -> Like:
    axes = many_axes(axis, np.ndim(x))
    return with_kept_axes(_of_vectors(as_inexact(x), ord, axes), np.shape(x), axes, keepdims)


@implements("numpy.linalg.matrix_norm")
def matrix_norm(x: Like, /, *, keepdims: bool = False, ord: Like = "fro") -> Like:
    return norm(x, ord, (-2, -1), keepdims)


@implements("numpy.linalg.cond")
def cond(x: Like, p: Like = None) -> Like:
    one_of("p", p, None, 2, -2, 1, -1, np.inf, -np.inf, "fro", "nuc")
    require(np.shape(x)[-1] * np.shape(x)[-2] > 0, np.linalg.LinAlgError, "cond is not defined on empty arrays")
    if p is None or p in (2, -2):
        values = svdvals(x)
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    else:
        is_singular = np.linalg.slogdet(x).sign == 0
        inverse = np.linalg.inv(np.where(is_singular[..., None, None], np.eye(np.shape(x)[-1], dtype=bool), x))
        ratio = np.where(is_singular, np.inf, matrix_norm(x, ord=p) * matrix_norm(inverse, ord=p))
    return np.where(np.isnan(ratio), np.inf, ratio)[()]
