"""Functions with source: makes closures, and interprets a call in a new frame."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import FunctionType, SimpleNamespace
from typing import TYPE_CHECKING, Any

from msc.compiler.frontend import (
    attempts,
    attributes,
    branches,
    exceptions,
    generators,
    inlining,
    local_classes,
    objects,
    outlining,
    statements,
)
from msc.compiler.frontend.binding import Parameters
from msc.compiler.frontend.scopes import Scope
from msc.compiler.frontend.sources import is_library
from msc.compiler.frontend.state import RETURNED, Frame
from msc.compiler.frontend.values import NONE, UNBOUND, Abstract, Known, Struct

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

MAX_DEPTH = 200
# A closure is a Struct. Its fields after the first two are marked by what they hold.
_CELL, _COPY, _DEFAULT = "&", "=", "?"


@dataclass(frozen=True)
class Definition:
    """A function, whether it existed at build time or is a closure made since."""

    scope: Scope
    globals: dict[str, Any]
    cells: Mapping[str, Abstract]
    copies: Mapping[str, Abstract]
    parameters: Parameters


def make_closure(cx: Interpreter, node: ast.AST, defaults: Mapping[str, Abstract]) -> Struct:
    frame = cx.frame
    assert frame.scope is not None
    scope = frame.scope.children[node]
    fields: dict[str, Abstract] = {f"<{id(scope)}>": Known(scope), "__globals__": Known(frame.globals)}
    variables = cx.store.entries[frame.key]
    for name in sorted(scope.free):
        if name in frame.cells:
            fields[_CELL + name] = frame.cells[name]
        elif name in variables:
            fields[_COPY + name] = variables[name]
    fields.update((_DEFAULT + name, value) for name, value in defaults.items())
    if node in cx.heap.with_attributes:
        fields["__dict__"] = objects.create(cx, SimpleNamespace, node)
    return Struct(FunctionType, tuple(fields), tuple(fields.values()))


def scope_of(closure: Struct) -> Scope:
    first = closure.items[0]
    assert isinstance(first, Known) and isinstance(first.value, Scope)
    return first.value


def closure_attribute(cx: Interpreter, closure: Struct, name: str, absent: Callable[[], Abstract]) -> Abstract:
    """Its own attributes come first, then those that `functools.wraps` copies."""

    def inherited() -> Abstract:
        if "__wrapped__" in closure.names:
            wrapped = closure["__wrapped__"]
            return wrapped if name == "__wrapped__" else attributes.get(cx, wrapped, name, absent)
        if name == "__name__":
            return Known(scope_of(closure).name)
        return attributes.unsupported(cx, FunctionType, name) if hasattr(scope_of, name) else absent()

    if name == "__call__":
        return closure
    own = objects.read(cx, closure["__dict__"], name) if "__dict__" in closure.names else UNBOUND
    return attributes.unless_unbound(cx, own, inherited)


def namespace_of(cx: Interpreter, closure: Struct) -> Abstract:
    """The object that holds the closure's attributes, and gives it an identity."""
    if "__dict__" not in closure.names:
        cx.heap.decide(cx.heap.with_attributes, scope_of(closure).node)
    return closure["__dict__"]


def closure_over(definition: Definition, cells: Mapping[str, Abstract], defaults: Mapping[str, Abstract]) -> Struct:
    """The same function with other cells and defaults."""
    fields = {f"<{id(definition.scope)}>": Known(definition.scope), "__globals__": Known(definition.globals)}
    marked = {_CELL + name: cells[name] for name in sorted(cells)} | {_DEFAULT + k: v for k, v in defaults.items()}
    return Struct(FunctionType, (*fields, *marked), (*fields.values(), *marked.values()))


def definition_of(cx: Interpreter, function: Abstract) -> Definition:
    if isinstance(function, Known):
        real: FunctionType = function.value
        scope = cx.compilation.sources.scope_of(real.__code__)
        if scope is None:
            cx.error(f"can't read the source of `{real.__qualname__}`", "define it with a plain `def`, in a file")
        cells = dict(zip(real.__code__.co_freevars, map(Known, real.__closure__ or ())))
        return Definition(scope, real.__globals__, cells, {}, Parameters.of_function(real))
    assert isinstance(function, Struct)
    own, namespace = scope_of(function), function["__globals__"]
    assert isinstance(namespace, Known)

    def marked(mark: str) -> dict[str, Abstract]:
        return {name[1:]: item for name, item in zip(function.names, function.items) if name[0] == mark}

    parameters = Parameters.of_syntax(own.name, own.arguments, marked(_DEFAULT))
    return Definition(own, namespace.value, marked(_CELL), marked(_COPY), parameters)


def invoke(cx: Interpreter, function: Abstract, args: Sequence[Abstract], kwargs: Mapping[str, Abstract]) -> Abstract:
    definition = definition_of(cx, function)
    arguments = tuple(definition.parameters.bind(cx, args, kwargs).values())
    if definition.scope.is_generator:
        return generators.create(cx, function, definition.scope, arguments)
    if inlining.is_outlined(cx, function, definition.scope, arguments):
        call = partial(outlining.call, cx, function, definition.scope, arguments)
        may_stop = not is_library(definition.scope.filename) and exceptions.may_stop_generator(cx)
        return attempts.protect(cx, set(), call, partial(exceptions.reraise, cx)) if may_stop else call()
    return inline(cx, definition, arguments)


def inline(
    cx: Interpreter,
    definition: Definition,
    arguments: Sequence[Abstract],
    consumer: Callable[[Abstract], None] | None = None,
) -> Abstract:
    caller, scope = cx.frame, definition.scope
    if caller.depth >= MAX_DEPTH:
        cx.error(f"calls are nested more than {MAX_DEPTH} deep")
    path = (*caller.path, caller.node)
    frame = Frame(-cx.new_key(path), scope, definition.globals, caller, path, is_library(scope.filename))
    frame.depth, frame.regions, frame.location = caller.depth + 1, cx.regions, caller.location
    frame.arguments, frame.consumer = tuple(arguments), consumer
    frame.cells = {name: local_classes.cell_for(cx, cell, arguments) for name, cell in definition.cells.items()}
    variables = dict.fromkeys(scope.locals & scope.liveness.at_entry, UNBOUND)
    variables.update(definition.copies)
    variables.update(zip(scope.parameters, arguments))
    cx.frame = frame
    try:
        for name in sorted(scope.cells):
            frame.cells[name] = objects.new_cell(cx, name, variables.pop(name, UNBOUND))
        cx.store.entries[frame.key] = variables
        for argument in () if scope.is_comprehension else arguments:
            generators.note_held(cx, argument)
        statements.run_block(cx, scope.body)
        branches.unless_leaving(cx, lambda: statements.return_value(cx, NONE))
        branches.arrive(cx, frame.exit)
        return cx.store.entries.pop(frame.key).get(RETURNED, NONE)
    finally:
        cx.frame, cx.builder.location = caller, caller.location
