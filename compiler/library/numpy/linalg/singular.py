"""The singular value decomposition, by a QR step and bidiagonalisation, and what is built on it."""

from typing import NamedTuple

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, Like, require
from msc.compiler.library.numpy.linalg.bidiagonal import bidiagonalise, diagonalise
from msc.compiler.library.numpy.linalg.householder import apply_reflectors, triangularise
from msc.compiler.library.numpy.linalg.matrices import (
    EPSILON,
    adjoint,
    ascending,
    from_lower_triangle,
    real_result_dtype,
    result_dtype,
    square_copy,
    working_copy,
)
from msc.compiler.library.numpy.marks import implements


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def _decompose_tall(a: Array, columns: int | None) -> tuple[Like, Like, Like]:
    """U with that many `columns`, the values, and V, for a matrix with no fewer rows than columns."""
    m, n = a.shape
    largest = np.abs(a).max(initial=0)
    require(np.isfinite(largest), np.linalg.LinAlgError, "SVD did not converge")
    scale = largest if largest > 0 else np.float64(1)
    a /= scale
    taus = triangularise(a)
    square = np.triu(a[:n])
    left_taus, reflectors, right_taus = bidiagonalise(square)
    d, e = np.diagonal(square).real.copy(), np.zeros(n)
    e[1:] = np.diagonal(reflectors).real
    if columns is None:
        diagonalise(d, e, None, None)
        return None, np.abs(d)[ascending(-np.abs(d))] * scale, None
    left, right = np.eye(n), np.eye(n)
    diagonalise(d, e, left, right)
    order = ascending(-np.abs(d))
    u, v = np.eye(m, columns, dtype=a.dtype), np.array(right[order].T, a.dtype, order="C")
    u[:n, :n] = left[order].T * np.copysign(1, d[order])
    apply_reflectors(square, left_taus, u[:n, :n])
    apply_reflectors(a, taus, u)
    apply_reflectors(reflectors, right_taus, v[1:])
    return u, np.abs(d)[order] * scale, v


@implements("numpy.linalg.svd")
def svd(a: Like, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Like:
    work = from_lower_triangle(square_copy(a)) if hermitian else working_copy(a)
    batch, (m, n) = work.shape[:-2], work.shape[-2:]
    k, long = min(m, n), max(m, n)
    values = np.empty((*batch, k), real_result_dtype(a))
    if compute_uv:
        u = np.empty((*batch, m, m if full_matrices else k), result_dtype(a))
        vh = np.empty((*batch, n if full_matrices else k, n), result_dtype(a))
    for index in np.ndindex(batch):
        tall = np.empty((long, k), work.dtype)
        tall[...] = work[index] if m >= n else adjoint(work[index])
        left, values[index], right = _decompose_tall(tall, (long if full_matrices else k) if compute_uv else None)
        if compute_uv:
            u[index], vh[index] = (left if m >= n else right), adjoint(right if m >= n else left)
    return SVDResult(u, values, vh) if compute_uv else values


@implements("numpy.linalg.svdvals")
def svdvals(x: Like, /) -> Like:
    return svd(x, compute_uv=False)


def _inverted(values: Array, cutoff: Like) -> Like:
    return np.where(values > cutoff * values.max(-1, keepdims=True, initial=0), 1 / values, 0)


@implements("numpy.linalg.pinv")
def pinv(a: Like, rcond: float | None = None, hermitian: bool = False, *, rtol: float | None = None) -> Like:
    u, values, vh = svd(a, False, hermitian=hermitian)
    cutoff = rcond if rcond is not None else 1e-15 if rtol is None else rtol
    return adjoint(vh) @ (_inverted(values, cutoff)[..., None] * adjoint(u))


@implements("numpy.linalg.lstsq")
def lstsq(a: Like, b: Like, rcond: float | None = None) -> tuple[Like, Like, Like, Like]:
    work, columns = working_copy(a), working_copy(np.asarray(b)[:, None] if np.ndim(b) == 1 else b)
    m, n = work.shape
    require(len(columns) == m, np.linalg.LinAlgError, "Incompatible dimensions")
    u, values, vh = svd(work, False)
    inverses = _inverted(values, EPSILON * max(m, n) if rcond is None else EPSILON / 2 if rcond < 0 else rcond)
    x, rank = adjoint(vh) @ (inverses[:, None] * (adjoint(u) @ columns)), np.count_nonzero(inverses)
    residuals = np.square(np.abs(columns - work @ x)).sum(0)[: columns.shape[1] if rank == n and m > n else 0]
    dtype = np.promote_types(result_dtype(a), result_dtype(b))
    real = np.finfo(dtype).dtype
    return (
        (x[:, 0] if np.ndim(b) == 1 else x).astype(dtype),
        residuals.astype(real),
        np.int32(rank),
        values.astype(real),
    )


@implements("numpy.linalg.matrix_rank")
def matrix_rank(A: Like, tol: Like = None, hermitian: bool = False, *, rtol: Like = None) -> Like:
    if np.ndim(A) < 2:
        return int(np.any(A))
    values = svd(A, compute_uv=False, hermitian=hermitian)
    relative = max(np.shape(A)[-2:]) * np.finfo(values.dtype).eps if rtol is None else rtol
    return (values > (values.max(-1, keepdims=True, initial=0) * relative if tol is None else tol)).sum(-1)
