"""How the result of each factorisation changes when its matrix `a` changes by `da`. Reverse mode transposes these.

Where values repeat, their vectors have no derivative, and get an infinite or NaN one.
"""

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, Like
from msc.compiler.library.numpy.linalg.matrices import adjoint


def _diagonal(a: Array) -> Like:
    return np.diagonal(a, 0, -2, -1)


def _identity(a: Array) -> Like:
    return np.eye(a.shape[-1], dtype=bool)


def _over_gaps(a: Array, values: Array) -> Like:
    """Each item over its column's value less its row's, with 0 on the diagonal."""
    gaps = np.where(_identity(a), 1, values[..., None, :] - values[..., None])
    return np.where(_identity(a), 0, a / gaps)


def _turning(items: Array, changes: Array) -> Like:
    """How fast each of the items, one from each vector, would leave the real axis, on which it is kept."""
    return 1j * np.where(items == 0, 0, changes / np.where(items == 0, 1, items)).imag


def trace_of_product(a: Array, da: Array) -> Like:
    return (a.mT * da).sum((-2, -1))


def of_slogdet(a: Array, sign: Like, da: Array) -> tuple[Like, Like]:
    change = trace_of_product(np.linalg.inv(a), da)
    return sign * (change - change.real), change.real


def of_adjugate(a: Array, adjugate: Array, da: Array) -> Like:
    inverse = np.linalg.inv(a)
    return np.asarray(trace_of_product(inverse, da))[..., None, None] * adjugate - adjugate @ da @ inverse


def of_cholesky(lower: Array, da: Array) -> Like:
    inverse = np.linalg.inv(lower)
    inner = inverse @ da @ adjoint(inverse)
    return lower @ np.where(_identity(inner), inner.real / 2, np.tril(inner))


def of_qr(q: Array, r: Array, da: Array) -> tuple[Like, Like]:
    k = q.shape[-1]
    pulled = da[..., :k] @ np.linalg.inv(r[..., :k])
    inner = adjoint(q) @ pulled
    rotation = np.where(_identity(inner), inner - inner.real, np.tril(inner) - adjoint(np.tril(inner)))
    return pulled + q @ (rotation - inner), np.triu(adjoint(q) @ da - rotation @ r)


def of_values(left: Array, right: Array, da: Array) -> Like:
    """Singular values, or the eigenvalues of a Hermitian matrix, whose vectors are the columns given."""
    return (left.conj() * (da @ right)).real.sum(-2)


def of_eigh(values: Array, vectors: Array, da: Array) -> tuple[Like, Like]:
    inner = adjoint(vectors) @ da @ vectors
    change = vectors @ _over_gaps(inner, values)
    if vectors.dtype.kind == "c":
        change = change - vectors * _turning(vectors[..., :1, :], change[..., :1, :])
    return _diagonal(inner).real, change


def of_eig(values: Array, vectors: Array, da: Array) -> tuple[Like, Like]:
    inner = np.linalg.inv(vectors) @ da @ vectors
    change = vectors @ _over_gaps(inner, values)
    is_largest = np.abs(vectors) == np.abs(vectors).max(-2, keepdims=True, initial=0)
    largest, its_change = [
        np.where(is_largest & (vectors.imag == 0), x, 0).sum(-2, keepdims=True) for x in (vectors, change)
    ]
    stretch = (vectors.conj() * change).real.sum(-2, keepdims=True)
    return _diagonal(inner), change - vectors * (stretch + _turning(largest, its_change))


def _outside(vectors: Array, values: Array, image: Array) -> Like:
    """How singular vectors move out of the space that they span."""
    is_square = vectors.shape[-1] == vectors.shape[-2]
    rest = image - vectors @ (adjoint(vectors) @ image)
    return np.where(is_square, 0, rest / np.where(is_square, 1, values[..., None, :]))


def _completed(basis: Array, change: Array) -> Like:
    """The further columns of `basis` are any that are orthogonal to the first, so they turn no more than they must."""
    k = change.shape[-1]
    return np.concatenate((change, -basis[..., :k] @ (adjoint(change) @ basis[..., k:])), -1)


def of_svd(all_u: Array, values: Array, all_vh: Array, da: Array) -> tuple[Like, Like, Like]:
    k = values.shape[-1]
    u, v, squares = all_u[..., :k], adjoint(all_vh)[..., :k], values * values
    inner = adjoint(u) @ da @ v
    by_column, by_row = inner * values[..., None, :], inner * values[..., None]
    du = u @ _over_gaps(by_column + adjoint(by_column), squares) + _outside(u, values, da @ v)
    dv = v @ _over_gaps(by_row + adjoint(by_row), squares) + _outside(v, values, adjoint(da) @ u)
    if u.dtype.kind == "c":
        du = du + u * (1j * _diagonal(inner).imag / values)[..., None, :]
        is_tall = da.shape[-2] >= da.shape[-1]
        turning = _turning(*[np.where(is_tall, x[..., :1, :], y[..., :1, :]) for x, y in ((v, u), (dv, du))])
        du, dv = du - u * turning, dv - v * turning
    return _completed(all_u, du), _diagonal(inner).real, adjoint(_completed(adjoint(all_vh), dv))


def of_pinv(a: Array, inverse: Array, da: Array) -> Like:
    """Golub and Pereyra's formula, which holds while the rank stays the same, even where singular values repeat."""
    after, before = inverse @ adjoint(inverse) @ adjoint(da), adjoint(da) @ adjoint(inverse) @ inverse
    return after + before - (after @ a + inverse @ da) @ inverse - inverse @ a @ before
