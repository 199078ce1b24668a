"""SSA values, scalar constants and build-time arrays."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from msc.compiler.ir.types import SIZE, Declared, DType, Type, plain

# Only the order of serial numbers is ever used, so sharing the counter between compilations changes no output.
_SERIALS = itertools.count()


class Value:
    """The result of an operation or the parameter of a block. Compared by identity, ordered by creation."""

    __slots__ = ("is_size", "key", "serial", "type")

    def __init__(self, declared: Declared) -> None:
        self.type: Type = plain(declared)
        self.is_size: bool = declared is not self.type
        self.serial: int = next(_SERIALS)
        self.key: tuple[Any, ...] = (self.serial, 0)

    @property
    def declared(self) -> Declared:
        return SIZE if self.is_size else self.type

    def __repr__(self) -> str:
        return f"%{self.serial}"


class Const:
    """A NumPy scalar, or None for the null of a counted type. Equal when the bits are."""

    __slots__ = ("_identity", "type", "value")

    def __init__(self, value: Any, type_: Type) -> None:
        if isinstance(type_, DType) and type(value) is not type_.numpy.type:
            with np.errstate(all="ignore"):
                value = type_.numpy.type(value)
        self.value: Any = value
        self.type: Type = type_
        self._identity = (type_, None if value is None else value.tobytes())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Const) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        if self.value is None:
            return f"null:{self.type}"
        if self.type is DType.BOOL:
            return "true" if self.value else "false"
        return f"{self.value!s}:{self.type}"


TRUE, FALSE = Const(True, DType.BOOL), Const(False, DType.BOOL)


@dataclass(frozen=True, eq=False)
class Origin:
    """An array that a pass made another from.

    `positions()` says where each of its elements was moved to, with -1 for one that was not. It is a claim, to be
    checked against the data by whoever relies on it.
    """

    source: Global
    positions: Callable[[], npt.NDArray[np.intp]]


@dataclass(frozen=True)
class Named:
    """How the user knows a parameter, whose elements may be replaced between calls."""

    name: str
    shape: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Global:
    """A flat, contiguous array that exists at build time. `name` is a hint: the module makes it unique."""

    name: str
    data: npt.NDArray[Any]
    origins: tuple[Origin, ...] = ()
    parameter: Named | None = None

    @property
    def dtype(self) -> DType:
        return DType.of(self.data.dtype)

    def __repr__(self) -> str:
        return f"@{self.name}"
