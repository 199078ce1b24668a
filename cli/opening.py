"""Gets hold of the things that commands call, and turns a failure to into an error for the user."""

import contextlib
import difflib
import sys
import tempfile
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType

from msc.compiler.diagnostics import Diagnostic, Location, ModelError, Note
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


def open_library(directory: Path, exports: Sequence[ExportSpec]) -> Engine:
    try:
        return in_library(directory, exports)
    except (ArtifactError, ImportError, OSError) as error:
        raise UsageError(f"can't load {directory}: {error}") from None


def open_fresh_build(compilation: Compilation) -> Engine:
    with tempfile.TemporaryDirectory() as folder:  # What is loaded stays mapped after its files are gone.
        return open_library(compilation.write(Path(folder, "artifact")), compilation.exports)


def open_model(path: Path) -> ModuleType:
    try:
        with contextlib.redirect_stdout(sys.stderr):
            return import_model(path)
    except (Exception, SystemExit) as error:
        raise ModelError(describe_exception(error, path.parent)) from None


def signatures_named(name: str, exports: Sequence[ExportSpec]) -> list[ExportSpec]:
    chosen = [export for export in exports if export.name == name.replace(".", "_")]
    if not chosen:
        raise no_such_export(name, (export.name for export in exports))
    return chosen


def no_such_export(name: str, known: Iterable[str]) -> UsageError:
    names = list(dict.fromkeys(known))
    near = difflib.get_close_matches(name, names, n=1)
    hint = f"did you mean `{near[0]}`?" if near else f"the exports are: {', '.join(names) or 'none'}"
    return UsageError(f"there is no export `{name}`; {hint}")


def describe_exception(error: BaseException, folder: Path) -> Diagnostic:
    """An exception that a model raised, placed in the model's own files: those under `folder`."""
    if isinstance(error, SyntaxError) and error.filename:
        return Diagnostic(f"SyntaxError: {error.msg}", Location(error.filename, error.lineno or 1, error.offset or 1))
    places = [
        Location(frame.filename, frame.lineno or 1, (frame.colno or 0) + 1, (frame.end_colno or -1) + 1)
        for frame in reversed(traceback.extract_tb(error.__traceback__))
        if Path(frame.filename).parent == folder.resolve()
    ]
    notes = [Note("called from here", place) for place in dict.fromkeys(places[1:])]
    notes += map(Note, getattr(error, "__notes__", ()))
    return Diagnostic(f"{type(error).__name__}: {error}", places[0] if places else None, tuple(notes))
