"""The typed IR that an artifact keeps: which arrays go with it, and how to open it again."""

import functools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from msc.compiler.ir.nodes import InvalidIR, Module
from msc.compiler.ir.parser import ParseError, parse_module
from msc.compiler.ir.printer import INLINE_BYTES, print_module
from msc.compiler.ir.values import Global, Origin
from msc.compiler.ir.verifier import verify
from msc.compiler.primitives.table import PRIMITIVES
from msc.runtime.ir_arrays import read_ir_arrays
from msc.runtime.manifest import ArtifactError, check_files, read_manifest
from msc.runtime.program import IrArray
from msc.runtime.schema import ExportSpec

_Route = tuple[str, Sequence[Origin]]  # a global of the final module, and the moves that led to it, first to last


def load_typed(directory: Path | str) -> tuple[Module, tuple[ExportSpec, ...]]:
    """The artifact's module as it was before any pass, with all its arrays, and its exports. Raises ArtifactError."""
    manifest = read_manifest(directory)
    check_files(directory)
    path = next((Path(directory, name) for name in manifest.files if name.endswith(".ir")), None)
    if path is None:
        raise ArtifactError(f"{directory} has no IR, as it was built with --strip")
    try:
        module = parse_module(path.read_text(encoding="utf-8"), PRIMITIVES, read_ir_arrays(Path(directory)))
        verify(module)
    except (ParseError, InvalidIR, UnicodeError) as fault:
        raise ArtifactError(f"{path} is not valid IR: {fault}") from None
    return module, manifest.exports


def ir_text(typed: Module) -> str:
    """Its locations name files without their folders, so that it is the same wherever the model was built."""
    text = print_module(typed)
    for file in {op.location.file for op in typed.walk() if op.location}:
        text = text.replace(f" at {json.dumps(file)}:", f" at {json.dumps(Path(file).name)}:")
    return text


def ir_arrays(typed: Module, final: Module) -> tuple[IrArray, ...]:
    """The arrays that the text of `typed` leaves out, each traced to the globals of `final` that were made from it."""
    routes: dict[Global, list[_Route]] = defaultdict(list)

    def trace(name: str, array: Global, moves: Sequence[Origin]) -> None:
        routes[array].append((name, moves))
        for origin in array.origins:
            trace(name, origin.source, (origin, *moves))

    for name, array in final.globals.items():
        trace(name, array, ())
    large = {name: array for name, array in typed.globals.items() if array.data.nbytes > INLINE_BYTES}
    return tuple(IrArray(name, array.data, functools.partial(_copies, routes[array])) for name, array in large.items())


def _copies(routes: Sequence[_Route]) -> Iterator[tuple[str, NDArray[np.intp] | None]]:
    for name, moves in sorted(routes, key=lambda route: len(route[1])):
        positions = None
        for move in moves:
            onward = move.positions()
            positions = onward if positions is None else np.where(positions < 0, -1, onward[positions])
        yield name, positions
