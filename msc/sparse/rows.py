"""RowTensor: an array of which only some rows aren't zero, as the gradient of an embedding table is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from msc.checks import check_indices, check_shape
from msc.parameters import Array
from msc.sparse.entries import check_factor, scattered, summed_by_key


class RowTensor:
    """Row `indices[k]` is `values[k]`. Rows that are listed more than once add up."""

    __array_ufunc__: Any = None  # so that `array + tensor` and its like come here

    def __init__(
        self, indices: ArrayLike, values: ArrayLike, dense_shape: Sequence[int], *, check: bool = True
    ) -> None:
        self.indices, self.values = np.asarray(indices), np.asarray(values)
        self.dense_shape = tuple(dense_shape)
        if check:
            check_shape("the indices", self.indices.shape, (self.indices.size,))
            check_shape("the values", self.values.shape, (self.indices.size, *self.dense_shape[1:]))
            check_indices("the indices", self.indices, self.dense_shape[0])

    def _with_rows(self, indices: Array, values: Array) -> Self:
        return type(self)(indices, values, self.dense_shape, check=False)

    def _matching(self, other: Any) -> Any:
        return np.broadcast_to(other, self.dense_shape)[self.indices] if np.ndim(other) else other

    @property
    def shape(self) -> tuple[int, ...]:
        return self.dense_shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    def to_dense(self) -> Array:
        return scattered(self.indices, self.values, self.dense_shape[0])

    def sum(self, axis: int | None = None) -> Any:
        if axis is None or axis in (0, -len(self.dense_shape)):
            return self.values.sum(axis)
        return scattered(self.indices, self.values.sum(axis), self.dense_shape[0])

    def coalesce(self) -> RowTensor:
        """The same array with each row once, in order."""
        return RowTensor(*summed_by_key(self.indices, self.values), self.dense_shape, check=False)

    def __neg__(self) -> Self:
        return self._with_rows(self.indices, -self.values)

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, RowTensor):
            return self.to_dense() + other
        check_shape("the second operand", other.dense_shape, self.dense_shape)
        indices, values = np.concatenate((self.indices, other.indices)), np.concatenate((self.values, other.values))
        return self._with_rows(indices, values)

    def __radd__(self, other: Any) -> Any:
        return self + other

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __mul__(self, other: Any) -> Any:
        return self._with_rows(self.indices, self.values * self._matching(other))

    def __rmul__(self, other: Any) -> Any:
        return self.__mul__(other)

    def __truediv__(self, other: Any) -> Any:
        return self._with_rows(self.indices, self.values / self._matching(other))

    def __matmul__(self, factor: Array) -> Array:
        check_factor(self.dense_shape[-1], factor)
        return scattered(self.indices, self.values @ factor, self.dense_shape[0])
