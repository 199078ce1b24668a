"""The RowTensor that `msc.grad` gives for a table. Code that expects an array may take it for one."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from msc.compiler.library.numpy.intrinsics import make_read_only
from msc.parameters import Array
from msc.sparse.rows import RowTensor


class RowGradient(RowTensor):
    """Whatever a RowTensor can't do is done with the dense array. Writing to elements makes it list every row."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        """Unless a copy is asked for, it is read-only, since a write to it would be lost."""
        dense = self.to_dense() if dtype is None else self.to_dense().astype(dtype)
        if not copy:
            make_read_only(dense)
        return dense

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if "out" in options:
            options["out"] = tuple(map(_as_array, options["out"]))
        return getattr(ufunc, method)(*map(_as_array, inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"'RowGradient' object has no attribute '{name}'")
        return getattr(self.__array__(), name)

    @property
    def ndim(self) -> int:
        return len(self.dense_shape)

    def sum(self, *args: Any, **options: Any) -> Any:
        return self.to_dense().sum(*args, **options)

    def __len__(self) -> int:
        return self.dense_shape[0]

    def __iter__(self) -> Any:
        return iter(self.__array__())

    def __getitem__(self, key: Any) -> Any:
        return self.__array__()[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        dense = self.to_dense()
        dense[key] = value
        self.indices, self.values = np.arange(len(dense)), dense

    def __iadd__(self, other: Any) -> Self:
        self[...] = self.to_dense() + _as_array(other)
        return self

    def __isub__(self, other: Any) -> Self:
        return self.__iadd__(-other)

    def __imul__(self, other: Any) -> Self:
        self.values *= self._matching(other)
        return self

    def __itruediv__(self, other: Any) -> Self:
        self.values /= self._matching(other)
        return self

    def __rmul__(self, other: Any) -> Any:
        """NumPy's own operands go through `__array_ufunc__` in plain Python, and through this in compiled code."""
        return other * self.to_dense() if isinstance(other, np.ndarray | np.generic) else self * other

    def __rtruediv__(self, other: Any) -> Any:
        return other / self.to_dense()

    def __rmatmul__(self, other: Any) -> Any:
        return other @ self.to_dense()

    def __pow__(self, other: Any) -> Any:
        return self.to_dense() ** other

    def __abs__(self) -> Any:
        return np.abs(self.to_dense())

    def __eq__(self, other: object) -> Any:
        return self.to_dense() == _as_array(other)

    def __ne__(self, other: object) -> Any:
        return self.to_dense() != _as_array(other)

    def __lt__(self, other: Any) -> Any:
        return self.to_dense() < _as_array(other)

    def __le__(self, other: Any) -> Any:
        return self.to_dense() <= _as_array(other)

    def __gt__(self, other: Any) -> Any:
        return self.to_dense() > _as_array(other)

    def __ge__(self, other: Any) -> Any:
        return self.to_dense() >= _as_array(other)


def _as_array(operand: Any) -> Any:
    return operand.__array__() if isinstance(operand, RowGradient) else operand


def assembled(rest: Array, numbers: Array, values: Array, shape: tuple[int, ...]) -> RowGradient:
    """`rest` is empty, or else has what reached the table other than by rows. All three are flat."""
    listed = values.reshape((len(numbers), *shape[1:]))
    if len(rest):
        whole = rest.reshape(shape)
        np.add.at(whole, numbers, listed)
        numbers, listed = np.arange(shape[0]), whole
    return RowGradient(numbers, listed, shape, check=False)
