"""The CSR layout: row `i` has the columns `indices[indptr[i] : indptr[i + 1]]`, and the values in the same places."""

import numpy as np

from msc.checks import check_shape, require
from msc.parameters import Array
from msc.sparse.entries import Entries, Shape


def check_layout(indptr: Array, indices: Array, values: Array, rows: int) -> None:
    if indptr.dtype.kind not in "iu" or indices.dtype.kind not in "iu":
        raise TypeError("indptr and indices must be integers")
    check_shape("indptr", indptr.shape, (rows + 1,))
    check_shape("the indices", indices.shape, (indices.size,))
    check_shape("the values", values.shape, indices.shape)
    rises = indptr[0] == 0 and indptr[-1] == len(indices) and np.all(indptr[1:] >= indptr[:-1])
    require(rises, ValueError, "indptr must rise from 0 to the number of values, {}", len(indices))


def expanded(indptr: Array, indices: Array, values: Array, shape: Shape) -> Entries:
    rows = np.repeat(np.arange(shape[0]).astype(indices.dtype), np.diff(indptr).astype(np.int64))
    return Entries(rows, indices, values, shape)


def product(indptr: Array, indices: Array, values: Array, shape: Shape, factor: Array) -> Array:
    """Compiled code has a form of its own for this, in the library, which shares the rows among threads."""
    return expanded(indptr, indices, values, shape).dense_product(factor)


def transposed_product(indptr: Array, indices: Array, values: Array, shape: Shape, factor: Array) -> Array:
    """The transpose of the matrix, times `factor`. Compiled code has its own form of this too."""
    return expanded(indptr, indices, values, shape).transposed().dense_product(factor)
