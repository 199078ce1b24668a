"""Reads `manifest.json`, and checks an artifact's files against it."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from msc.runtime.loader._format import read_manifest_json
from msc.runtime.schema import ExportSpec
from msc.runtime.schema_json import export_from_json


class ArtifactError(Exception):
    """An artifact cannot be written or read. The message says why, in terms that its user can act on."""


@dataclass(frozen=True)
class StoredGlobal:
    """`file` is the weights file, or the library if that embeds it."""

    name: str
    dtype: str
    size: int
    bytes: int
    writable: bool
    file: str


@dataclass(frozen=True)
class StoredParameter:
    """An `msc.Parameter`, which the host can read and replace."""

    name: str
    dtype: str
    shape: tuple[int, ...]


@dataclass(frozen=True)
class StoredFile:
    size: int
    sha256: str


@dataclass(frozen=True)
class Manifest:
    format_version: int
    compiler_version: str
    name: str
    library: str
    symbol_prefix: str
    target: str
    device: str | None
    cpu: str
    options: Mapping[str, str | bool | int]
    exports: tuple[ExportSpec, ...]
    globals: tuple[StoredGlobal, ...]
    sources: Mapping[str, str]
    files: Mapping[str, StoredFile]
    callbacks: tuple[ExportSpec, ...] = ()
    parameters: tuple[StoredParameter, ...] = ()
    weight_bytes: tuple[int, ...] = ()  # for each rank of a model that uses `msc.shard`


def read_manifest(directory: Path | str) -> Manifest:
    try:
        data = read_manifest_json(str(directory))
        plain = ("format_version", "compiler_version", "name", "library", "symbol_prefix", "target", "cpu", "options")
        return Manifest(
            **{key: data[key] for key in plain},
            device=data["device"],
            exports=tuple(map(export_from_json, data["exports"])),
            globals=tuple(StoredGlobal(**entry) for entry in data["parameters"]),
            sources=data["sources"],
            files={_plain(name): StoredFile(**entry) for name, entry in data["files"].items()},
            callbacks=tuple(map(export_from_json, data.get("callbacks", ()))),
            weight_bytes=tuple(rank["weight_bytes"] for rank in data.get("ranks", ())),
            parameters=tuple(
                StoredParameter(entry["name"], entry["dtype"], tuple(entry["shape"]))
                for entry in data.get("named_parameters", ())
            ),
        )
    except ImportError as fault:
        raise ArtifactError(str(fault)) from None
    except (LookupError, TypeError, ValueError, AttributeError) as fault:
        raise ArtifactError(f"the manifest of {directory} is not one that msc wrote: {fault!r}") from None


def _plain(name: str) -> str:
    if Path(name).name != name or name in ("", ".."):
        raise ValueError(f"it lists {name!r}, which is not a file of that folder")
    return name


def check_files(directory: Path | str) -> None:
    """Reads every file whole, which loading does not, and raises ArtifactError for the first that has changed."""
    for name, stored in read_manifest(directory).files.items():
        path = Path(directory, name)
        try:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as fault:
            raise ArtifactError(f"cannot read {path}: {fault.strerror}") from None
        if digest != stored.sha256:
            raise ArtifactError(f"{path} is damaged or from another build: its hash is not the one in the manifest")
