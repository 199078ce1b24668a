"""A compiled model, as the compiler hands it over to be written as an artifact."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from msc.runtime.schema import ExportSpec


@dataclass(frozen=True, eq=False)
class Global:
    """An array captured at build time. Each context gets its own copy of one that is `writable`.

    A `parameter`, given as its name and shape, is a writable one that the host may read and replace.
    """

    name: str
    data: NDArray[Any]
    writable: bool = False
    parameter: tuple[str, tuple[int, ...]] | None = None
    shares: tuple[tuple[int, ...], ...] = ()  # if it is split between ranks; `c/model.h` has the form


@dataclass(frozen=True, eq=False)
class IrArray:
    """An array that the stored IR names but doesn't spell out.

    `copies()` names the program's globals that may hold its elements, each with the position there of every element,
    or -1 for one that is absent. The positions are None if the global is this very array.
    """

    name: str
    data: NDArray[Any]
    copies: Callable[[], Iterable[tuple[str, NDArray[Any] | None]]]


@dataclass(frozen=True, eq=False)
class Program:
    """`objects` define `msc_fn_<name>` for the `initializer` and for each export's entry.

    The state has `state_slots` words, of which the first `state_pointers` are counted. `cpu_features` are LLVM's names
    for what the code needs beyond what an x86-64 level in `cpu` implies. `sources` maps file names to their SHA-256.
    """

    name: str
    objects: tuple[bytes, ...]
    exports: tuple[ExportSpec, ...]
    globals: tuple[Global, ...]
    state_slots: int
    state_pointers: int
    initializer: str | None
    target: str
    cpu: str
    cpu_features: tuple[str, ...] = ()
    ir: str | None = None
    ir_arrays: tuple[IrArray, ...] = ()
    sources: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, str | bool | int] = field(default_factory=dict)
    compiler_version: str = ""
    keep_symbols: bool = False
    static: bool = False  # whether to add a static library
    device: str | None = None  # "cuda" or "cuda-emulated"
    callbacks: tuple[ExportSpec, ...] = ()  # the host's functions that the code calls; an `entry` is a key in hex
    linked: tuple[ExportSpec, ...] = ()  # the C functions that it calls; see `linked.py`
    links: tuple[Path, ...] = ()  # the sources, objects and archives that define those
    ranks: int = 1
    weight_bytes: tuple[int, ...] = ()  # of the arrays that each rank uses, if there are several
    newer: tuple[Program, ...] = ()  # the same model for later processors, oldest first

    @property
    def levels(self) -> tuple[Program, ...]:
        return self, *self.newer

    @property
    def parameters(self) -> tuple[Global, ...]:
        return tuple(sorted((each for each in self.globals if each.parameter), key=lambda each: each.parameter or ()))
