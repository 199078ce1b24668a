"""The work of `msc run`: one call, on the engine that was asked for."""

import contextlib
import io
import math
import signal
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType

import numpy as np

from msc.cli import opening
from msc.cli.arguments import read_arguments
from msc.cli.building import compiling
from msc.cli.reporting import Reporter
from msc.comparison import Comparison, as_loaded
from msc.compiler.diagnostics import CompilerFault, Diagnostic, ModelError, Note
from msc.compiler.frontend.exports import find_requests
from msc.engines import check_arguments, on_vm
from msc.outcomes import copy_arguments, redirected_output
from msc.runtime.schema import NONE, ExportSpec
from msc.settings import Settings, UsageError


def call_once(
    source: Path,
    name: str,
    words: Sequence[str],
    engine: str,
    save: Path | None,
    settings: Settings,
    reporter: Reporter,
) -> None:
    if source.is_dir():
        if engine != "native":
            raise UsageError(f"--engine {engine} runs a model file, and {source} is a folder")
        signatures = opening.signatures_named(name, opening.open_manifest(source).exports)
        model, functions = None, opening.open_library(source, signatures)
    elif engine == "python":
        # Nothing is analysed, so this also runs a model that msc refuses.
        model = opening.open_model(source)
        requests = find_requests(model, settings.exports)
        signatures = opening.signatures_named(name, [ExportSpec(r.name, "", r.parameters, NONE) for r in requests])
        functions = {request.name: request.function for request in requests}
    else:
        with compiling(source, settings, reporter) as compilation:
            model, signatures = compilation.analysis.python_module, opening.signatures_named(name, compilation.exports)
            functions = (
                on_vm(compilation.typed, signatures, compilation.links)
                if engine == "vm"
                else opening.open_fresh_build(compilation)
            )
    arguments = checked_arguments(words, signatures, model)
    before, printed = copy_arguments(arguments), io.StringIO()
    try:
        with ending_at_ctrl_c(), redirected_output(printed) if reporter.as_json else contextlib.nullcontext():
            result = functions[signatures[0].name](*arguments)
    except CompilerFault:
        raise
    except Exception as error:
        raise ModelError(_describe(error, source)) from None
    finally:
        reporter.record(printed=printed.getvalue())
    _report(result, before, arguments, reporter)
    if save is not None:
        _save(result, save)


@contextlib.contextmanager
def ending_at_ctrl_c() -> Iterator[None]:
    """Lets Ctrl-C end the process outright, since a native loop may never return to Python's handler."""
    previous = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def checked_arguments(
    words: Sequence[str], signatures: Sequence[ExportSpec], model: ModuleType | None = None
) -> tuple[object, ...]:
    """Checking before the call tells wrong usage from a TypeError or ValueError of the model's own."""
    arguments = read_arguments(words, [signature.types for signature in signatures], model)
    try:
        check_arguments(signatures, arguments)
    except (TypeError, ValueError, OverflowError) as error:
        raise UsageError(str(error)) from None
    return arguments


def _describe(error: Exception, source: Path) -> Diagnostic:
    """Compiled code gives the place of an exception in a note, and CPython in the traceback."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(source.absolute())]
    places = [f"raised at {source.name}:{frame.lineno}" for frame in frames[-1:]]
    return Diagnostic(f"{type(error).__name__}: {error}", notes=tuple(map(Note, getattr(error, "__notes__", places))))


def _report(result: object, before: Sequence[object], after: Sequence[object], reporter: Reporter) -> None:
    changed = {
        position: new
        for position, (old, new) in enumerate(zip(before, after), start=1)
        if any(Comparison(exact=True).of_values("", new, old))
    }
    if result is not None or not changed:
        reporter.show(_text(result))
    for position, value in changed.items():
        reporter.show(f"argument {position} is now\n{_text(value)}")
    if reporter.as_json:
        reporter.record(result=_as_json(result), changed_arguments=_as_json(changed))


def _text(value: object) -> str:
    with np.printoptions(legacy="1.25"):  # A scalar within a tuple then reads 0.5, not np.float64(0.5).
        return str(value)


def _as_json(value: object) -> object:
    """JSON has no infinities, NaN, complex numbers or bytes, so those become their text."""
    if isinstance(value := as_loaded(value), np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, tuple | list | set):
        return [_as_json(item) for item in value]
    if value is None or isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)


def _save(result: object, path: Path) -> None:
    if not isinstance(result, np.ndarray | np.generic | int | float | complex):
        raise UsageError(f"--save needs an array or a number, and the result is a {type(result).__name__}")
    try:
        np.save(path, result)
    except OSError as error:
        raise UsageError(f"can't write {path}: {error.strerror}") from None
