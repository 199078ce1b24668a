"""The front end's entry point: from a model file to a typed IR module."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from msc.compiler.diagnostics import Diagnostic, Location, ModelError
from msc.compiler.frontend import interpreter, kept_arguments, persistence
from msc.compiler.frontend.compilation import Compilation
from msc.compiler.frontend.deep_stack import with_deep_stack
from msc.compiler.frontend.entries import Entry, spec_of, with_closures
from msc.compiler.frontend.exports import Request, find_requests
from msc.compiler.frontend.loading import ModelFile
from msc.compiler.frontend.signals import Restart, Unreachable
from msc.compiler.ir.nodes import Function, Module
from msc.compiler.ir.types import RECORD
from msc.compiler.primitives.host_calls import own_functions
from msc.runtime.schema import ExportSpec

_INITIALIZER = "initialize_state"
_MAX_ATTEMPTS = 400
_Emit = Callable[[interpreter.Interpreter], None]


@dataclass(frozen=True)
class Model:
    file: ModelFile
    requests: tuple[Request, ...]


@dataclass(frozen=True)
class Analysis:
    module: Module
    exports: tuple[ExportSpec, ...]
    warnings: tuple[Diagnostic, ...]
    python_module: ModuleType
    functions: Mapping[str, Callable[..., Any]]
    """The Python callable of each export, by its name."""
    sources: Mapping[str, str]
    """The SHA-256 of the model file and of the modules beside it that it imports, by relative path."""

    @property
    def callbacks(self) -> Mapping[str, Callable[..., Any]]:
        """The model's own function for each `msc.callback` that it calls, by name."""
        return own_functions(self.module)


@dataclass(frozen=True)
class _Unit:
    """One root function, with those that it calls."""

    functions: tuple[Function, ...]
    errors: tuple[Diagnostic, ...]


def load_model(path: Path | str, export_specs: Sequence[str] = ()) -> Model:
    """Runs the file's top level, and finds its exports."""
    file = ModelFile(Path(path))
    with file.importable():
        return Model(file, tuple(find_requests(file.module, export_specs)))


def analyse(model: Model | Path | str, export_specs: Sequence[str] = ()) -> Analysis:
    """Raises ModelError for any fault in the model."""
    loaded = model if isinstance(model, Model) else load_model(model, export_specs)
    file, requests = loaded.file, loaded.requests
    with file.importable():
        module, exports, warnings = with_deep_stack(lambda: translate(requests, vars(file.module)))
    return Analysis(module, exports, warnings, file.module, {r.name: r.function for r in requests}, file.digests())


def translate(
    requests: Sequence[Request], model_globals: object = None
) -> tuple[Module, tuple[ExportSpec, ...], tuple[Diagnostic, ...]]:
    compilation = Compilation(model_globals)
    exported = {f"{re.sub('[^A-Za-z0-9_]', '_', each.name)}_{at}": Entry(each) for at, each in enumerate(requests)}
    return *translate_entries(compilation, exported), (
        *compilation.warnings,
        *dict.fromkeys(kept_arguments.warnings(compilation)),
    )


def translate_entries(
    compilation: Compilation, exported: dict[str, Entry], initializes: bool = True
) -> tuple[Module, tuple[ExportSpec, ...]]:
    """The module gets an initializer for its state, unless `initializes` is off because the entries fill that."""
    compilation.parts.keeps_state = initializes
    heap, entries = compilation.heap, exported
    roots: dict[str, tuple[Location | None, _Emit]]
    units: dict[str, _Unit] = {}
    assumed: dict[str, object] = {}
    # What one export learns about the objects that they all share, the others must be told.
    while True:
        entries = with_closures(exported, compilation.boundary, entries)
        roots = {name: (entry.request.location, entry.emit) for name, entry in entries.items()}
        if heap.persistent and initializes:
            roots[_INITIALIZER] = next(iter(exported.values())).request.location, persistence.initialize
        units = {name: unit for name, unit in units.items() if name in roots}
        if not (stale := [name for name in roots if name not in units or assumed[name] != heap.shared_state()]):
            break
        for name in stale:
            units[name] = _settle(compilation, name, *roots[name])
            assumed[name] = heap.shared_state()
    if errors := [error for unit in units.values() for error in unit.errors]:
        raise ModelError(_distinct(errors))
    functions = {function.name: function for unit in units.values() for function in unit.functions}
    module = Module(
        functions, tuple(entries), _INITIALIZER if _INITIALIZER in roots else None, (RECORD,) * len(heap.persistent)
    )
    return module, tuple(spec_of(name, entries) for name in exported)


def _distinct(errors: Sequence[Diagnostic]) -> list[Diagnostic]:
    """The first of each message at each place."""
    return list({(error.message, error.location): error for error in reversed(errors)}.values())[::-1]


def _settle(compilation: Compilation, name: str, location: Location | None, emit: _Emit) -> _Unit:
    """Interprets one root again and again, until an attempt changes no decision that it relied on."""
    heap = compilation.heap
    for _ in range(_MAX_ATTEMPTS):
        if name != _INITIALIZER and heap.initialized < len(heap.persistent):
            _settle(compilation, _INITIALIZER, location, persistence.initialize)
            heap.initialized = len(heap.persistent)
        changes, cx = heap.changes, interpreter.Interpreter(compilation, name, location)
        try:
            emit(cx)
        except Restart:
            continue
        except Unreachable:
            pass
        if heap.changes != changes:
            continue
        if cx.has_promoted and any(problem.raises for problem in cx.problems) and not cx.exact_types:
            compilation.keep_types_apart(name)  # an int that became a float may be what was rejected
            continue
        if cx.problems and name not in compilation.failed:
            compilation.failed.add(name)
            continue
        body = cx.builder.close(cx.builder.scope)
        functions = (Function(name, body), *cx.outlines.reachable_from(body, compilation.parts.functions))
        return _Unit(functions, tuple(problem.diagnostic for problem in cx.problems))
    message = f"the types of the objects here are still changing after {_MAX_ATTEMPTS} rounds of analysis"
    raise ModelError(Diagnostic(message, location))
