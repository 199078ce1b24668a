"""Gaussian elimination and Cholesky's method, blocked so that most of the work is in matrix products."""

from typing import NamedTuple

import numpy as np

from msc.compiler.library.numpy.arguments import flat, product
from msc.compiler.library.numpy.intrinsics import Array, Like, for_reading, require
from msc.compiler.library.numpy.linalg.matrices import (
    BLOCK,
    adjoint,
    real_result_dtype,
    result_dtype,
    square_copy,
    swap_rows,
)
from msc.compiler.library.numpy.marks import implements


class SlogdetResult(NamedTuple):
    sign: Like
    logabsdet: Like


def _eliminate(a: Array) -> int:
    """Makes the leading square of `a` upper triangular, with partial pivoting. Returns the sign of the row swaps.

    The columns beyond the square are right-hand sides. The multipliers are left below the diagonal.
    """
    n, sign = len(a), 1
    for start in range(0, n, BLOCK):
        stop = min(start + BLOCK, n)
        for k in range(start, stop):
            pivot = k + int(np.argmax(np.abs(a[k:, k])))
            swap_rows(a, k, pivot)
            sign = sign if pivot == k else -sign
            if a[k, k] != 0:
                a[k + 1 :, k] /= a[k, k]
            a[k + 1 :, k + 1 : stop] -= a[k + 1 :, k, None] * a[k, k + 1 : stop]
            a[k, stop:] -= a[k, start:k] @ a[start:k, stop:]
        a[stop:, stop:] -= a[stop:, start:stop] @ a[start:stop, stop:]
    return sign


def _substitute_back(upper: Array, x: Array) -> None:
    for stop in range(len(x), 0, -BLOCK):
        start = max(stop - BLOCK, 0)
        for k in range(stop - 1, start - 1, -1):
            x[k] = (x[k] - upper[k, k + 1 : stop] @ x[k + 1 : stop]) / upper[k, k]
        x[:start] -= upper[:start, start:stop] @ x[start:stop]


def _solved(a: Array, b: Array, dtype: Like) -> Like:
    n, batch = a.shape[-1], np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    message = "solve: Input operand 1 has a mismatch in its core dimension 0 (size {} is different from {})"
    require(b.shape[-2] == n, ValueError, message, b.shape[-2], n)
    systems = np.empty((*batch, n, n + b.shape[-1]), np.promote_types(a.dtype, dtype))
    systems[..., :n], systems[..., n:] = a, b
    for index in np.ndindex(batch):
        system = systems[index]
        _eliminate(system)
        require(np.all(np.diagonal(system) != 0), np.linalg.LinAlgError, "Singular matrix")
        _substitute_back(system[:, :n], system[:, n:])
    return np.array(systems[..., n:], dtype, order="C")


@implements("numpy.linalg.solve")
def solve(a: Like, b: Like) -> Like:
    b, dtype = np.asarray(b), np.promote_types(result_dtype(a), result_dtype(b))
    return _solved(square_copy(a), b[:, None], dtype)[..., 0] if b.ndim == 1 else _solved(square_copy(a), b, dtype)


@implements("numpy.linalg.inv")
def inv(a: Like) -> Like:
    work = square_copy(a)
    return _solved(work, np.eye(work.shape[-1]), result_dtype(a))


def _pivots(a: Like) -> tuple[Like, Like]:
    """For each matrix, the sign of its row swaps and the pivots, whose product is the determinant."""
    work = square_copy(a)
    signs = np.empty(work.shape[:-2])
    for index in np.ndindex(signs.shape):
        signs[index] = _eliminate(work[index])
    return signs, np.diagonal(work, 0, -2, -1)


@implements("numpy.linalg.slogdet")
def slogdet(a: Like) -> SlogdetResult:
    signs, pivots = _pivots(a)
    sign, logarithm = signs * np.sign(pivots).prod(-1) + 0, np.log(np.abs(pivots)).sum(-1)
    return SlogdetResult(sign.astype(result_dtype(a)), logarithm.astype(real_result_dtype(a)))


@implements("numpy.linalg.det")
def det(a: Like) -> Like:
    signs, pivots = _pivots(a)
    # By way of logarithms, as in NumPy, so that no partial product overflows.
    return ((signs * np.sign(pivots).prod(-1) + 0) * np.exp(np.log(np.abs(pivots)).sum(-1))).astype(result_dtype(a))


def _factor_lower(a: Array) -> None:
    n = len(a)
    for start in range(0, n, BLOCK):
        stop = min(start + BLOCK, n)
        a[start:, start:stop] -= a[start:, :start] @ adjoint(a[start:stop, :start])
        for k in range(start, stop):
            a[k:, k] -= a[k:, start:k] @ a[k, start:k].conj()
            pivot = a[k, k].real
            require(not pivot <= 0, np.linalg.LinAlgError, "Matrix is not positive definite")
            a[k, k] = np.sqrt(pivot)
            a[k + 1 :, k] /= np.sqrt(pivot)


@implements("numpy.linalg.cholesky")
def cholesky(a: Like, /, *, upper: bool = False) -> Like:
    work = square_copy(adjoint(np.asarray(a)) if upper else a)
    for index in np.ndindex(work.shape[:-2]):
        _factor_lower(work[index])
    return np.array(adjoint(np.tril(work)) if upper else np.tril(work), result_dtype(a), order="C")


@implements("numpy.linalg.matrix_power")
def matrix_power(a: Like, n: int) -> Like:
    base = np.array(inv(a) if n < 0 else a, order="C")
    require(base.shape[-1] == base.shape[-2], np.linalg.LinAlgError, "Last 2 dimensions of the array must be square")
    result = np.broadcast_to(np.eye(base.shape[-1], dtype=base.dtype), base.shape).copy()
    remaining, is_identity = abs(int(n)), True
    while remaining > 0:
        if remaining & 1:
            result[...], is_identity = (base if is_identity else result @ base), False
        remaining >>= 1
        if remaining > 0:
            base[...] = base @ base
    return result


@implements("numpy.linalg.tensorinv")
def tensorinv(a: Array, ind: int = 2) -> Like:
    return inv(for_reading(a).reshape(product(a.shape[ind:]), -1)).reshape((*a.shape[ind:], *a.shape[:ind]))


@implements("numpy.linalg.tensorsolve")
def tensorsolve(a: Array, b: Array) -> Like:
    shape = a.shape[b.ndim :]
    message = "Input arrays must satisfy the requirement prod(a.shape[b.ndim:]) == prod(a.shape[:b.ndim])"
    require(a.size == product(shape) ** 2, np.linalg.LinAlgError, message)
    return solve(for_reading(a).reshape(product(shape), product(shape)), flat(b)).reshape(shape)
