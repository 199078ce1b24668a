"""Arrays of `ml_dtypes.bfloat16`, as a form of storage: they are converted and rearranged, but not computed with."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

import msc


@msc.constexpr
def is_bfloat16(dtype: Any) -> bool:
    return getattr(dtype, "__name__", str(dtype)) == "bfloat16"


@msc.constexpr
def _dtype() -> Any:
    return np.dtype(importlib.import_module("ml_dtypes").bfloat16)


def _refuse(self: object, *others: object) -> NoReturn:
    raise NotImplementedError("msc doesn't compute in bfloat16: convert the array with `.astype(np.float32)` first")


@dataclass(frozen=True, eq=False, repr=False)
class BFloat16Array:
    bits: NDArray[np.uint16]

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __pow__ = _refuse
    __matmul__ = __rmatmul__ = __neg__ = __abs__ = __bool__ = __repr__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        if hasattr(BFloat16Array, name) or not hasattr(np.ndarray, name):
            raise AttributeError(f"'numpy.ndarray' object has no attribute '{name}'")
        _refuse(self)

    @property
    def dtype(self) -> Any:
        return _dtype()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.bits.shape

    @property
    def ndim(self) -> int:
        return self.bits.ndim

    @property
    def size(self) -> int:
        return self.bits.size

    @property
    def T(self) -> BFloat16Array:
        return BFloat16Array(self.bits.T)

    def __len__(self) -> int:
        return len(self.bits)

    def reshape(self, *shape: Any) -> BFloat16Array:
        return BFloat16Array(self.bits.reshape(*shape))

    def copy(self) -> BFloat16Array:
        return BFloat16Array(self.bits.copy())

    def __getitem__(self, key: Any) -> BFloat16Array:
        part = self.bits[key]
        return BFloat16Array(part) if isinstance(part, np.ndarray) else _refuse(self)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.bits[key] = (value if isinstance(value, BFloat16Array) else rounded(np.asarray(value))).bits

    def astype(self, dtype: Any) -> Any:
        if is_bfloat16(dtype):
            return BFloat16Array(self.bits.astype(np.uint16))
        single = np.asarray(self.bits.astype(np.uint32) << 16).view(np.float32)
        return single.astype(dtype, copy=False)


def rounded(array: NDArray[Any]) -> BFloat16Array:
    """To the nearest, and to the even one of two."""
    if array.dtype.kind == "c" or (array.dtype.kind in "iu" and array.dtype.itemsize > 2):
        raise NotImplementedError("msc converts only floats and short integers to bfloat16")
    single = array.astype(np.float32)
    bits = single.view(np.uint32)
    if array.dtype == np.float64:
        # Rounding twice is exact if the first goes to the odd neighbour.
        bits = (bits - (np.abs(single) > np.abs(array))) | (single != array)
    nearest = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return BFloat16Array(np.where(np.isnan(single), (bits >> 16) & 0x8000 | 0x7FC0, nearest).astype(np.uint16))
