"""Gaussian elimination and Cholesky's method, blocked so that most of the work is in matrix products."""

from typing import NamedTuple

import numpy as np

from msc.compiler.library.numpy.arguments import flat, product
from msc.compiler.library.numpy.intrinsics import Array, Like, for_reading, require
from msc.compiler.library.numpy.linalg import tangents
from msc.compiler.library.numpy.linalg.matrices import (
    BLOCK,
    EPSILON,
    adjoint,
    from_lower_triangle,
    handed_back,
    matrices,
    real_result_dtype,
    result_dtype,
    square_matrices,
    swap_rows,
)
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.python.marks import outlined
from msc.compiler.library.transforms.rules import with_rules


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


def _side_by_side(a: Array, b: Array) -> Array:
    n = a.shape[-1]
    systems = np.empty((*a.shape[:-1], n + b.shape[-1]), a.dtype)
    systems[..., :n], systems[..., n:] = a, b
    return systems


@outlined
def _solve_in_place(system: Array) -> None:
    _eliminate(system)
    require(np.all(np.diagonal(system) != 0), np.linalg.LinAlgError, "Singular matrix")
    _substitute_back(system[:, : len(system)], system[:, len(system) :])


def _solutions(a: Array, b: Array) -> Array:
    n, systems = a.shape[-1], _side_by_side(a, b)
    for index in np.ndindex(a.shape[:-2]):
        _solve_in_place(systems[index])
    return systems[..., n:]


def _solve_forward(given: tuple[Array, Array], x: Array, changes: tuple[Array, Array]) -> Like:
    return _solve(given[0], changes[1] - changes[0] @ x)


def _solve_backward(given: tuple[Array, Array], x: Array, cotangent: Array) -> tuple[Like, Like]:
    pulled = _solve(given[0].mT, cotangent)
    return -pulled @ x.mT, pulled


def _solve(a: Array, b: Array) -> Like:
    """For stacks of one shape and dtype."""
    return with_rules(_solutions, a, b, jvp=_solve_forward, vjp=_solve_backward, by_steps=True)


@implements("numpy.linalg.solve")
def solve(a: Like, b: Like) -> Like:
    dtype = np.promote_types(result_dtype(a), result_dtype(b))
    given = square_matrices(a), matrices(np.asarray(b)[:, None] if np.ndim(b) == 1 else b)
    message = "solve: Input operand 1 has a mismatch in its core dimension 0 (size {} is different from {})"
    require(given[1].shape[-2] == given[0].shape[-1], ValueError, message, given[1].shape[-2], given[0].shape[-1])
    batch = np.broadcast_shapes(given[0].shape[:-2], given[1].shape[:-2])
    x = _solve(*[np.broadcast_to(np.asarray(m, np.result_type(*given)), (*batch, *m.shape[-2:])) for m in given])
    return handed_back(x[..., 0] if np.ndim(b) == 1 else x, a, dtype)


def _inverses(a: Array) -> Array:
    return _solutions(a, np.eye(a.shape[-1]))


@implements("numpy.linalg.inv")
def inv(a: Like) -> Like:
    inverse = with_rules(
        _inverses,
        square_matrices(a),
        jvp=lambda _, x, changes: -x @ changes[0] @ x,
        vjp=lambda _, x, cotangent: (-x.mT @ cotangent @ x.mT,),
        by_steps=True,
    )
    return handed_back(inverse, a, result_dtype(a))


def _log_determinants(a: Array) -> tuple[Like, Like]:
    work, signs = a.copy(), np.empty(a.shape[:-2])
    for index in np.ndindex(signs.shape):
        signs[index] = _eliminate(work[index])
    pivots = np.diagonal(work, 0, -2, -1)
    return signs * np.sign(pivots).prod(-1) + 0, np.log(np.abs(pivots)).sum(-1)


@implements("numpy.linalg.slogdet")
def slogdet(a: Like) -> SlogdetResult:
    sign, logarithm = with_rules(
        _log_determinants,
        square_matrices(a),
        jvp=lambda x, y, dx: tangents.of_slogdet(x[0], y[0], dx[0]),
        by_steps=True,
    )
    return SlogdetResult(handed_back(sign, a, result_dtype(a)), handed_back(logarithm, a, real_result_dtype(a)))


def _determinants(a: Array) -> Like:
    """By way of logarithms, as in NumPy, so that no partial product overflows."""
    sign, logarithm = _log_determinants(a)
    return sign * np.exp(logarithm)


def _adjugates(a: Array) -> Array:
    """The determinant times the inverse. A singular matrix has one too: a tiny pivot in place of 0 cancels out."""
    n, systems = a.shape[-1], _side_by_side(a, np.eye(a.shape[-1]))
    for index in np.ndindex(a.shape[:-2]):
        system = systems[index]
        sign, pivots = _eliminate(system), np.diagonal(system)
        tiny = max(EPSILON**2 * np.abs(a[index]).max(initial=0), 1e-100)
        np.fill_diagonal(system, np.where(pivots == 0, tiny, pivots))
        _substitute_back(system[:, :n], system[:, n:])
        system[:, n:] *= sign * pivots.prod()
    return systems[..., n:]


def _det_forward(given: tuple[Array], determinant: Like, changes: tuple[Array]) -> Like:
    adjugate = with_rules(_adjugates, *given, jvp=lambda x, y, dx: tangents.of_adjugate(x[0], y, dx[0]))
    return tangents.trace_of_product(adjugate, *changes)


@implements("numpy.linalg.det")
def det(a: Like) -> Like:
    return handed_back(with_rules(_determinants, square_matrices(a), jvp=_det_forward), a, result_dtype(a))


@outlined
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


def _lower_factors(a: Array) -> Like:
    work = a.copy()
    for index in np.ndindex(work.shape[:-2]):
        _factor_lower(work[index])
    return np.tril(work)


@implements("numpy.linalg.cholesky")
def cholesky(a: Like, /, *, upper: bool = False) -> Like:
    hermitian = from_lower_triangle(adjoint(square_matrices(a)) if upper else square_matrices(a))
    lower = with_rules(_lower_factors, hermitian, jvp=lambda _, y, dx: tangents.of_cholesky(y, dx[0]), by_steps=True)
    return handed_back(adjoint(lower) if upper else lower, a, result_dtype(a))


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
