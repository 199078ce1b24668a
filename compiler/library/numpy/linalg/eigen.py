"""Eigenvalues of Hermitian matrices: reflections to tridiagonal form, then the implicit QL iteration."""

from typing import NamedTuple

import numpy as np

from msc.compiler.library.numpy.arguments import one_of
from msc.compiler.library.numpy.intrinsics import Array, Like, require
from msc.compiler.library.numpy.linalg import tangents
from msc.compiler.library.numpy.linalg.householder import apply_reflectors, make_reflector
from msc.compiler.library.numpy.linalg.matrices import (
    BLOCK,
    EPSILON,
    adjoint,
    ascending,
    from_lower_triangle,
    handed_back,
    real_result_dtype,
    result_dtype,
    rotate_rows,
    square_matrices,
)
from msc.compiler.library.numpy.linalg.postponed import Postponed
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.python.marks import outlined
from msc.compiler.library.transforms.rules import with_rules

_MAX_SWEEPS = 60


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


@outlined
def _tridiagonalise(a: Array) -> Array:
    """Leaves a real subdiagonal in `a`, with the reflectors below it. Returns their taus."""
    taus = np.empty(max(len(a) - 1, 0), a.dtype)
    for start in range(0, len(taus), BLOCK):
        stop = min(start + BLOCK, len(taus))
        owed = Postponed.of(a, 2 * (stop - start))
        for k in range(start, stop):
            count = 2 * (k - start)
            a[k:, k] = owed.column(count, k)
            tau = taus[k] = make_reflector(a[k + 1 :, k])
            v = a[k + 1 :, k].copy()
            v[0] = 1
            w = tau * owed.times(count, k + 1, v)
            w -= 0.5 * tau * (w.conj() @ v) * v
            owed.note(count, v, w.conj())
            owed.note(count + 1, w, v.conj())
        owed.settle(stop)
    return taus


def _sweep(d: Array, e: Array, rows: Array | None, low: int, high: int) -> None:
    """One shifted QL step on the unreduced block from `low` to `high`, whose rotations are applied to `rows`."""
    slope = (d[low + 1] - d[low]) / (2 * e[low])
    g = d[high] - d[low] + e[low] / (slope + np.copysign(np.hypot(slope, 1), slope))
    sine, cosine, change = np.float64(1), np.float64(1), np.float64(0)
    for i in range(high - 1, low - 1, -1):
        f, b = sine * e[i], cosine * e[i]
        radius = e[i + 1] = np.hypot(f, g)
        if radius == 0:  # the block has split early
            d[i + 1] -= change
            e[high] = 0
            return
        sine, cosine, g = f / radius, g / radius, d[i + 1] - change
        turned = (d[i] - g) * sine + 2 * cosine * b
        change = sine * turned
        d[i + 1], g = g + change, cosine * turned - b
        rotate_rows(rows, i, i + 1, cosine, -sine)
    d[low] -= change
    e[low], e[high] = g, 0


@outlined
def _diagonalise(d: Array, e: Array, rows: Array | None) -> None:
    """Turns the diagonal `d` into the eigenvalues. `e` is the subdiagonal, with a 0 at its end."""
    low, sweeps = 0, 0
    negligible = EPSILON**2 * (np.abs(d) + np.abs(e)).max(initial=0)
    while low < len(d):
        high = low
        while high < len(d) - 1 and not abs(e[high]) <= EPSILON * (abs(d[high]) + abs(d[high + 1])) + negligible:
            high += 1
        if high == low:
            low, sweeps = low + 1, 0
        else:
            require(sweeps < _MAX_SWEEPS, np.linalg.LinAlgError, "Eigenvalues did not converge")
            _sweep(d, e, rows, low, high)
            sweeps += 1


def _decompose(a: Array, with_vectors: bool) -> tuple[Like, Like]:
    work = a.copy()
    n = work.shape[-1]
    values = np.empty(work.shape[:-1])
    for index in np.ndindex(work.shape[:-2]):
        matrix = work[index]
        taus = _tridiagonalise(matrix)
        d, e = np.diagonal(matrix).real.copy(), np.append(np.diagonal(matrix, -1).real, 0.0)[:n]
        rows = np.eye(n) if with_vectors else None
        _diagonalise(d, e, rows)
        order = ascending(d)
        values[index] = d[order]
        if rows is not None:
            vectors = np.array(rows[order].T, work.dtype, order="C")
            apply_reflectors(matrix[1:], taus, vectors[1:])
            matrix[...] = vectors
    return values, work


def _hermitian(a: Like, triangle: str) -> Array:
    one_of("UPLO", triangle, "L", "U")
    return from_lower_triangle(square_matrices(a) if triangle == "L" else adjoint(square_matrices(a)))


def _pairs(a: Array) -> Like:
    return with_rules(lambda x: _decompose(x, True), a, jvp=lambda _, y, dx: tangents.of_eigh(*y, *dx))


def _values_forward(given: tuple[Array], values: Array, changes: tuple[Array]) -> Like:
    vectors = _pairs(*given)[1]
    return tangents.of_values(vectors, vectors, *changes)


@implements("numpy.linalg.eigh")
def eigh(a: Like, UPLO: str = "L") -> EighResult:
    values, vectors = _pairs(_hermitian(a, UPLO))
    return EighResult(handed_back(values, a, real_result_dtype(a)), handed_back(vectors, a, result_dtype(a)))


@implements("numpy.linalg.eigvalsh")
def eigvalsh(a: Like, UPLO: str = "L") -> Like:
    values = with_rules(lambda x: _decompose(x, False)[0], _hermitian(a, UPLO), jvp=_values_forward)
    return handed_back(values, a, real_result_dtype(a))
