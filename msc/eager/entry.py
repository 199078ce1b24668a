"""Analyses one call from plain Python, into a module with one entry."""

from __future__ import annotations

import dataclasses
import functools
import re
import types
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from msc.compiler.diagnostics import Location
from msc.compiler.frontend import analysis, attempts, classes, exceptions, generators, handlers, objects
from msc.compiler.frontend.arguments import ArgumentReader
from msc.compiler.frontend.compilation import Compilation
from msc.compiler.frontend.entries import Entry
from msc.compiler.frontend.exports import Request, location_of
from msc.compiler.frontend.interpreter import Interpreter
from msc.compiler.frontend.sources import is_library
from msc.compiler.frontend.values import NONE, Abstract, Text
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import TEXT
from msc.compiler.primitives import control
from msc.eager.ambient import Ambient
from msc.eager.forms import Compound, Constant, Form
from msc.eager.inputs import Plan, Reader
from msc.eager.outputs import Write, Writer
from msc.runtime import schema, wire
from msc.snapshots import reach, tables
from msc.snapshots.snapshot import Snapshot
from msc.snapshots.terms import ArrayInput, Namespace

NAME = "call"


@dataclass(frozen=True)
class Translation:
    analysis: analysis.Analysis
    inputs: tuple[int, ...]
    """The places of the entry's arguments."""
    outcome: Form
    """Decoding it makes the changes to the caller's objects, and gives the result or a `Raised`."""
    exceptions: Mapping[str, type[BaseException]]
    """The classes that the code raises, by name."""
    frozen: tuple[int, ...]
    """The places of the inputs that `msc.constexpr` functions may have read, whose values the code relies on."""
    packages: frozenset[str]
    """The installed packages whose code was compiled."""


@dataclass(frozen=True)
class Raised:
    exception: BaseException


def translate(snapshot: Snapshot) -> Translation:
    """Raises ModelError if the call can't be compiled."""
    compilation = Compilation()
    compilation.constants = ambient = Ambient(snapshot)
    plan = Plan(snapshot, compilation, ambient)
    entry = _Entry(plan, ambient)
    module, (spec,) = analysis.translate_entries(compilation, {NAME: entry}, initializes=False)
    module, places = ambient.bind(module)
    places += entry.read
    spec = dataclasses.replace(spec, parameters=tuple(_parameter(snapshot, at) for at in places))
    result = analysis.Analysis(module, (spec,), tuple(compilation.warnings), types.ModuleType(NAME), {}, {})
    packages = frozenset(filter(None, map(reach.package_of, compilation.sources.model_files)))
    return Translation(result, tuple(places), entry.outcome, _raised(compilation), _frozen(plan, compilation), packages)


def _location(snapshot: Snapshot) -> Location | None:
    """Of the first function that is the user's own, as a transform's is not."""
    places = (location_of(item) for item, *_ in snapshot.nodes if isinstance(item, types.FunctionType))
    return next((place for place in places if place and not is_library(place.file)), None)


def _parameter(snapshot: Snapshot, place: int) -> schema.Parameter:
    token: Any = snapshot.tokens[place]
    if isinstance(token, ArrayInput):
        dims = (schema.Dim(size) if isinstance(size, int) else schema.Dim(name=size) for size in token.sizes)
        token = schema.ArrayType(token.dtype, tuple(dims))
    return schema.Parameter(f"{re.sub(r'[^A-Za-z0-9]+', '_', _name(snapshot, place))}_{place}", tables.wire_type(token))


def _name(snapshot: Snapshot, place: int) -> str:
    """For the loader's errors, as of an array that is written to and overlaps another."""
    _, holder, label, _ = snapshot.nodes[place]
    if holder >= 0 and isinstance(snapshot.nodes[holder][0], types.CellType):
        return _name(snapshot, holder)
    if holder == 1 and isinstance(function := snapshot.nodes[0][0], types.FunctionType):
        label = (*function.__code__.co_varnames[: function.__code__.co_argcount][label:], label)[0]
    name = str(label[-1] if isinstance(label, tuple) else label)
    return name if name[:1].isalpha() else f"item{name}"


def _raised(compilation: Compilation) -> dict[str, type[BaseException]]:
    return {cls.__name__: cls for cls in compilation.raised if cls.__module__ != "builtins"}


def _frozen(plan: Plan, compilation: Compilation) -> tuple[int, ...]:
    pending: list[Any] = []
    for function, items in compilation.evaluated:
        if is_library(getattr(getattr(function, "__code__", None), "co_filename", "")):
            pending += (item for item in items if isinstance(item, np.ndarray | tuple | list))
        elif not reach.is_settled(getattr(function, "__module__", None)):
            pending += (function, *items)
    starts = []
    for item in pending:
        if (place := plan.snapshot.places.get(id(item))) is not None:
            starts.append(place)
        elif isinstance(item, tuple | list | dict):
            pending += item.values() if isinstance(item, dict) else item
    return tuple(sorted(plan.reachable(starts, variables=True).intersection(plan.snapshot.inputs)))


class _Entry(Entry):
    def __init__(self, plan: Plan, ambient: Ambient) -> None:
        super().__init__(Request(NAME, plan.snapshot.nodes[0][0], (), {}, _location(plan.snapshot)))
        self._plan, self._ambient = plan, ambient
        self._closures: dict[str, Form] = {}
        self._recursive: set[type] = set()
        self.read: list[int] = []
        self.outcome: Form = Constant(None)

    def for_closure(self, request: Request) -> Entry:
        return _ClosureEntry(request, self._closures)

    def emit(self, cx: Interpreter) -> None:
        snapshot, reader = self._plan.snapshot, Reader(cx, self._plan, self._ambient)
        self.read, self.outcome, self.result = reader.read, Constant(None), schema.NONE
        cx.compilation.boundary.parameters[cx.name] = ()
        reader.fill_state()
        function = reader.value(0)
        args, kwargs = ([*map(reader.value, self._plan.parts[at])] for at in (1, 2))
        cx.arguments_read = True
        writer = Writer(cx, snapshot.places, cx.dissolved_arguments, self._recursive, self._closures)
        changed, had_objects = sorted(cx.compilation.updated[cx.name]), _raises_objects(cx)

        def call() -> Abstract:
            named = dict(zip(snapshot.nodes[2][0], kwargs))
            return generators.leaving_none_waiting(cx, lambda: cx.call(function, args, named))

        try:
            outcome = _catching(cx, writer, call) if changed or had_objects else writer.write(call())
            self.outcome = writer.finish([outcome, *(self._change(cx, writer, reader, place) for place in changed)])
            self.result = self.outcome.type
        finally:
            cx.heap.changes += _raises_objects(cx) != had_objects

    def _change(self, cx: Interpreter, writer: Writer, reader: Reader, place: int) -> Form:
        snapshot, value = self._plan.snapshot, reader.mutable[place]
        if place < len(snapshot.nodes):
            return writer.write(value)
        item = next(home.item for home in cx.heap.persistent.values() if home.slot == place - len(snapshot.nodes))
        for (namespace, name), cell in cx.compilation.rebound.items():
            if cell is item and namespace in snapshot.namespaces:
                assign = functools.partial(_assign, snapshot.namespaces[namespace], name)
                return Compound(assign, [writer.write(objects.read(cx, value, "value"))])
        return Constant(None)  # the library's own, such as the table behind `functools.cache`


class _ClosureEntry(Entry):
    """For a closure that stays in the library, as one that holds a gradient's tape must."""

    def __init__(self, request: Request, outcomes: dict[str, Form]) -> None:
        super().__init__(request)
        self._outcomes = outcomes
        self._recursive: set[type] = set()

    def emit(self, cx: Interpreter) -> None:
        self._outcomes[cx.name], self.result = Constant(None), schema.NONE
        handle, *args = ArgumentReader(cx, self.request.records).read_all([p.type for p in self.request.parameters])
        cx.arguments_read = True
        writer = Writer(cx, {}, {}, self._recursive, self._outcomes)
        self._outcomes[cx.name] = writer.finish([writer.write(cx.call(objects.read(cx, handle, "value"), args))])
        self.result = self._outcomes[cx.name].type


def _assign(namespace: Namespace, name: str, parts: list[Any]) -> None:
    if not isinstance(namespace, dict):
        setattr(namespace, name, parts[0])
    elif parts[0] is classes.MISSING:
        namespace.pop(name, None)
    else:
        namespace[name] = parts[0]


def _raises_objects(cx: Interpreter) -> bool:
    return any(exceptions.has_payload(cx, cls) for cls in cx.compilation.raised)


def _catching(cx: Interpreter, writer: Writer, call: Callable[[], Abstract]) -> Form:
    """Outputs an exception as a result, so that its attributes, and the changes made before it, get out too."""

    def succeed(write: Write) -> None:
        result = call()
        write(lambda: writer.write(result))

    def fail(write: Write, record: Operand) -> None:
        slots = (control.EXCEPTION_KIND, control.EXCEPTION_MESSAGE, control.EXCEPTION_PLACE)
        texts = [Text(cx.builder.get_field(record, slot, TEXT), bytes) for slot in slots]
        own = handlers.any_object(cx, record) if _raises_objects(cx) else NONE
        write(lambda: Compound(_exception, [writer.write(part) for part in (own, *texts)]))

    return writer.choice(lambda w: attempts.protect(cx, set(), lambda: succeed(w), lambda record: fail(w, record)))


def _exception(parts: list[Any]) -> Raised:
    own, kind, message, place = parts[0], *(text.decode(errors="backslashreplace") for text in parts[1:])
    if own is None:
        return Raised(wire.exception_for(kind, message, place))
    own.add_note(f"raised at {place}")
    return Raised(own)
