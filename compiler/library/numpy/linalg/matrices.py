"""Preparing stacks of matrices for a factorisation, and the dtypes of its results."""

import numpy as np

from msc.compiler.library.numpy.arguments import inexact, real_dtype
from msc.compiler.library.numpy.intrinsics import Array, DType, Like, require

BLOCK = 48
"""How many columns are factored one at a time before a matrix product updates the rest."""


def result_dtype(a: Like) -> DType:
    dtype = inexact(np.asarray(a).dtype)
    if dtype == np.float16:
        raise TypeError("array type float16 is unsupported in linalg")
    return dtype


def real_result_dtype(a: Like) -> DType:
    return real_dtype(result_dtype(a))


def working_copy(a: Like) -> Array:
    if np.ndim(a) < 2:
        raise TypeError(f"{np.ndim(a)}-dimensional array given. Array must be at least two-dimensional")
    return np.array(a, np.promote_types(result_dtype(a), np.float64), order="C")


def square_copy(a: Like) -> Array:
    work = working_copy(a)
    require(work.shape[-1] == work.shape[-2], np.linalg.LinAlgError, "Last 2 dimensions of the array must be square")
    return work


def adjoint(a: Array) -> Like:
    return a.conj().mT


def swap_rows(a: Array, i: int, j: int) -> None:
    if i != j:
        row = a[i].copy()
        a[i] = a[j]
        a[j] = row
