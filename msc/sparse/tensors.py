"""MindSpore's two sparse matrices. `check=False` vouches for indices that are known to be right."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from msc.checks import check_indices, check_shape, require
from msc.parameters import Array
from msc.sparse import compressed
from msc.sparse.entries import Entries, Shape
from msc.sparse.matrix import SparseMatrix


class _Tensor(SparseMatrix):
    def __init__(self, indices: ArrayLike, values: ArrayLike, shape: Sequence[int]) -> None:
        require(len(shape) == 2 and min(shape) >= 0, ValueError, f"the shape of a {type(self).__name__} is two sizes")
        self.indices, self.values = np.asarray(indices), np.asarray(values)
        self.shape: Shape = int(shape[0]), int(shape[1])

    @property
    def dense_shape(self) -> Shape:
        return self.shape

    @property
    def itemsize(self) -> int:
        return self.values.itemsize

    def _values(self) -> Array:
        return self.values

    def astype(self, dtype: DTypeLike) -> Any:
        return self._with_values(self.values.astype(dtype))

    def __abs__(self) -> Any:
        own = self.entries().coalesced()
        return self._combined(own.with_values(np.abs(own.values)))

    def abs(self) -> Any:
        return self.__abs__()

    def to_dense(self) -> Array:
        return self.entries().dense()

    def to_coo(self) -> COOTensor:
        return _coo(self.entries())

    def to_csr(self) -> CSRTensor:
        return _csr(self.entries().coalesced())

    def transpose(self) -> COOTensor:
        """In the format that needs no sort."""
        return _coo(self.entries().transposed())

    def coalesce(self) -> Any:
        """The same matrix with each coordinate once, in order."""
        return self._combined(self.entries().coalesced())

    def mv(self, vector: Array) -> Any:
        return self @ vector

    def mm(self, matrix: Array) -> Any:
        return self @ matrix


class COOTensor(_Tensor):
    """`values[k]` is at row `indices[k, 0]` and column `indices[k, 1]`."""

    def __init__(self, indices: ArrayLike, values: ArrayLike, shape: Sequence[int], *, check: bool = True) -> None:
        super().__init__(indices, values, shape)
        if check:
            check_shape("the values", self.values.shape, (self.values.size,))
            check_shape("the indices", self.indices.shape, (self.values.size, 2))
            check_indices("the row indices", self.indices[:, 0], self.shape[0])
            check_indices("the column indices", self.indices[:, 1], self.shape[1])

    @staticmethod
    def from_dense(dense: Array) -> COOTensor:
        return _coo(Entries.of_dense(dense))

    def to_tuple(self) -> tuple[Array, Array, Shape]:
        return self.indices, self.values, self.shape

    def entries(self) -> Entries:
        return Entries(self.indices[:, 0], self.indices[:, 1], self.values, self.shape)

    def _with_values(self, values: Array) -> COOTensor:
        return COOTensor(self.indices, values, self.shape, check=False)

    def _combined(self, entries: Entries) -> COOTensor:
        return _coo(entries)


class CSRTensor(_Tensor):
    """Row `i` has `values[indptr[i] : indptr[i + 1]]`, in the columns that `indices` has in the same places."""

    def __init__(
        self, indptr: ArrayLike, indices: ArrayLike, values: ArrayLike, shape: Sequence[int], *, check: bool = True
    ) -> None:
        super().__init__(indices, values, shape)
        self.indptr = np.asarray(indptr)
        if check:
            compressed.check_layout(self.indptr, self.indices, self.values, self.shape[0])
            check_indices("the column indices", self.indices, self.shape[1])

    @staticmethod
    def from_dense(dense: Array) -> CSRTensor:
        return _csr(Entries.of_dense(dense))

    def to_tuple(self) -> tuple[Array, Array, Array, Shape]:
        return self.indptr, self.indices, self.values, self.shape

    def entries(self) -> Entries:
        return compressed.expanded(self.indptr, self.indices, self.values, self.shape)

    def _with_values(self, values: Array) -> CSRTensor:
        return CSRTensor(self.indptr, self.indices, values, self.shape, check=False)

    def _combined(self, entries: Entries) -> CSRTensor:
        return _csr(entries)

    def _dense_product(self, factor: Array) -> Array:
        return compressed.product(self.indptr, self.indices, self.values, self.shape, factor)

    def _transposed_product(self, factor: Array) -> Array:
        return compressed.transposed_product(self.indptr, self.indices, self.values, self.shape, factor)


def _coo(entries: Entries) -> COOTensor:
    return COOTensor(np.stack((entries.rows, entries.columns), axis=1), entries.values, entries.shape, check=False)


def _csr(ordered: Entries) -> CSRTensor:
    return CSRTensor(ordered.row_starts(), ordered.columns, ordered.values, ordered.shape, check=False)
