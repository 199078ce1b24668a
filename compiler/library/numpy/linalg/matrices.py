"""Preparing stacks of matrices for a factorisation, and the dtypes of its results."""

import numpy as np

from msc.compiler.library.numpy.arguments import inexact, real_dtype
from msc.compiler.library.numpy.intrinsics import Array, DType, Like, in_order_of, peek, poke, require
from msc.compiler.library.numpy.sorting import merge_sort

EPSILON = 2.0**-52
BLOCK = 48
"""How many columns are factored one at a time before a matrix product updates the rest."""


def result_dtype(a: Like) -> DType:
    dtype = inexact(np.asarray(a).dtype)
    if dtype == np.float16:
        raise TypeError("array type float16 is unsupported in linalg")
    return dtype


def real_result_dtype(a: Like) -> DType:
    return real_dtype(result_dtype(a))


def matrices(a: Like) -> Array:
    """`a` in the precision of the work, only to be read."""
    if np.ndim(a) < 2:
        raise TypeError(f"{np.ndim(a)}-dimensional array given. Array must be at least two-dimensional")
    return np.asarray(a, np.promote_types(result_dtype(a), np.float64))


def square_matrices(a: Like) -> Array:
    work = matrices(a)
    require(work.shape[-1] == work.shape[-2], np.linalg.LinAlgError, "Last 2 dimensions of the array must be square")
    return work


def handed_back(result: Like, a: Like, dtype: DType) -> Like:
    """NumPy lays out the results for a stack of matrices `a` in the order of the stack."""
    return in_order_of(np.array(result, dtype, order="C"), a, -2)[()]


def adjoint(a: Array) -> Like:
    return a.conj().mT


def from_lower_triangle(a: Array) -> Array:
    """The Hermitian matrices whose lower triangles are those of `a`."""
    n = a.shape[-1]
    return np.where(np.eye(n, dtype=bool), a.real, np.where(np.tri(n, dtype=bool), a, adjoint(a)))


def swap_rows(a: Array, i: int, j: int) -> None:
    if i != j:
        row = a[i].copy()
        a[i] = a[j]
        a[j] = row


def rotate_rows(a: Array | None, i: int, j: int, cosine: Like, sine: Like) -> None:
    if a is not None:
        for k in range(a.shape[1]):
            x, y = peek(a, i, k), peek(a, j, k)
            poke(a, (i, k), cosine * x + sine * y)
            poke(a, (j, k), cosine * y - sine * x)


def ascending(values: Array) -> Array:
    """`argsort` for a spectrum, which is too short to repay compiling the radix sort."""
    order = np.arange(len(values))
    merge_sort(values.copy(), order)
    return order
