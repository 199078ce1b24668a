"""Stores the stored IR's large arrays, and reads them back: as places in the weights file if their elements are there.

The offset of each element in its file, in elements, is the array's `start` plus one offset from each of its `axes`,
taken in row-major order. That describes any transposed, padded, split or concatenated copy in a few numbers.
"""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from msc.runtime import weights as weights_file
from msc.runtime.manifest import ArtifactError
from msc.runtime.program import Global, IrArray
from msc.runtime.weights import Weights, plan_weights

INDEX_NAME: Final = "ir_arrays.json"
EXTRA_NAME: Final = "ir_arrays.safetensors"
_MOST_OFFSETS_PER_BYTE: Final = 1 / 32  # More would save too little over storing the array itself.

Axis = dict[str, Any]  # {"count", "step"} or {"offsets"}


def ir_array_files(arrays: Sequence[IrArray], weights: Weights) -> dict[str, Iterable[bytes | memoryview]]:
    """The index, and a file of the arrays that can't be had back from `weights`, if there are any."""
    held = {each.name: (each, offset) for each, offset in zip(weights.globals, weights.offsets) if offset is not None}
    places = {array.name: _place_among(held, array) for array in arrays}
    extra = plan_weights([Global(each.name, each.data) for each in arrays if not places[each.name]], embedding=False)
    for global_, offset in zip(extra.globals, extra.offsets):
        assert offset is not None
        places[global_.name] = _whole(EXTRA_NAME, global_.data, offset)
    index = {INDEX_NAME: [json.dumps(places, separators=(",", ":")).encode()]} if arrays else {}
    return {**index, **({EXTRA_NAME: extra.chunks()} if extra.globals else {})}


def read_ir_arrays(directory: Path) -> dict[str, NDArray[Any]]:
    """By name. An artifact without an index has no such arrays."""
    if not (directory / INDEX_NAME).exists():
        return {}
    try:
        return {
            name: _read(directory, **place) for name, place in json.loads((directory / INDEX_NAME).read_bytes()).items()
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as fault:
        raise ArtifactError(f"{directory / INDEX_NAME} is damaged: {fault}") from None


def _read(directory: Path, file: str, dtype: str, start: int, axes: Sequence[Axis]) -> NDArray[Any]:
    element = np.dtype(dtype).newbyteorder("<")
    if file not in (weights_file.FILE_NAME, EXTRA_NAME) or element.kind not in "biufc":
        raise ValueError(f"no array is stored as {dtype} in {file}")
    stored = np.memmap(directory / file, element, "r", shape=(directory / file).stat().st_size // element.itemsize)
    counts = [len(axis["offsets"]) if "offsets" in axis else axis["count"] for axis in axes]
    if math.prod(counts) > stored.size or min(counts, default=1) < 1:
        raise ValueError(f"an array of shape {counts} can't be in {file}")
    offsets = (axis.get("offsets") or np.arange(axis["count"]) * axis["step"] for axis in axes)
    positions = functools.reduce(np.add.outer, offsets, np.array(start)).ravel()
    if positions.min() < 0:
        raise ValueError(f"an array starts before {file} does")
    return np.asarray(stored[positions])


def _whole(file: str, data: NDArray[Any], offset: int) -> dict[str, Any]:
    axes = [{"count": data.size, "step": 1}]
    return {"file": file, "dtype": data.dtype.name, "start": offset // data.itemsize, "axes": axes}


def _place_among(held: Mapping[str, tuple[Global, int]], array: IrArray) -> dict[str, Any] | None:
    """Counts an element as found only where the very same bits are."""
    data = array.data
    places, found = np.zeros(data.size, np.intp), np.zeros(data.size, bool)
    for name, positions in array.copies():
        if name not in held:
            continue
        holder, offset = held[name]
        if positions is None:
            return _whole(weights_file.FILE_NAME, data, offset)
        bits = np.dtype(f"u{data.itemsize}" if data.itemsize <= 8 else f"V{data.itemsize}")
        same = (positions >= 0) & (holder.data.view(bits)[positions] == data.view(bits))
        np.add(positions, offset // data.itemsize, out=places, where=same)
        found |= same
        if found.all():
            axes = _axes(places - places[0])
            if sum(len(axis.get("offsets", ())) for axis in axes) <= _MOST_OFFSETS_PER_BYTE * data.nbytes:
                return _whole(weights_file.FILE_NAME, data, 0) | {"start": int(places[0]), "axes": axes}
            break
    return None


def _axes(offsets: NDArray[np.intp]) -> list[Axis]:
    """Writes `offsets`, which start at 0, as an outer sum of short lists."""
    count, step = len(offsets), int(offsets[:2][-1])
    if offsets[-1] == step * (count - 1) and np.array_equal(offsets, np.arange(count) * step):
        return [{"count": count, "step": step}]
    small = np.arange(math.isqrt(count), 1, -1)
    for divisor in small[count % small == 0]:
        for rows in (offsets.reshape(divisor, -1), offsets.reshape(-1, divisor)):
            # Nearly every wrong split shows in the last column, which is quick to try.
            if all((rows[:, part] == rows[:, :1] + rows[0, part]).all() for part in (slice(-1, None), slice(None))):
                return _axes(rows[:, 0]) + _axes(rows[0])
    return [{"offsets": offsets.tolist()}]
