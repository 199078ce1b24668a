"""Finds what a model exports, and the types of the arguments."""

from __future__ import annotations

import ast
import dataclasses
import inspect
import types
import typing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from msc.compiler.diagnostics import Diagnostic, Location, ModelError
from msc.compiler.frontend.attributes import suggestion
from msc.compiler.ir.types import DType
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
    resolver = _Records(module)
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
    resolver = _Records(module)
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
    made = [schema.Parameter(p.name, type_, _literal(p.default)) for p, type_ in zip(declared, given)]
    return (*made, *(schema.Parameter(f"arg{at}", given[at]) for at in range(len(made), len(given))))


def _literal(default: Any) -> str | None:
    try:
        ast.literal_eval(text := repr(default))
    except (ValueError, SyntaxError):
        return None
    return text


class _Records:
    """Reads the types of dataclasses and named tuples from their annotations."""

    def __init__(self, module: types.ModuleType) -> None:
        self._module = module
        self._open: list[type] = []
        self.classes: dict[str, type] = {}

    def named(self, name: str) -> schema.Type | None:
        cls = vars(self._module).get(name)
        return self._record(cls) if isinstance(cls, type) else None

    def _record(self, cls: type) -> schema.Type | None:
        if not (dataclasses.is_dataclass(cls) or hasattr(cls, "_fields")):
            return None
        if cls in self._open:
            raise TypeError(f"`{cls.__name__}` contains itself, which an argument can't")
        names = getattr(cls, "_fields", None) or tuple(field.name for field in dataclasses.fields(cls))
        annotations = {name: a for base in reversed(cls.__mro__) for name, a in inspect.get_annotations(base).items()}
        self.classes[cls.__name__] = cls
        self._open.append(cls)
        items = tuple(self._annotation(annotations.get(name), f"{cls.__name__}.{name}") for name in names)
        self._open.pop()
        return schema.RecordType(cls.__name__, tuple(names), items)

    def _annotation(self, annotation: Any, field: str) -> schema.Type:
        annotation = getattr(annotation, "__forward_arg__", annotation)
        origin, args = typing.get_origin(annotation), typing.get_args(annotation)
        if isinstance(annotation, str):
            try:
                return parse_types(annotation, resolve_name=self.named)[0]
            except SignatureError:
                try:
                    return self._annotation(eval(annotation, vars(self._module)), field)
                except (NameError, AttributeError, SyntaxError):
                    pass
        if annotation in (bool, int, float, complex, str, bytes):
            return schema.PythonType(annotation.__name__)
        if annotation is type(None):
            return schema.NONE
        if isinstance(annotation, type) and issubclass(annotation, np.number | np.bool_):
            return schema.ScalarType(str(DType.of(annotation)))
        if origin in _GENERICS and args and ... not in args:
            return _GENERICS[origin](*(self._annotation(arg, field) for arg in args))
        if isinstance(annotation, type) and (record := self._record(annotation)) is not None:
            return record
        raise TypeError(f'`{field}` needs an annotation that msc can read, such as `float` or "f32[n]"')


_GENERICS: dict[Any, typing.Callable[..., schema.Type]] = {
    list: schema.ListType,
    set: schema.SetType,
    dict: schema.DictType,
    tuple: lambda *items: schema.TupleType(items),
    **dict.fromkeys((typing.Union, types.UnionType), lambda *options: schema.UnionType(options)),
}
