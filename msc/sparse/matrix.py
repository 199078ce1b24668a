"""The operators of a sparse matrix, for any format that can list its entries."""

from __future__ import annotations

from typing import Any

import numpy as np

from msc.parameters import Array
from msc.sparse.entries import Entries


class SparseMatrix:
    __array_ufunc__ = None  # so that `array @ matrix` and its like come here
    ndim = 2

    def entries(self) -> Entries:
        raise NotImplementedError

    def _values(self) -> Array:
        raise NotImplementedError

    def _with_values(self, values: Array) -> Any:
        raise NotImplementedError

    def _combined(self, entries: Entries) -> Any:
        """The result of an operation on two sparse matrices, from its coalesced entries."""
        raise NotImplementedError

    def _is_sparse(self, other: object) -> bool:
        return isinstance(other, SparseMatrix)

    def _dense_product(self, factor: Array) -> Array:
        return self.entries().dense_product(factor)

    def _transposed_product(self, factor: Array) -> Array:
        return self.entries().transposed().dense_product(factor)

    def _times_sparse(self, other: Entries) -> Entries:
        return self.entries().times(other)

    def _times_dense(self, dense: Array) -> Any:
        return self._with_values(self._values() * self.entries().matching(dense))

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._values().dtype

    @property
    def size(self) -> int:
        """The number of stored values."""
        return len(self._values())

    @property
    def T(self) -> Any:
        return self.transpose()

    def transpose(self) -> Any:
        raise NotImplementedError

    def sum(self, axis: int | None = None) -> Array:
        return self.entries().sum(axis)

    def diagonal(self) -> Array:
        return self.entries().diagonal()

    def __neg__(self) -> Any:
        return self._with_values(-self._values())

    def __add__(self, other: Any) -> Any:
        if self._is_sparse(other):
            return self._combined(self.entries().plus(other.entries()))
        if np.ndim(other) == 0:
            if other != 0:
                raise NotImplementedError("adding a nonzero number to a sparse matrix is not supported")
            return self._with_values(self._values().copy())
        own = self.entries()
        return own.dense() + np.broadcast_to(other, own.shape)

    def __radd__(self, other: Any) -> Any:
        return self + other

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def multiply(self, other: Any) -> Any:
        """Element by element, by a number, an array or a sparse matrix."""
        if self._is_sparse(other):
            return self._combined(self._times_sparse(other.entries()))
        return self._times_dense(np.asarray(other)) if np.ndim(other) else self._with_values(self._values() * other)

    def __mul__(self, other: Any) -> Any:
        return self.multiply(other)

    def __rmul__(self, other: Any) -> Any:
        return self.multiply(other)

    def __truediv__(self, other: Any) -> Any:
        if self._is_sparse(other):
            raise NotImplementedError("dividing by a sparse matrix is not supported")
        return self.multiply(1 / other)

    def __matmul__(self, other: Any) -> Any:
        if self._is_sparse(other):
            return self._combined(self.entries().product(other.entries()))
        return self._dense_product(np.asarray(other))

    def __rmatmul__(self, other: Any) -> Any:
        return self._transposed_product(np.asarray(other).T).T
