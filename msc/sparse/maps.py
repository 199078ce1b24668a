"""MapTensor: a growing table from integer keys to rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from msc.parameters import Array

_FILLS = {"zeros": 0, "ones": 1}


class MapTensor:
    """A key that is absent reads as `default_value`: a number, a row, "zeros" or "ones". Keys keep their order."""

    def __init__(
        self,
        key_dtype: DTypeLike = np.int32,
        value_dtype: DTypeLike = np.float32,
        value_shape: int | Sequence[int] = 1,
        default_value: Any = "zeros",
    ) -> None:
        self.key_dtype, self.value_dtype = np.dtype(key_dtype), np.dtype(value_dtype)
        if self.key_dtype.kind != "i":
            raise TypeError("the keys of a MapTensor are signed integers")
        if isinstance(default_value, str) and default_value not in _FILLS:
            raise ValueError(f"default_value is a number, a row, 'zeros' or 'ones', not {default_value!r}")
        self.value_shape = (value_shape,) if isinstance(value_shape, int) else tuple(value_shape)
        self._slots: dict[int, int] = {}
        self._free: list[int] = []
        # Row 0 holds the default.
        self._rows = np.empty((1, *self.value_shape), self.value_dtype)
        self._rows[0] = _FILLS[default_value] if isinstance(default_value, str) else default_value

    def _checked(self, keys: ArrayLike) -> Array:
        given, limits = np.asarray(keys), np.iinfo(self.key_dtype.name)
        if given.dtype.kind not in "iu":
            raise TypeError("the keys of a MapTensor are integers")
        if np.any((given < limits.min) | (given > limits.max)):
            raise OverflowError("a key doesn't fit the key_dtype of this MapTensor")
        return given

    def _find(self, keys: Array, insert: bool) -> Array:
        slots = np.zeros(keys.size, np.int64)
        for at, key in enumerate(keys.flatten()):
            if insert and int(key) not in self._slots:
                self._insert(int(key))
            slots[at] = self._slots.get(int(key), 0)
        return slots.reshape(keys.shape)

    def _insert(self, key: int) -> None:
        slot = self._free.pop() if self._free else len(self._slots) + 1
        if slot == len(self._rows):
            self._rows = np.concatenate((self._rows, self._rows))
        self._rows[slot] = self._rows[0]
        self._slots[key] = slot

    def get(self, keys: ArrayLike, insert_default_value: bool = True) -> Array:
        slots = self._find(self._checked(keys), insert_default_value)
        return np.take(self._rows, slots, axis=0)

    def put(self, keys: ArrayLike, values: ArrayLike) -> None:
        """Of a key's several values, the last stays."""
        given = self._checked(keys)
        rows = np.broadcast_to(values, (*given.shape, *self.value_shape))
        slots = self._find(given, True)
        self._rows[slots] = rows

    def erase(self, keys: ArrayLike) -> None:
        for key in self._checked(keys).flatten():
            if int(key) in self._slots:
                self._free.append(self._slots.pop(int(key)))

    def get_keys(self) -> Array:
        return np.array(list(self._slots), self.key_dtype)

    def get_values(self) -> Array:
        return self._rows[np.array(list(self._slots.values()), np.int64)]

    def get_data(self) -> tuple[Array, Array]:
        return self.get_keys(), self.get_values()

    def __getitem__(self, keys: ArrayLike) -> Array:
        return self.get(keys)

    def __setitem__(self, keys: ArrayLike, values: ArrayLike) -> None:
        self.put(keys, values)

    def __contains__(self, key: int) -> bool:
        return int(key) in self._slots

    def __len__(self) -> int:
        return len(self._slots)
