"""Writes a compiled program as an artifact: a folder with its library, header, loader, weights and manifest."""

from __future__ import annotations

import fnmatch
import functools
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Final

from msc.runtime import weights as weights_file
from msc.runtime.archives import renamed, static_library
from msc.runtime.bindings.build_systems import write_build_files
from msc.runtime.bindings.example import write_example
from msc.runtime.bindings.header import write_header
from msc.runtime.bindings.interface import design_interface
from msc.runtime.bindings.names import file_stem
from msc.runtime.bindings.stub import write_stub
from msc.runtime.bindings.tables import level_symbol, write_tables
from msc.runtime.closures import with_closures
from msc.runtime.ir_arrays import EXTRA_NAME, INDEX_NAME, ir_array_files
from msc.runtime.linked import compile_links, explain
from msc.runtime.linking import EXTENSION_NAME, LinkError, Pieces, extension_module, link_library
from msc.runtime.loader._format import FORMAT_VERSION, MANIFEST_NAME, digest_of
from msc.runtime.manifest import ArtifactError, check_files, read_manifest
from msc.runtime.program import Program
from msc.runtime.publishing import replacing
from msc.runtime.schema import MAX_RANK, array_types
from msc.runtime.schema_json import export_to_json
from msc.runtime.sources import LOADER_FOLDER, fill_template, runtime_digest
from msc.runtime.weights import Weights, distinct_globals, plan_weights, raw_bytes

__all__ = ["ArtifactError", "check_destination", "copy_artifact", "is_artifact", "write_artifact"]

_LOADER_MARK: Final = b'"""A model compiled by msc.'


def is_artifact(directory: Path) -> bool:
    """True of a damaged artifact too, as long as its manifest or its loader still shows that msc wrote it."""
    try:
        read_manifest(directory)
    except ArtifactError:
        try:
            with (directory / "__init__.py").open("rb") as loader:
                return loader.read(len(_LOADER_MARK)) == _LOADER_MARK
        except OSError:
            return False
    return True


def check_destination(directory: Path) -> None:
    """Raises ArtifactError unless `directory` is absent, empty or an artifact."""
    try:
        if directory.exists() and not directory.is_dir():
            raise ArtifactError(f"{directory} is a file, and an artifact is a folder; choose another with -o")
        if directory.exists() and any(directory.iterdir()) and not is_artifact(directory):
            raise ArtifactError(f"{directory} is not an msc artifact, so it was not replaced; choose another with -o")
    except OSError as fault:
        raise ArtifactError(f"cannot write {directory}: {fault.strerror}") from fault


def write_artifact(directory: Path, program: Program) -> None:
    """Writes the whole artifact or changes nothing. The same program always gives the same bytes."""
    check_destination(directory)
    for export in with_closures(program.exports):
        if any(len(array.dims) > MAX_RANK for array in array_types(export.result)):
            raise ArtifactError(f"{export.name} returns an array with more than {MAX_RANK} axes")
    try:
        files, manifest = _contents(program)
        with replacing(directory.resolve(), _own_files) as draft:
            manifest["files"] = {name: _write(draft / name, chunks) for name, chunks in sorted(files.items())}
            manifest["manifest_sha256"] = digest_of(manifest)
            _write(draft / MANIFEST_NAME, [json.dumps(manifest, indent=1).encode(), b"\n"])
    except OSError as fault:
        raise ArtifactError(f"cannot write {directory}: {fault.strerror or fault}") from fault


def copy_artifact(source: Path, directory: Path) -> None:
    """Copies the whole artifact or changes nothing, as it does if `source` is damaged."""
    check_destination(directory)
    try:
        with replacing(directory.resolve(), _own_files) as draft:
            for name in (MANIFEST_NAME, *read_manifest(source).files):
                shutil.copy(source / name, draft / name)
            check_files(draft)
    except OSError as fault:
        raise ArtifactError(f"cannot write {directory}: {fault.strerror or fault}") from fault


def _own_files(directory: Path) -> list[str]:
    check_destination(directory)  # again, as a build takes a while
    try:
        names = list(read_manifest(directory).files)
    except ArtifactError:
        names = [*fnmatch.filter(os.listdir(directory), "*.ir"), INDEX_NAME, EXTRA_NAME]
    return [*names, "__pycache__"]


def _write(path: Path, chunks: Iterable[bytes | memoryview]) -> dict[str, Any]:
    digest = hashlib.sha256()
    mode = 0o777 if path.suffix == ".so" else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        for chunk in chunks:
            digest.update(chunk)
            file.write(chunk)
        return {"size": file.tell(), "sha256": digest.hexdigest()}


def _contents(program: Program) -> tuple[Mapping[str, Iterable[bytes | memoryview]], dict[str, Any]]:
    """Every file but the manifest, and the manifest but for those files' hashes."""
    stem, interface = file_stem(program.name), design_interface(program)
    library, header = f"lib{stem}.so", write_header(interface)
    with ThreadPoolExecutor(2) as background:
        extension = background.submit(extension_module, program.target)  # slow only while the cache is cold
        globals_, positions = distinct_globals([level.globals for level in program.levels])
        weights, objects = plan_weights(globals_), _objects(program)
        ir_arrays = background.submit(ir_array_files, program.ir_arrays, weights)
        manifest = _manifest(program, library, interface.prefix, weights, objects)
        tables = write_tables(program, interface, weights, positions, manifest["build_id"])
        pieces = Pieces(program.target, program.device, interface.prefix, objects, tables, header)
        try:
            code = link_library(pieces, library, program.keep_symbols)
        except LinkError as fault:
            raise explain(fault) if program.linked else fault from None
    archives = {f"lib{stem}.a": [static_library(pieces)]} if program.static else {}
    texts = {
        **write_build_files(interface.prefix, next(iter(archives), library), program.target),
        f"{stem}.h": header,
        "example.c": write_example(interface, stem),
        "__init__.py": fill_template("__init__.py.in"),
        "__init__.pyi": write_stub(program.exports),
        **{path.name: path.read_text(encoding="utf-8") for path in LOADER_FOLDER.glob("_[a-z]*.py")},
        **({} if program.ir is None else {f"{stem}.ir": program.ir}),
    }
    binaries = {library: [code], EXTENSION_NAME: [extension.result()], **archives}
    encoded = {name: [text.encode(errors="backslashreplace")] for name, text in texts.items()}
    return {**encoded, **binaries, **ir_arrays.result(), weights_file.FILE_NAME: weights.chunks()}, manifest


def _objects(program: Program) -> dict[str, bytes]:
    objects: dict[str, bytes] = {}
    for level, compiled in enumerate(program.levels):
        own = {f"model{level}_{at}.o": code for at, code in enumerate(compiled.objects)}
        objects |= renamed(program.target, own, functools.partial(level_symbol, level)) if level else own
    return objects | compile_links(program.target, program.links)


def _manifest(
    program: Program, library: str, prefix: str, weights: Weights, objects: Mapping[str, bytes]
) -> dict[str, Any]:
    manifest: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "compiler_version": program.compiler_version,
        "name": program.name,
        "library": library,
        "symbol_prefix": prefix,
        "target": program.target,
        "device": program.device,
        "cpu": ",".join(level.cpu for level in program.levels),
        "options": dict(sorted(program.options.items())),
        "exports": [export_to_json(export) for export in program.exports],
        "closures": [call.entry for call in with_closures(program.exports)[len(program.exports) :]],
        "callbacks": [export_to_json(callback) for callback in program.callbacks],
        "named_parameters": [
            {"name": each.parameter[0], "dtype": each.data.dtype.name, "shape": list(each.parameter[1])}
            for each in program.parameters
            if each.parameter
        ],
        "parameters": [
            {
                "name": global_.name,
                "dtype": global_.data.dtype.name,
                "size": global_.data.size,
                "bytes": global_.data.nbytes,
                "writable": global_.writable,
                "file": library if offset is None else weights_file.FILE_NAME,
            }
            for global_, offset in zip(weights.globals, weights.offsets)
        ],
        "sources": dict(sorted(program.sources.items())),
        **({"ranks": [{"weight_bytes": each} for each in program.weight_bytes]} if program.ranks > 1 else {}),
    }
    # The library carries this too, so it must cover all that goes into the library.
    features = [level.cpu_features for level in program.levels]
    settings = (program.state_slots, program.state_pointers, program.initializer, features)
    build = hashlib.sha256(repr((digest_of(manifest), runtime_digest(), settings, weights.header)).encode())
    embedded = (raw_bytes(global_) for global_, offset in zip(weights.globals, weights.offsets) if offset is None)
    build.update(b"".join(objects.values()) + b"".join(embedded))
    return manifest | {"build_id": build.hexdigest()}
