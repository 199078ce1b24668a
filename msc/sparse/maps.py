"""MapTensor: a growing table from integer keys to rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from msc.parameters import Array, Parameter
from msc.sparse.slots import BoundedSlots, GrowingSlots

_FILLS = {"zeros": 0, "ones": 1}


class MapTensor:
    """A key that is absent reads as `default_value`: a number, a row, "zeros" or "ones". Keys keep their order.

    With a `capacity` it grows to that many keys, and all its state is parameters: it is saved and loaded with them, and
    `rows` is trained like an Embedding's table.
    """

    def __init__(
        self,
        key_dtype: DTypeLike = np.int32,
        value_dtype: DTypeLike = np.float32,
        value_shape: int | Sequence[int] = 1,
        default_value: Any = "zeros",
        *,
        capacity: int | None = None,
    ) -> None:
        self.key_dtype, self.value_dtype = np.dtype(key_dtype), np.dtype(value_dtype)
        if self.key_dtype.kind != "i":
            raise TypeError("the keys of a MapTensor are signed integers")
        if isinstance(default_value, str) and default_value not in _FILLS:
            raise ValueError(f"default_value is a number, a row, 'zeros' or 'ones', not {default_value!r}")
        if capacity is not None and capacity < 1:
            raise ValueError(f"the capacity of a MapTensor is at least 1, not {capacity}")
        self.value_shape = (value_shape,) if isinstance(value_shape, int) else tuple(value_shape)
        self.capacity = capacity
        self._default = np.empty(self.value_shape, self.value_dtype)
        self._default[...] = _FILLS[default_value] if isinstance(default_value, str) else default_value
        # A row that no key has holds the default, so a lookup that inserts keys writes no row, even under `msc.grad`.
        self.rows = self._fresh_rows(1 if capacity is None else capacity)
        self.slots = GrowingSlots() if capacity is None else BoundedSlots(capacity)
        if capacity is not None:
            self.rows = Parameter(self.rows, requires_grad=self.value_dtype.kind == "f")
            self.rows.sparse_grad = True

    def _fresh_rows(self, count: int) -> Array:
        return np.broadcast_to(self._default, (count, *self.value_shape)).copy()

    def trainable_params(self) -> list[Parameter]:
        if not isinstance(self.rows, Parameter):
            raise ValueError("only a MapTensor that has a `capacity` has parameters")
        return [self.rows] if self.rows.requires_grad else []

    def _checked(self, keys: ArrayLike) -> Array:
        given, limits = np.asarray(keys), np.iinfo(self.key_dtype.name)
        if given.dtype.kind not in "iu":
            raise TypeError("the keys of a MapTensor are integers")
        if np.any((given < limits.min) | (given > limits.max)):
            raise OverflowError("a key doesn't fit the key_dtype of this MapTensor")
        return given

    def _find(self, keys: Array, insert: bool) -> Array:
        """The row of each key, or -1."""
        found = self.slots.find(keys.astype(np.int64).ravel(), insert)
        if self.capacity is None and len(self.slots) > len(self.rows):
            self.rows = np.concatenate((self.rows, self._fresh_rows(len(self.slots))))
        return found.reshape(keys.shape)

    def get(self, keys: ArrayLike, insert_default_value: bool = True) -> Array:
        found = self._find(self._checked(keys), insert_default_value)
        rows: Array = self.rows[np.maximum(found.ravel(), 0)].reshape((*found.shape, *self.value_shape))
        if insert_default_value:
            return rows
        return np.where((found < 0).reshape(found.shape + (1,) * len(self.value_shape)), self._default, rows)

    def put(self, keys: ArrayLike, values: ArrayLike) -> None:
        """Of a key's several values, the last stays."""
        given = self._checked(keys)
        rows = np.broadcast_to(values, (*given.shape, *self.value_shape))
        found = self._find(given, True)
        self.rows[found] = rows

    def erase(self, keys: ArrayLike) -> None:
        for key in self._checked(keys).flatten():
            if (slot := self.slots.remove(int(key))) >= 0:
                self.rows[slot] = self._default

    def get_keys(self) -> Array:
        return self.slots.listed()[0].astype(self.key_dtype)

    def get_values(self) -> Array:
        values: Array = self.rows[self.slots.listed()[1]]
        return values

    def get_data(self) -> tuple[Array, Array]:
        return self.get_keys(), self.get_values()

    def __getitem__(self, keys: ArrayLike) -> Array:
        return self.get(keys)

    def __setitem__(self, keys: ArrayLike, values: ArrayLike) -> None:
        self.put(keys, values)

    def __contains__(self, key: int) -> bool:
        return self.slots.slot_of(int(key)) >= 0

    def __len__(self) -> int:
        return len(self.slots)
