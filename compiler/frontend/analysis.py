"""The front end's entry point: from a model file to a typed IR module."""

from __future__ import annotations

import hashlib
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from msc.compiler.diagnostics import Diagnostic, Location, ModelError
from msc.compiler.frontend import interpreter, loading, persistence
from msc.compiler.frontend.compilation import Compilation
from msc.compiler.frontend.deep_stack import with_deep_stack
from msc.compiler.frontend.entries import Entry
from msc.compiler.frontend.exports import Request, find_requests
from msc.compiler.frontend.signals import Restart, Unreachable
from msc.compiler.ir.nodes import Function, Module
from msc.compiler.ir.types import RECORD
from msc.runtime.schema import ExportSpec

_INITIALIZER = "initialize_state"
_MAX_ATTEMPTS = 400
_Emit = Callable[[interpreter.Interpreter], None]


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


@dataclass(frozen=True)
class Unit:
    """One root function, with those that it calls."""

    functions: tuple[Function, ...]
    errors: tuple[Diagnostic, ...]


def analyse(path: Path | str, export_specs: Sequence[str] = ()) -> Analysis:
    """Raises ModelError for any fault in the model."""
    path, before = Path(path).absolute(), set(sys.modules)
    with loading.imported(path) as python_module:
        requests = find_requests(python_module, export_specs)
        module, exports, warnings = with_deep_stack(lambda: translate(requests))
        files = [path, *loading.modules_beside(path, set(sys.modules) - before).values()]
    sources = {str(file.relative_to(path.parent)): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
    return Analysis(module, exports, warnings, python_module, {r.name: r.function for r in requests}, sources)


def translate(requests: Sequence[Request]) -> tuple[Module, tuple[ExportSpec, ...], tuple[Diagnostic, ...]]:
    compilation, entries = Compilation(), [Entry(request) for request in requests]
    heap = compilation.heap
    names = [f"{re.sub('[^A-Za-z0-9_]', '_', request.name)}_{at}" for at, request in enumerate(requests)]
    roots: dict[str, tuple[Location | None, _Emit]] = {
        name: (request.location, entry.emit) for name, request, entry in zip(names, requests, entries)
    }
    units: dict[str, Unit] = {}
    assumed: dict[str, object] = {}
    # What one export learns about the objects that they all share, the others must be told.
    while stale := [name for name in roots if assumed.get(name) != heap.shared_state()]:
        for name in stale:
            units[name] = settle(compilation, name, *roots[name])
            assumed[name] = heap.shared_state()
        if heap.persistent:
            roots[_INITIALIZER] = requests[0].location, persistence.initialize
    if errors := [error for unit in units.values() for error in unit.errors]:
        raise ModelError(distinct(errors))
    functions = {function.name: function for unit in units.values() for function in unit.functions}
    module = Module(
        functions, tuple(names), _INITIALIZER if heap.persistent else None, (RECORD,) * len(heap.persistent)
    )
    exports = tuple(
        ExportSpec(r.name, name, r.parameters, e.result, updated=e.updated)
        for name, r, e in zip(names, requests, entries)
    )
    return module, exports, tuple(compilation.warnings)


def distinct(errors: Sequence[Diagnostic]) -> list[Diagnostic]:
    """The first of each message at each place."""
    return list({(error.message, error.location): error for error in reversed(errors)}.values())[::-1]


def settle(compilation: Compilation, name: str, location: Location | None, emit: _Emit) -> Unit:
    """Interprets one root again and again, until an attempt changes no decision that it relied on."""
    heap = compilation.heap
    for _ in range(_MAX_ATTEMPTS):
        if name != _INITIALIZER and heap.initialized < len(heap.persistent):
            settle(compilation, _INITIALIZER, location, persistence.initialize)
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
        body = cx.builder.close(cx.builder.scope)
        functions = (Function(name, body), *cx.outlines.reachable_from(body))
        return Unit(functions, tuple(problem.diagnostic for problem in cx.problems))
    message = f"the types of the objects here are still changing after {_MAX_ATTEMPTS} rounds of analysis"
    raise ModelError(Diagnostic(message, location))
