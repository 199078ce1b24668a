"""The types of IR values."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt


class DType(enum.Enum):
    """A scalar type. Its value is its name in IR text."""

    BOOL = "bool"
    I8 = "i8"
    I16 = "i16"
    I32 = "i32"
    I64 = "i64"
    U8 = "u8"
    U16 = "u16"
    U32 = "u32"
    U64 = "u64"
    F16 = "f16"
    F32 = "f32"
    F64 = "f64"
    C64 = "c64"
    C128 = "c128"

    def __init__(self, text: str) -> None:
        self.kind: str = text[0]
        self.bytes: int = 1 if text == "bool" else int(text[1:]) // 8
        self.bits: int = 8 * self.bytes
        self.numpy: np.dtype[Any] = np.dtype(f"{self.kind}{self.bytes}")
        self.is_integer: bool = self.kind in "iu"
        self.is_float: bool = self.kind == "f"
        self.is_complex: bool = self.kind == "c"

    def __str__(self) -> str:
        return str(self.value)

    __repr__ = __str__
    __hash__ = object.__hash__

    @staticmethod
    def of(dtype: npt.DTypeLike) -> DType:
        """Raises ValueError for a NumPy dtype that the IR lacks."""
        found = np.dtype(dtype)
        return DType.BOOL if found.kind == "b" else DType(f"{found.kind}{8 * found.itemsize}")

    @property
    def part(self) -> DType:
        """The type of the real part."""
        return DType(f"f{self.bits // 2}") if self.is_complex else self


@dataclass(frozen=True, slots=True)
class Ref:
    """A flat, mutable, counted buffer. Shapes and strides live in the indices that address it."""

    element: DType | Ref | Record

    def __str__(self) -> str:
        return f"ref<{self.element}>"


@dataclass(frozen=True, slots=True)
class Tensor:
    """A flat, immutable array."""

    element: DType

    def __str__(self) -> str:
        return f"tensor<{self.element}>"


@dataclass(frozen=True, slots=True)
class Record:
    """A counted block of 8-byte slots, the counted ones first. Each access names its slot's type."""

    def __str__(self) -> str:
        return "record"


@dataclass(frozen=True, slots=True)
class Size:
    """Declares an i64 that lies in [0, MAX_SIZE]. A value so declared has type i64 and `is_size` set."""

    def __str__(self) -> str:
        return "size"


Type = DType | Ref | Tensor | Record
Declared = Type | Size

RECORD = Record()
SIZE = Size()
MAX_SIZE = 2**56
BOOL, I64, U8, F32, F64 = DType.BOOL, DType.I64, DType.U8, DType.F32, DType.F64
TEXT = Ref(U8)


def is_counted(type_: Declared) -> bool:
    return isinstance(type_, Ref | Tensor | Record)


def plain(declared: Declared) -> Type:
    return I64 if isinstance(declared, Size) else declared


def element_bytes(element: Type) -> int:
    return element.bytes if isinstance(element, DType) else 8
