"""Gets hold of the things that commands call, and turns a failure to into an error for the user."""

import contextlib
import difflib
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from msc.driver import Compilation
from msc.engines import Engine, in_library
from msc.importing import import_model
from msc.runtime.manifest import ArtifactError, Manifest, check_files, read_manifest
from msc.runtime.schema import ExportSpec
from msc.settings import UsageError


def open_manifest(directory: Path, checking_files: bool = False) -> Manifest:
    try:
        if checking_files:
            check_files(directory)
        return read_manifest(directory)
    except ArtifactError as error:
        raise UsageError(str(error)) from None


def open_library(directory: Path, exports: Sequence[ExportSpec], callbacks: Engine | None = None) -> Engine:
    try:
        return in_library(directory, exports, callbacks)
    except (ArtifactError, ImportError, OSError) as error:
        raise UsageError(f"can't load {directory}: {error}") from None


def open_fresh_build(compilation: Compilation) -> Engine:
    with tempfile.TemporaryDirectory() as folder:  # What is loaded stays mapped after its files are gone.
        built = compilation.write(Path(folder, "artifact"))
        return open_library(built, compilation.exports, compilation.analysis.callbacks)


def open_model(path: Path) -> ModuleType:
    with contextlib.redirect_stdout(sys.stderr):
        return import_model(path)


def signatures_named(name: str, exports: Sequence[ExportSpec]) -> list[ExportSpec]:
    if chosen := [export for export in exports if export.name == name.replace(".", "_")]:
        return chosen
    names = list(dict.fromkeys(export.name for export in exports))
    near = difflib.get_close_matches(name, names, n=1)
    hint = f"did you mean `{near[0]}`?" if near else f"the exports are {', '.join(names)}"
    raise UsageError(f"there is no export `{name}`; {hint}")
