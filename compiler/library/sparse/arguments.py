"""Reads and checks what the constructors of SciPy's sparse classes are given."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from msc.checks import check_indices, check_shape, require
from msc.parameters import Array
from msc.sparse import compressed
from msc.sparse.entries import Entries, Shape


@dataclass(frozen=True)
class Layout:
    """The arrays of a compressed matrix, which need no check."""

    indptr: Array
    indices: Array
    data: Array
    shape: Shape


def issparse(x: object) -> bool:
    return isinstance(x, (sparse.sparray, sparse.spmatrix))


def _as_indices(first: Any, second: Any) -> tuple[Array, Array]:
    """SciPy widens both to int64 if either needs it, and otherwise to int32."""
    one, other = np.asarray(first), np.asarray(second)
    dtype = np.int32 if np.can_cast(one.dtype, np.int32) and np.can_cast(other.dtype, np.int32) else np.int64
    return np.asarray(one, dtype), np.asarray(other, dtype)


def _size(indices: Array, shape: Any, axis: int) -> int:
    if shape is None and len(indices) == 0:
        raise ValueError("cannot infer dimensions from zero sized index arrays")
    if shape is not None and len(shape) != 2:
        raise NotImplementedError("only sparse arrays with 2 axes are supported")
    size = int(indices.max()) + 1 if shape is None else int(shape[axis])
    require(size >= 0, ValueError, "'shape' elements cannot be negative")
    check_indices(f"the indices along axis {axis}", indices, size, ValueError)
    return size


def read_entries(source: Any, shape: Any, dtype: Any) -> Entries:
    """The entries of a sparse or dense array, of `(data, (row, col))`, or of an empty matrix of a given shape."""
    if isinstance(source, tuple) and isinstance(source[1], (int, np.integer)):
        nowhere = np.zeros(0, np.int32)
        return read_entries((np.zeros(0, dtype), (nowhere, nowhere)), source, None)
    if isinstance(source, tuple):
        (rows, columns), data = _as_indices(source[1][0], source[1][1]), np.asarray(source[0], dtype)
        if data.ndim != 1 or rows.shape != data.shape or columns.shape != data.shape:
            raise ValueError("all index and data arrays must have the same length")
        return Entries(rows, columns, data, (_size(rows, shape, 0), _size(columns, shape, 1)))
    if not issparse(source) and np.ndim(source) != 2:
        raise NotImplementedError("only sparse arrays with 2 axes are supported")
    entries: Entries = source.entries() if issparse(source) else Entries.of_dense(np.asarray(source))
    if shape is not None:
        check_shape("the array", entries.shape, shape)
    return entries.with_values(np.asarray(entries.values, dtype))


def read_layout(source: Any, shape: Any, dtype: Any, by_rows: bool) -> Layout:
    (indices, indptr), data = _as_indices(source[1], source[2]), np.asarray(source[0], dtype)
    major = len(indptr) - 1 if shape is None else int(shape[0 if by_rows else 1])
    if len(indptr) and len(data) == len(indices):
        data, indices = data[: indptr[-1]], indices[: indptr[-1]]
    compressed.check_layout(indptr, indices, data, major)
    minor = _size(indices, shape, 1 if by_rows else 0)
    return Layout(indptr, indices, data, (major, minor) if by_rows else (minor, major))
