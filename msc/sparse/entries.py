"""A sparse matrix as its coordinates and values, in which form everything but the CSR product is computed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from msc.checks import check_shape, require
from msc.parameters import Array

Shape = tuple[int, int]


def distinct_keys(keys: Array) -> tuple[Array, Array]:
    """The distinct keys in order, and the position among them of each of `keys`."""
    distinct, positions = np.unique(keys, return_inverse=True)
    return distinct, positions


def summed_by_key(keys: Array, values: Array) -> tuple[Array, Array]:
    """The distinct keys in order, and the sum of the values that have each."""
    distinct, positions = distinct_keys(keys)
    return distinct, scattered(positions, values, len(distinct))


def scattered(positions: Array, values: Array, count: int) -> Array:
    sums = np.zeros((count, *values.shape[1:]), values.dtype)
    np.add.at(sums, positions, values)
    return sums


def check_factor(columns: int, factor: Array) -> None:
    check_shape("the factor of this sparse matrix", factor.shape, (columns, *factor.shape[1:2]))


def scattered_product(rows: Array, columns: Array, values: Array, shape: Shape, factor: Array) -> Array:
    """Compiled code has a form of its own for this, in the library, which makes no array of the terms."""
    check_factor(shape[1], factor)
    return scattered(rows, (values if factor.ndim == 1 else values[:, None]) * factor[columns], shape[0])


@dataclass(frozen=True)
class Entries:
    """Coordinates are in range, but in any order. Those that repeat add up."""

    rows: Array
    columns: Array
    values: Array
    shape: Shape

    @staticmethod
    def of_dense(dense: Array, index_dtype: type = np.int32) -> Entries:
        if dense.ndim != 2:
            raise ValueError(f"a sparse matrix has 2 axes, not {dense.ndim}")
        rows, columns = np.nonzero(dense)
        shape = dense.shape[0], dense.shape[1]
        return Entries(rows.astype(index_dtype), columns.astype(index_dtype), dense[rows, columns], shape)

    def _keys(self) -> Array:
        fits = self.shape[0] <= (2**63 - 1) // max(self.shape[1], 1)
        require(fits, OverflowError, "the positions of this matrix's elements don't fit in 64 bits")
        keys: Array = self.rows.astype(np.int64) * self.shape[1] + self.columns.astype(np.int64)
        return keys

    def _at_keys(self, keys: Array, values: Array) -> Entries:
        width, dtype = max(self.shape[1], 1), self.rows.dtype
        return Entries((keys // width).astype(dtype), (keys % width).astype(dtype), values, self.shape)

    def with_values(self, values: Array) -> Entries:
        return Entries(self.rows, self.columns, values, self.shape)

    def transposed(self) -> Entries:
        return Entries(self.columns, self.rows, self.values, (self.shape[1], self.shape[0]))

    def chosen(self, which: Array) -> Entries:
        return Entries(self.rows[which], self.columns[which], self.values[which], self.shape)

    def coalesced(self) -> Entries:
        """Each coordinate once, by rows and then by columns."""
        return self._at_keys(*summed_by_key(self._keys(), self.values))

    def row_starts(self) -> Array:
        """CSR's `indptr`, for entries that are in order of rows."""
        return np.searchsorted(self.rows, np.arange(self.shape[0] + 1)).astype(self.rows.dtype)

    def dense(self) -> Array:
        return scattered(self._keys(), self.values, self.shape[0] * self.shape[1]).reshape(self.shape)

    def sum(self, axis: int | None) -> Array:
        values = self.values.astype(np.sum(self.values[:0]).dtype)
        if axis is None:
            total: Array = values.sum()
            return total
        if axis in (1, -1):
            return scattered(self.rows, values, self.shape[0])
        if axis in (0, -2):
            return scattered(self.columns, values, self.shape[1])
        raise ValueError(f"a sparse matrix has no axis {axis}")

    def diagonal(self) -> Array:
        own = self.chosen(self.rows == self.columns)
        return scattered(own.rows, own.values, min(self.shape))

    def plus(self, other: Entries) -> Entries:
        check_shape("the second operand", other.shape, self.shape)
        rows, columns = np.concatenate((self.rows, other.rows)), np.concatenate((self.columns, other.columns))
        return Entries(rows, columns, np.concatenate((self.values, other.values)), self.shape).coalesced()

    def times(self, other: Entries) -> Entries:
        """Element by element, where both have an entry."""
        check_shape("the second operand", other.shape, self.shape)
        keys, values = summed_by_key(self._keys(), self.values)
        other_keys, other_values = summed_by_key(other._keys(), other.values)
        places = np.searchsorted(other_keys, keys)
        both = np.append(other_keys, -1)[places] == keys
        return self._at_keys(keys[both], values[both] * other_values[places[both]])

    def matching(self, dense: Array) -> Array:
        """The elements at these coordinates of an array that is broadcast to this shape."""
        return np.broadcast_to(dense, self.shape)[self.rows, self.columns]

    def dense_product(self, factor: Array) -> Array:
        return scattered_product(self.rows, self.columns, self.values, self.shape, factor)

    def product(self, other: Entries) -> Entries:
        """Each entry meets the whole row of `other` that its column names."""
        check_shape("the second factor", other.shape, (self.shape[1], other.shape[1]))
        right = other.coalesced()
        starts = right.row_starts().astype(np.int64)
        counts = starts[self.columns + 1] - starts[self.columns]
        left = np.repeat(np.arange(len(counts)), counts)
        met = np.arange(len(left)) + (starts[self.columns + 1] - np.cumsum(counts))[left]
        rows = self.rows[left].astype(np.result_type(self.rows.dtype, right.rows.dtype))
        values = self.values[left] * right.values[met]
        return Entries(rows, right.columns[met], values, (self.shape[0], other.shape[1])).coalesced()
