"""RowTensor: an array of which only some rows aren't zero, as the gradient of an embedding table is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from msc.checks import check_indices, check_shape
from msc.parameters import Array
from msc.sparse.entries import check_factor, scattered, summed_by_key


class RowTensor:
    """Row `indices[k]` is `values[k]`. Rows that are listed more than once add up."""

    __array_ufunc__ = None  # so that `array + tensor` and its like come here

    def __init__(self, indices: ArrayLike, values: ArrayLike, dense_shape: Sequence[int]) -> None:
        self.indices, self.values = np.asarray(indices), np.asarray(values)
        self.dense_shape = tuple(dense_shape)
        check_shape("the indices", self.indices.shape, (self.indices.size,))
        check_shape("the values", self.values.shape, (self.indices.size, *self.dense_shape[1:]))
        check_indices("the indices", self.indices, self.dense_shape[0])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.dense_shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    def to_dense(self) -> Array:
        return scattered(self.indices, self.values, self.dense_shape[0])

    def coalesce(self) -> RowTensor:
        """The same array with each row once, in order."""
        indices, values = summed_by_key(self.indices, self.values)
        return RowTensor(indices, values, self.dense_shape)

    def __neg__(self) -> RowTensor:
        return RowTensor(self.indices, -self.values, self.dense_shape)

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, RowTensor):
            return self.to_dense() + other
        check_shape("the second operand", other.dense_shape, self.dense_shape)
        indices, values = np.concatenate((self.indices, other.indices)), np.concatenate((self.values, other.values))
        return RowTensor(indices, values, self.dense_shape)

    def __radd__(self, other: Any) -> Any:
        return self + other

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __mul__(self, other: Any) -> RowTensor:
        factor = np.broadcast_to(other, self.dense_shape)[self.indices] if np.ndim(other) else other
        return RowTensor(self.indices, self.values * factor, self.dense_shape)

    def __rmul__(self, other: Any) -> RowTensor:
        return self.__mul__(other)

    def __truediv__(self, other: Any) -> RowTensor:
        return self.__mul__(1 / other)

    def __matmul__(self, factor: Array) -> Array:
        check_factor(self.dense_shape[-1], factor)
        return scattered(self.indices, self.values @ factor, self.dense_shape[0])
