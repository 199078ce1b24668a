"""Eigenvalues and eigenvectors of matrices that need not be Hermitian."""

from typing import NamedTuple

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, Like, require
from msc.compiler.library.numpy.linalg.householder import safe_norm
from msc.compiler.library.numpy.linalg.matrices import EPSILON, result_dtype, square_copy, stacked_as
from msc.compiler.library.numpy.linalg.schur import schur
from msc.compiler.library.numpy.marks import implements


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


def _eigenvector(triangle: Array, basis: Array, k: int, is_real: bool) -> Like:
    """Of length 1. Its largest item is real, as in LAPACK. A repeated eigenvalue is nudged apart."""
    x, value = np.ones(k + 1, np.complex128), triangle[k, k]
    least = max(EPSILON * abs(value), 1e-292)
    for i in range(k - 1, -1, -1):
        gap = value - triangle[i, i]
        x[i] = triangle[i, i + 1 : k + 1] @ x[i + 1 :] / (gap if abs(gap) >= least else np.complex128(least))
        x[i:] /= max(abs(x[i]), 1.0)
    vector = basis[:, : k + 1] @ x
    if is_real and value.imag == 0:
        vector.imag = 0
    else:
        largest = np.argmax(np.abs(vector))
        vector *= np.sign(vector[largest]).conj()
        vector[largest] = vector[largest].real
    return vector / safe_norm(vector)


def _decompose(work: Array, with_vectors: bool) -> tuple[Array, Array]:
    require(np.all(np.isfinite(work)), np.linalg.LinAlgError, "Array must not contain infs or NaNs")
    n, is_real = work.shape[-1], work.dtype.kind == "f"
    values = np.empty(work.shape[:-1], np.complex128)
    vectors = np.empty((*work.shape[:-1], n if with_vectors else 0), np.complex128)
    for index in np.ndindex(work.shape[:-2]):
        triangle, basis = schur(work[index].copy(), with_vectors)
        values[index], columns = np.diagonal(triangle), vectors[index].T
        for k in range(n if with_vectors else 0):
            is_second_of_pair = is_real and triangle[k, k].imag < 0
            columns[k] = columns[k - 1].conj() if is_second_of_pair else _eigenvector(triangle, basis, k, is_real)
    return values, vectors


def _narrowed(result: Array, a: Like, is_real: Like) -> Like:
    dtype = result_dtype(a)
    return stacked_as(result.real.astype(dtype) if is_real else result.astype(np.promote_types(dtype, np.complex64)), a)


def _is_real(a: Like, values: Array) -> Like:
    """NumPy gives real arrays for a real matrix whose eigenvalues all are."""
    return not np.iscomplexobj(a) and np.all(values.imag == 0)


@implements("numpy.linalg.eig")
def eig(a: Like) -> EigResult:
    values, vectors = _decompose(square_copy(a), True)
    return EigResult(_narrowed(values, a, _is_real(a, values)), _narrowed(vectors, a, _is_real(a, values)))


@implements("numpy.linalg.eigvals")
def eigvals(a: Like) -> Like:
    values = _decompose(square_copy(a), False)[0]
    return _narrowed(values, a, _is_real(a, values))
