"""Keeps whole artifacts, so that a build in which nothing has changed only runs the model's top level."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import json
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import msc
from msc.compiler.codegen.toolchain import DISTRIBUTIONS
from msc.compiler.diagnostics import Diagnostic, Location, Note
from msc.compiler.frontend.analysis import Model
from msc.runtime.artifact import copy_artifact
from msc.runtime.cache import cache_folder, evict, version_of
from msc.runtime.manifest import ArtifactError, read_manifest
from msc.runtime.schema import ExportSpec
from msc.snapshots.fingerprint import fingerprint

_KEPT_ENTRIES, _KEPT_BYTES = 64, 2 << 30


@dataclass(frozen=True)
class Report:
    """What a build tells its user."""

    exports: tuple[ExportSpec, ...]
    warnings: tuple[Diagnostic, ...]


@dataclass(frozen=True)
class Entry:
    """The place of one build. It is published whole and checked when it is read, so damage only costs time."""

    folder: Path

    def fetch(self, directory: Path) -> Report | None:
        """Copies the artifact to `directory`, if it is here."""
        try:
            warnings = tuple(map(_diagnostic, json.loads((self.folder / "warnings.json").read_bytes())))
            exports = read_manifest(self.folder / "artifact").exports
            copy_artifact(self.folder / "artifact", directory)
            self.folder.touch()
        except (ArtifactError, OSError, ValueError, TypeError, KeyError):
            return None
        return Report(exports, warnings)

    def store(self, write: Callable[[Path], object], warnings: Sequence[Diagnostic]) -> None:
        """Has `write` make the artifact here. A cache that can't take it is no fault."""
        with contextlib.suppress(ArtifactError, OSError):
            shutil.rmtree(self.folder, ignore_errors=True)
            write(self.folder / "artifact")
            (self.folder / "warnings.json").write_text(json.dumps(list(map(dataclasses.asdict, warnings))))
            evict(self.folder.parent, _KEPT_ENTRIES, _KEPT_BYTES)


def entry_for(model: Model, flags: object, links: Sequence[Path]) -> Entry | None:
    """None if there is no cache, or if the model reaches something whose changes can't be seen."""
    with model.file.importable():
        state = fingerprint([(each.function, each.records) for each in model.requests], links)
    if state is None or (folder := cache_folder()) is None:
        return None
    signatures = [(each.name, each.parameters) for each in model.requests]
    tools = sys.version, np.__version__, [*map(version_of, (*DISTRIBUTIONS, "ziglang"))], _own_digest()
    key = repr((state, model.file.path, model.file.digests(), signatures, flags, tools))
    return Entry(folder / "artifacts" / hashlib.sha256(key.encode(errors="backslashreplace")).hexdigest())


def _own_digest() -> str:
    digest, paths = hashlib.sha256(), [Path(msc.__file__).parent]
    for path in paths:
        if path.is_dir():
            paths += sorted(inner for inner in path.iterdir() if inner.name != "__pycache__")
        else:
            digest.update(path.name.encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()


def _diagnostic(fields: dict[str, Any]) -> Diagnostic:
    def located(item: dict[str, Any]) -> dict[str, Any]:
        return item | {"location": item["location"] and Location(**item["location"])}

    fields["notes"] = tuple(Note(**located(note)) for note in fields["notes"])
    return Diagnostic(**located(fields))
