"""Arrays in a GPU's memory, which come from other libraries and go to them through DLPack."""

from __future__ import annotations

import math
import struct
from typing import Any

import numpy as np

_DTYPES = tuple(map(np.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()))  # noqa: SIM905 - as `msc_dtype`
_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_DLPACK_TYPES = tuple((_CODES[dtype.kind], 8 * dtype.itemsize, 1) for dtype in _DTYPES)
_CUDA, _CUDA_MANAGED = 2, 13
_DEFAULT_STREAM = 1  # The runtime waits for this one before it touches an argument.
_VERSION = (1, 0)


class DeviceArray:
    """An array on the GPU. `torch.from_dlpack` and `cupy.from_dlpack` take it with no copy, and so does a model.

    Its memory is free once it and all that was made from it are gone. `strides` are in bytes.
    """

    __slots__ = ("_address", "_code", "_native", "_owner", "_read_only", "_shape", "_source", "_strides")

    def __init__(
        self,
        native: Any,
        owner: object,
        address: int,
        code: int,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        read_only: bool,
        source: object = None,
    ) -> None:
        self._native, self._owner, self._source = native, owner, source
        self._address, self._code, self._shape, self._strides = address, code, shape, strides
        self._read_only = read_only

    @property
    def dtype(self) -> np.dtype[Any]:
        return _DTYPES[self._code]

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def strides(self) -> tuple[int, ...]:
        return self._strides

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def _words(self) -> bytes:
        """What the extension reads of an argument."""
        words = (self._address, self._code, self._read_only, *self._shape, *self._strides)
        return struct.pack(f"{len(words)}q", *words)

    @property
    def _original(self) -> object:
        """What the extension returns where a model returns its argument."""
        return self if self._source is None else self._source

    def __repr__(self) -> str:
        return f"<array of {self.dtype} with shape {self.shape} on the GPU>"

    def __array__(self, *_: object, **__: object) -> None:
        raise TypeError("this array is on the GPU; give it to torch.from_dlpack or cupy.from_dlpack")

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, 0

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """No `stream` has anything to wait for, since a call ends only when its work has."""
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("this array can only be shared where it is, not copied")
        is_versioned = max_version is not None and max_version[0] >= _VERSION[0]
        if self._read_only and not is_versioned:
            raise BufferError("this array is read-only, which DLPack can't say before version 1")
        sizes = (*self._shape, *(stride // self.dtype.itemsize for stride in self._strides))
        address = self._address if all(self._shape) else 0
        return self._native.offer(self, address, _DLPACK_TYPES[self._code], sizes, self._read_only, is_versioned)


def import_array(native: Any, value: Any, label: str) -> DeviceArray | None:
    """The array that `value` shares through DLPack, or None if it is not an array on a GPU."""
    if isinstance(value, DeviceArray):
        return value
    kind, number = value.__dlpack_device__() if hasattr(type(value), "__dlpack_device__") else (None, 0)
    if kind not in (_CUDA, _CUDA_MANAGED):
        return None
    if number != 0:
        raise ValueError(f"argument '{label}' is on GPU {number}, and the model runs on GPU 0")
    try:
        owner, address, type_, shape, steps, read_only = native.consume(_capsule(value))
    except (BufferError, RuntimeError, ValueError) as fault:
        raise ValueError(f"argument '{label}' cannot be shared through DLPack: {fault}") from None
    if type_ not in _DLPACK_TYPES:
        raise TypeError(f"argument '{label}' has a type that NumPy lacks (DLPack's code, bits and lanes are {type_})")
    code = _DLPACK_TYPES.index(type_)
    if steps is None:
        steps = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    strides = tuple(step * _DTYPES[code].itemsize for step in steps)
    return DeviceArray(native, owner, address, code, shape, strides, read_only, value)


def _capsule(value: Any) -> object:
    try:
        return value.__dlpack__(stream=_DEFAULT_STREAM, max_version=_VERSION)
    except TypeError:  # a producer from before version 1
        return value.__dlpack__(stream=_DEFAULT_STREAM)
