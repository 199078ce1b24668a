"""The CSR layout: row `i` has the columns `indices[indptr[i] : indptr[i + 1]]`, and the values in the same places."""

import numpy as np

from msc.parameters import Array
from msc.sparse.entries import Entries, Shape, check_factor


def check_layout(indptr: Array, indices: Array, values: Array, rows: int) -> None:
    if indptr.dtype.kind not in "iu" or indices.dtype.kind not in "iu":
        raise TypeError("indptr and indices must be integers")
    if indptr.shape != (rows + 1,):
        raise ValueError(f"indptr must have {rows + 1} elements, but has shape {indptr.shape}")
    if indices.ndim != 1 or values.shape != indices.shape:
        raise ValueError(f"indices and values must be equally long vectors, not {indices.shape} and {values.shape}")
    if indptr[0] != 0 or indptr[-1] != len(indices) or np.any(indptr[1:] < indptr[:-1]):
        raise ValueError(f"indptr must rise from 0 to the number of values, {len(indices)}")


def expanded(indptr: Array, indices: Array, values: Array, shape: Shape) -> Entries:
    rows = np.repeat(np.arange(shape[0]).astype(indices.dtype), np.diff(indptr).astype(np.int64))
    return Entries(rows, indices, values, shape)


def product(indptr: Array, indices: Array, values: Array, shape: Shape, factor: Array) -> Array:
    """Row by row, as the compiler can then share the rows among threads."""
    check_factor(shape[1], factor)
    result = np.empty((shape[0], *factor.shape[1:]), np.result_type(values.dtype, factor.dtype))
    for row in range(shape[0]):
        own = slice(indptr[row], indptr[row + 1])
        result[row] = values[own] @ factor[indices[own]]
    return result
