"""The classes whose members stand in for those of SciPy's `coo_array`, `csr_array` and `csc_array`.

An object keeps SciPy's class and SciPy's own fields, so one that the top level made needs no conversion.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csc_array, csr_array, sparray

from msc.parameters import Array
from msc.sparse import compressed
from msc.sparse.entries import Entries, Shape, all_below
from msc.sparse.matrix import SparseMatrix


@dataclass(frozen=True)
class _Layout:
    """The arrays of a compressed matrix, which need no check."""

    indptr: Array
    indices: Array
    data: Array
    shape: Shape


class _Array(SparseMatrix):
    format: str
    data: Array
    _shape: Shape

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not hasattr(type(self), name):
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        raise NotImplementedError(f"`{type(self).__name__}.{name}` is not supported")

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def nnz(self) -> int:
        return self.size

    def _values(self) -> Array:
        return self.data

    def _is_sparse(self, other: object) -> bool:
        return isinstance(other, sparray)

    def _combined(self, entries: Entries) -> Any:
        return csr_array(_by_rows(entries.chosen(entries.values != 0)))

    def _times_dense(self, dense: Array) -> Any:
        own = _copied(self.entries())
        return coo_array(own.with_values(own.values * own.matching(dense)))

    def toarray(self) -> Array:
        return self.entries().dense()

    def todense(self) -> Array:
        return self.toarray()

    def tocoo(self) -> Any:
        return self if self.format == "coo" else coo_array(self.entries())

    def tocsr(self) -> Any:
        return self if self.format == "csr" else csr_array(_by_rows(self._ordered(self.entries())))

    def tocsc(self) -> Any:
        return self if self.format == "csc" else self.T.tocsr().T

    def _ordered(self, entries: Entries) -> Entries:
        return entries.coalesced()

    def copy(self) -> Any:
        return self._with_values(self.data.copy())

    def dot(self, other: Any) -> Any:
        return self * other if not self._is_sparse(other) and np.ndim(other) == 0 else self @ other

    def __getitem__(self, key: Any) -> Any:
        raise NotImplementedError("subscripts of a sparse array are not supported")

    def __setitem__(self, key: Any, value: Any) -> None:
        raise NotImplementedError("subscripts of a sparse array are not supported")

    def __iter__(self) -> Any:
        raise NotImplementedError("iterating over a sparse array is not supported")

    def __eq__(self, other: object) -> Any:
        raise NotImplementedError("comparing sparse arrays is not supported")

    def __bool__(self) -> bool:
        raise NotImplementedError("the truth value of a sparse array is not supported")

    def __imul__(self, other: Any) -> Any:
        if self._is_sparse(other) or np.ndim(other):
            return self * other
        self.data[...] *= other
        return self

    def __itruediv__(self, other: Any) -> Any:
        return self.__imul__(1 / other) if not self._is_sparse(other) and np.ndim(other) == 0 else self / other


class Coo(_Array):
    format = "coo"

    def __init__(self, source: Any, shape: Any = None, dtype: Any = None, copy: bool = False) -> None:
        entries = source if isinstance(source, Entries) else _read(source, shape, dtype)
        entries = _copied(entries) if copy else entries
        self.data = entries.values
        self.coords = entries.rows, entries.columns
        self._shape = entries.shape

    @property
    def row(self) -> Array:
        return self.coords[0]

    @property
    def col(self) -> Array:
        return self.coords[1]

    def entries(self) -> Entries:
        return Entries(self.row, self.col, self.data, self.shape)

    def _with_values(self, values: Array) -> Any:
        return coo_array(Entries(self.row.copy(), self.col.copy(), values, self.shape))

    def transpose(self) -> Any:
        return coo_array(self.entries().transposed())

    def sum_duplicates(self) -> None:
        own = self.entries().coalesced()
        self.data, self.coords = own.values, (own.rows, own.columns)


class _Compressed(_Array):
    def __init__(self, source: Any, shape: Any = None, dtype: Any = None, copy: bool = False) -> None:
        if isinstance(source, _Layout):
            layout = source
        elif isinstance(source, tuple) and len(source) == 3:
            layout = _checked_layout(source, shape, dtype, type(self) is csr_array)
        else:
            own = source if isinstance(source, sparray) and shape is None else coo_array(source, shape)
            made = own.tocsr() if type(self) is csr_array else own.tocsc()
            layout = _Layout(made.indptr, made.indices, np.asarray(made.data, dtype), made.shape)
        self.data = layout.data.copy() if copy else layout.data
        self.indices = layout.indices.copy() if copy else layout.indices
        self.indptr = layout.indptr.copy() if copy else layout.indptr
        self._shape = layout.shape

    def _with_values(self, values: Array) -> Any:
        return type(self)(_Layout(self.indptr.copy(), self.indices.copy(), values, self.shape))

    def _turned(self) -> _Layout:
        return _Layout(self.indptr, self.indices, self.data, (self.shape[1], self.shape[0]))

    def _ordered(self, entries: Entries) -> Entries:
        """Between the compressed formats, SciPy keeps repeated coordinates."""
        return entries.chosen(np.argsort(entries.rows, kind="stable"))


class Csr(_Compressed):
    format = "csr"

    def entries(self) -> Entries:
        return compressed.expanded(self.indptr, self.indices, self.data, self.shape)

    def _dense_product(self, factor: Array) -> Array:
        return compressed.product(self.indptr, self.indices, self.data, self.shape, factor)

    def transpose(self) -> Any:
        return csc_array(self._turned())


class Csc(_Compressed):
    format = "csc"

    def entries(self) -> Entries:
        turned: Entries = self.T.entries()
        return turned.transposed()

    def _combined(self, entries: Entries) -> Any:
        return super()._combined(entries).tocsc()

    def transpose(self) -> Any:
        return csr_array(self._turned())


def _copied(entries: Entries) -> Entries:
    return Entries(entries.rows.copy(), entries.columns.copy(), entries.values.copy(), entries.shape)


def _by_rows(ordered: Entries) -> _Layout:
    return _Layout(ordered.row_starts(), ordered.columns, ordered.values, ordered.shape)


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
    if size < 0 or not all_below(indices, size):
        raise ValueError(f"an index is out of range for axis {axis} of a sparse array")
    return size


def _read(source: Any, shape: Any, dtype: Any) -> Entries:
    """The entries of a sparse or dense array, of `(data, (row, col))`, or of an empty matrix of a given shape."""
    if isinstance(source, tuple) and isinstance(source[1], (int, np.integer)):
        nowhere = np.zeros(0, np.int32)
        return _read((np.zeros(0, dtype), (nowhere, nowhere)), source, None)
    if isinstance(source, tuple):
        (rows, columns), data = _as_indices(source[1][0], source[1][1]), np.asarray(source[0], dtype)
        if data.ndim != 1 or rows.shape != data.shape or columns.shape != data.shape:
            raise ValueError("all index and data arrays must have the same length")
        return Entries(rows, columns, data, (_size(rows, shape, 0), _size(columns, shape, 1)))
    if not isinstance(source, sparray) and np.ndim(source) != 2:
        raise NotImplementedError("only sparse arrays with 2 axes are supported")
    entries: Entries = source.entries() if isinstance(source, sparray) else Entries.of_dense(np.asarray(source))
    if shape is not None:
        entries.check_like((shape[0], shape[1]))
    return entries.with_values(np.asarray(entries.values, dtype))


def _checked_layout(source: Any, shape: Any, dtype: Any, by_rows: bool) -> _Layout:
    (indices, indptr), data = _as_indices(source[1], source[2]), np.asarray(source[0], dtype)
    major = len(indptr) - 1 if shape is None else int(shape[0 if by_rows else 1])
    if len(indptr) and len(data) == len(indices):
        data, indices = data[: indptr[-1]], indices[: indptr[-1]]
    compressed.check_layout(indptr, indices, data, major)
    minor = _size(indices, shape, 1 if by_rows else 0)
    return _Layout(indptr, indices, data, (major, minor) if by_rows else (minor, major))


STAND_INS: dict[type, type] = {coo_array: Coo, csr_array: Csr, csc_array: Csc}
