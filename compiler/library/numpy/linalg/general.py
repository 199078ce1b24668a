"""Eigenvalues and eigenvectors of matrices that need not be Hermitian."""

from typing import NamedTuple

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, Like, require
from msc.compiler.library.numpy.linalg import tangents
from msc.compiler.library.numpy.linalg.householder import safe_norm
from msc.compiler.library.numpy.linalg.matrices import (
    EPSILON,
    handed_back,
    result_dtype,
    square_matrices,
)
from msc.compiler.library.numpy.linalg.schur import schur
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.transforms.rules import with_rules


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


def _pairs(a: Array) -> Like:
    return with_rules(lambda x: _decompose(x, True), a, jvp=lambda _, y, dx: tangents.of_eig(*y, *dx))


def _narrowed(a: Like, values: Array, *others: Array) -> tuple[Like, ...]:
    """NumPy gives real arrays for a real matrix whose eigenvalues all are."""
    dtype = result_dtype(a)
    if dtype.kind == "f" and np.all(values.imag == 0):
        return tuple([handed_back(result.real, a, dtype) for result in (values, *others)])
    return tuple([handed_back(result, a, np.promote_types(dtype, np.complex64)) for result in (values, *others)])


@implements("numpy.linalg.eig")
def eig(a: Like) -> EigResult:
    return EigResult(*_narrowed(a, *_pairs(square_matrices(a))))


def _values_forward(given: tuple[Array], values: Array, changes: tuple[Array]) -> Like:
    return tangents.of_eig(values, _pairs(*given)[1], *changes)[0]


@implements("numpy.linalg.eigvals")
def eigvals(a: Like) -> Like:
    return _narrowed(a, with_rules(lambda x: _decompose(x, False)[0], square_matrices(a), jvp=_values_forward))[0]
