"""The singular value decomposition, by a QR step and bidiagonalisation, and what is built on it."""

from typing import NamedTuple

import numpy as np

from msc.compiler.library.numpy.arguments import real_dtype
from msc.compiler.library.numpy.intrinsics import Array, Like, require
from msc.compiler.library.numpy.linalg import tangents
from msc.compiler.library.numpy.linalg.bidiagonal import bidiagonalise, diagonalise
from msc.compiler.library.numpy.linalg.householder import apply_reflectors, triangularise
from msc.compiler.library.numpy.linalg.matrices import (
    EPSILON,
    adjoint,
    ascending,
    from_lower_triangle,
    handed_back,
    matrices,
    real_result_dtype,
    result_dtype,
    square_matrices,
)
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.transforms.rules import with_rules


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


def _decompose(a: Array, full_matrices: bool, compute_uv: bool) -> Like:
    batch, (m, n) = a.shape[:-2], a.shape[-2:]
    k, long = min(m, n), max(m, n)
    values = np.empty((*batch, k))
    if compute_uv:
        u = np.empty((*batch, m, m if full_matrices else k), a.dtype)
        vh = np.empty((*batch, n if full_matrices else k, n), a.dtype)
    for index in np.ndindex(batch):
        tall = np.empty((long, k), a.dtype)
        tall[...] = a[index] if m >= n else adjoint(a[index])
        left, values[index], right = _decompose_tall(tall, (long if full_matrices else k) if compute_uv else None)
        if compute_uv:
            u[index], vh[index] = (left if m >= n else right), adjoint(right if m >= n else left)
    return (u, values, vh) if compute_uv else values


def _factors(a: Array, full_matrices: bool = False) -> Like:
    return with_rules(lambda x: _decompose(x, full_matrices, True), a, jvp=lambda _, y, dx: tangents.of_svd(*y, *dx))


def _values_forward(given: tuple[Array], values: Array, changes: tuple[Array]) -> Like:
    u, _, vh = _factors(*given)
    return tangents.of_values(u, adjoint(vh), *changes)


def _prepared(a: Like, hermitian: bool) -> Array:
    return from_lower_triangle(square_matrices(a)) if hermitian else matrices(a)


@implements("numpy.linalg.svd")
def svd(a: Like, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Like:
    work, dtype = _prepared(a, hermitian), result_dtype(a)
    if not compute_uv:
        values = with_rules(lambda x: _decompose(x, False, False), work, jvp=_values_forward)
        return handed_back(values, a, real_result_dtype(a))
    u, values, vh = _factors(work, full_matrices)
    return SVDResult(handed_back(u, a, dtype), handed_back(values, a, real_result_dtype(a)), handed_back(vh, a, dtype))


@implements("numpy.linalg.svdvals")
def svdvals(x: Like, /) -> Like:
    return svd(x, compute_uv=False)


def _inverted(values: Array, cutoff: Like) -> Like:
    return np.where(values > cutoff * values.max(-1, keepdims=True, initial=0), 1 / values, 0)


def _pseudoinverse(cutoff: Like, u: Array, values: Array, vh: Array) -> Like:
    return adjoint(vh) @ (_inverted(values, cutoff)[..., None] * adjoint(u))


@implements("numpy.linalg.pinv")
def pinv(a: Like, rcond: float | None = None, hermitian: bool = False, *, rtol: float | None = None) -> Like:
    cutoff = np.asarray(rcond if rcond is not None else 1e-15 if rtol is None else rtol)[..., None]
    inverse = with_rules(
        lambda x: _pseudoinverse(cutoff, *_decompose(x, False, True)),
        _prepared(a, hermitian),
        jvp=lambda x, y, dx: tangents.of_pinv(x[0], y, dx[0]),
    )
    return handed_back(inverse, a, result_dtype(a))


def _least_squares(a: Array, b: Array, cutoff: Like) -> Like:
    """The solution, and the singular values."""

    def solved(a: Array, b: Array) -> tuple[Like, Like]:
        u, values, vh = _decompose(a, False, True)
        return adjoint(vh) @ (_inverted(values, cutoff)[:, None] * (adjoint(u) @ b)), values

    def forward(given: tuple[Array, Array], results: Like, changes: tuple[Array, Array]) -> tuple[Like, Like]:
        (a, b), (da, db) = given, changes
        u, values, vh = _factors(a)
        inverse = _pseudoinverse(cutoff, u, values, vh)
        return tangents.of_pinv(a, inverse, da) @ b + inverse @ db, tangents.of_values(u, adjoint(vh), da)

    return with_rules(solved, a, b, jvp=forward)


@implements("numpy.linalg.lstsq")
def lstsq(a: Like, b: Like, rcond: float | None = None) -> tuple[Like, Like, Like, Like]:
    work, columns = matrices(a), matrices(np.asarray(b)[:, None] if np.ndim(b) == 1 else b)
    m, n = work.shape
    require(len(columns) == m, np.linalg.LinAlgError, "Incompatible dimensions")
    cutoff = EPSILON * max(m, n) if rcond is None else EPSILON / 2 if rcond < 0 else rcond
    x, values = _least_squares(work, columns, cutoff)
    rank, errors = np.count_nonzero(_inverted(values, cutoff)), columns - work @ x
    residuals = (errors * errors.conj()).real.sum(0)[: columns.shape[1] if rank == n and m > n else 0]
    dtype = np.promote_types(result_dtype(a), result_dtype(b))
    solution, real = (x[:, 0] if np.ndim(b) == 1 else x).astype(dtype), real_dtype(dtype)
    return solution, residuals.astype(real), np.int32(rank), values.astype(real)


@implements("numpy.linalg.matrix_rank")
def matrix_rank(A: Like, tol: Like = None, hermitian: bool = False, *, rtol: Like = None) -> Like:
    if np.ndim(A) < 2:
        return int(np.any(A))
    values = svd(A, compute_uv=False, hermitian=hermitian)
    relative = max(np.shape(A)[-2:]) * np.finfo(values.dtype).eps if rtol is None else rtol
    return (values > (values.max(-1, keepdims=True, initial=0) * relative if tol is None else tol)).sum(-1)
