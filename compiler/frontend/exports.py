"""Finds what a model exports, and the types of the arguments."""

from __future__ import annotations

import inspect
import types
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from msc.compiler.diagnostics import Diagnostic, Location, ModelError
from msc.compiler.frontend.attributes import suggestion
from msc.compiler.frontend.declared_types import Annotations, literal_text
from msc.runtime import schema
from msc.runtime.signatures import SignatureError, parse_signature, parse_types

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


@dataclass(frozen=True)
class Request:
    """One signature of one export. `records` are the classes behind the record types, by name."""

    name: str
    function: Any
    parameters: tuple[schema.Parameter, ...]
    records: dict[str, type]
    location: Location | None


def find_requests(module: types.ModuleType, specs: Sequence[str]) -> list[Request]:
    requests: list[Request] = []
    problems: list[Diagnostic] = []
    for name, text in [*_marked(module), *((None, spec) for spec in specs)]:
        try:
            request = _request(module, name, text)
        except ModelError as failure:
            problems += failure.diagnostics
            continue
        if not any((r.name, r.parameters) == (request.name, request.parameters) for r in requests):
            requests.append(request)
    if problems:
        raise ModelError(problems)
    if not requests:
        hint = """mark a function with `@msc.export("f32[n], int")`, or pass `--export 'name(f32[n], int)'`"""
        raise ModelError(Diagnostic("the file exports nothing", Location(str(module.__file__), 1, 1), help=hint))
    return requests


def request_for(function: Any, text: str) -> Request:
    """For a callable that need not be a global of any file. Raises ValueError if `text` isn't a list of types."""
    module = types.ModuleType("model")
    vars(module).update(getattr(inspect.unwrap(function), "__globals__", {}))
    resolver = Annotations(vars(module))
    parameters = _parameters(function, parse_types(text, resolve_name=resolver.named))
    return Request("inferred", function, parameters, resolver.classes, location_of(function))


def _marked(module: types.ModuleType) -> Iterator[tuple[str, str]]:
    for name, item in list(vars(module).items()):
        if callable(item):
            yield from ((name, text) for text in reversed(getattr(item, "__dict__", {}).get("__msc_exports__", ())))


def location_of(function: Any) -> Location | None:
    code = getattr(inspect.unwrap(function), "__code__", None) or getattr(type(function).__call__, "__code__", None)
    return None if code is None else Location(code.co_filename, code.co_firstlineno, 1)


def _request(module: types.ModuleType, marked: str | None, text: str) -> Request:
    place = location_of(vars(module)[marked]) if marked else None
    resolver = Annotations(vars(module))
    try:
        if marked is None:
            signature = parse_signature(text, resolve_name=resolver.named)
        else:
            signature = schema.Signature(marked, tuple(parse_types(text, resolve_name=resolver.named)))
    except (SignatureError, TypeError) as fault:
        reason = getattr(fault, "reason", fault)
        raise ModelError(Diagnostic(f"in the signature `{text}`: {reason}", place)) from None
    function: Any = module
    for part in signature.path.split("."):
        if not hasattr(function, part):
            hint = suggestion(part, dir(function)) or ""
            raise ModelError(Diagnostic(f"can't export `{signature.path}`: there is no `{part}`", help=hint))
        function = getattr(function, part)
    if not callable(function):
        raise ModelError(Diagnostic(f"can't export `{signature.path}`: it is not callable"))
    parameters = _parameters(function, signature.types)
    return Request(signature.name, function, parameters, resolver.classes, location_of(function))


def _parameters(function: Any, given: Sequence[schema.Type]) -> tuple[schema.Parameter, ...]:
    try:
        declared = [p for p in inspect.signature(function).parameters.values() if p.kind in _POSITIONAL]
    except ValueError:
        declared = []
    made = [schema.Parameter(p.name, type_, literal_text(p.default)) for p, type_ in zip(declared, given)]
    return (*made, *(schema.Parameter(f"arg{at}", given[at]) for at in range(len(made), len(given))))
