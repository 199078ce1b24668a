"""What a loaded artifact offers beside its exports: settings, counters, callbacks and parameters."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# ruff: noqa: TID251
from ._arguments import Json
from ._callbacks import Callbacks


class Statistics(NamedTuple):
    """The fields of `msc_statistics`. All but `threads` are summed over the contexts that no call is using."""

    allocations: int
    live_bytes: int
    cached_bytes: int
    peak_bytes: int
    threads: int
    device_bytes: int
    launches: int
    uploads: int
    downloads: int
    replays: int
    waits: int


class Parameters(Mapping[str, NDArray[Any]]):
    """A model's parameters by name. Reading one gives a read-only copy, and assigning to one replaces its values."""

    def __init__(self, native: Any, model: object, manifest: Json) -> None:
        self._native, self._model = native, model
        self._entries = {entry["name"]: (at, entry) for at, entry in enumerate(manifest["named_parameters"])}

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, name: str) -> NDArray[Any]:
        index, entry = self._entries[name]
        array = np.empty(entry["shape"], entry["dtype"])
        self._native.parameter(self._model, index, array, False)
        array.flags.writeable = False  # or else a write to it would seem to change the model
        return array

    def __setitem__(self, name: str, value: NDArray[Any]) -> None:
        self.update({name: value})

    def update(self, values: Mapping[str, NDArray[Any]]) -> None:
        """Replaces all of them, or none."""
        for index, array in [self._checked(name, value) for name, value in values.items()]:
            self._native.parameter(self._model, index, array, True)

    def _checked(self, name: str, value: NDArray[Any]) -> tuple[int, NDArray[Any]]:
        (index, entry), array = self._entries[name], np.asarray(value, order="C")
        if array.dtype != entry["dtype"]:
            raise TypeError(f"parameter {name!r} is an array of {entry['dtype']}, not of {array.dtype}")
        if array.shape != tuple(entry["shape"]):
            raise ValueError(f"parameter {name!r} has the shape {tuple(entry['shape'])}, not {array.shape}")
        return index, array


class Controls:
    """A loaded artifact has this as its `__msc__`. `cpu` is the one of the build's that this processor runs."""

    def __init__(self, native: Any, model: object, directory: str, manifest: Json, callbacks: Callbacks) -> None:
        self._native, self._model, self._callbacks = native, model, callbacks
        self._settings = {"threads": 0, "recursion_limit": 0, "memory_limit": 0}
        self.directory, self.manifest = directory, manifest
        self.cpu: str = native.cpu(model)
        self.parameters = Parameters(native, model, manifest)

    def configure(self, **settings: int | None) -> None:
        """Sets `threads`, `recursion_limit` or `memory_limit` (in bytes) for later calls; None restores the default."""
        for name, value in settings.items():
            if name not in self._settings:
                raise TypeError(f"there is no setting {name!r}; the settings are {', '.join(self._settings)}")
            if value is not None and not 0 < operator.index(value) < 2**63:
                raise ValueError(f"{name} must be a positive integer or None, not {value}")
        self._settings.update({name: value or 0 for name, value in settings.items()})
        self._native.configure(self._model, *self._settings.values())

    def statistics(self) -> Statistics:
        return Statistics(*self._native.statistics(self._model))

    def connect(self, /, **functions: Callable[..., Any] | None) -> None:
        """Gives each named `msc.callback` its function; None takes it away."""
        self._callbacks.connect(functions)

    def save_parameters(self, path: str | os.PathLike[str]) -> None:
        """Writes them all as a safetensors file, which appears whole or not at all."""
        self._native.checkpoint(self._model, os.fsencode(path), False)

    def load_parameters(self, path: str | os.PathLike[str]) -> None:
        """Takes a file that has exactly the model's parameters. For any other it raises, and changes nothing."""
        self._native.checkpoint(self._model, os.fsencode(path), True)
