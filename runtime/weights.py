"""Decides where each global is stored, and writes `weights.safetensors`."""

from __future__ import annotations

import hashlib
import json
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from msc.runtime.program import Global

FILE_NAME: Final = "weights.safetensors"
ALIGNMENT: Final = 64
LARGEST_EMBEDDED: Final = 1024
EMBEDDED_BUDGET: Final = 32 * 1024


@dataclass(frozen=True, eq=False)
class Weights:
    """The layout of the file: `offsets` counts from its start, and is None for a global that the library embeds."""

    globals: tuple[Global, ...]
    offsets: tuple[int | None, ...]
    header: bytes
    size: int

    @property
    def is_needed(self) -> bool:
        return any(offset is not None for offset in self.offsets)

    @property
    def header_hash(self) -> int:
        """FNV-1a, which the runtime computes again at load."""
        value = 0xCBF29CE484222325
        for byte in self.header:
            value = (value ^ byte) * 0x100000001B3 % 2**64
        return value

    def chunks(self) -> Iterator[bytes | memoryview]:
        yield self.header
        position = len(self.header)
        for global_, offset in zip(self.globals, self.offsets):
            if offset is not None:
                yield bytes(offset - position)
                yield raw_bytes(global_)
                position = offset + global_.data.nbytes


def raw_bytes(global_: Global) -> memoryview:
    data = np.ascontiguousarray(global_.data, global_.data.dtype.newbyteorder("<"))
    return data.reshape(-1).view(np.uint8).data


def distinct_globals(levels: Sequence[Sequence[Global]]) -> tuple[list[Global], list[list[int]]]:
    """Every level's globals with equal data kept once, and for each level the position of each of its own in those."""
    kept, positions = list(levels[0]), [list(range(len(levels[0])))]
    for level in levels[1:]:
        known = {_fingerprint(global_): at for at, global_ in enumerate(kept)}
        positions.append([])
        for global_ in level:
            positions[-1].append(at := known.get(_fingerprint(global_), len(kept)))
            kept += [global_] * (at == len(kept))
    return kept, positions


def _fingerprint(global_: Global) -> bytes:
    return hashlib.sha256(raw_bytes(global_)).digest()


def plan_weights(globals_: Sequence[Global], embedding: bool = True) -> Weights:
    entries: dict[str, Any] = {"__metadata__": {}}
    digest = hashlib.sha256()
    starts: list[int | None] = []
    position, budget = 0, EMBEDDED_BUDGET

    def add(name: str, dtype: str, shape: Sequence[int], size: int) -> int:
        while name in entries:
            name += "_"
        entries[name] = {"dtype": dtype, "shape": list(shape), "data_offsets": [position, position + size]}
        return position + size

    for global_ in globals_:
        size = global_.data.nbytes
        if embedding and size <= min(LARGEST_EMBEDDED, budget):
            budget -= size
            starts.append(None)
            continue
        # The format allows no holes, so alignment takes a tensor of its own.
        if gap := -position % ALIGNMENT:
            position = add(f"__padding_{len(starts)}", "U8", [gap], gap)
        starts.append(position)
        position = add(global_.name, *_stored_as(global_), size)
        digest.update(raw_bytes(global_))

    entries["__metadata__"]["sha256"] = digest.hexdigest()
    text = json.dumps(entries, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % ALIGNMENT)
    header = struct.pack("<Q", len(text)) + text
    offsets = tuple(None if start is None else len(header) + start for start in starts)
    return Weights(tuple(globals_), offsets, header, len(header) + position)


def _stored_as(global_: Global) -> tuple[str, tuple[int, ...]]:
    dtype, shape = global_.data.dtype, global_.data.shape
    if dtype.kind == "c":
        return f"F{dtype.itemsize * 4}", (*shape, 2)
    return "BOOL" if dtype.kind == "b" else f"{dtype.kind.upper()}{dtype.itemsize * 8}", shape
