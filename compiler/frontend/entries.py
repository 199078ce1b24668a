"""The body of an export's entry function: read the arguments, make the call, write the result."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from msc.compiler.frontend import attempts, exceptions, generators, objects, result_types
from msc.compiler.frontend.arguments import ArgumentReader
from msc.compiler.frontend.boundary import Boundary
from msc.compiler.frontend.exports import Request
from msc.compiler.frontend.results import ResultWriter
from msc.compiler.frontend.values import Abstract, Known, Struct, Tuple, Union
from msc.compiler.ir.nodes import Operand
from msc.runtime import schema
from msc.runtime.closures import with_calls

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


class Entry:
    """`result` is None's type until `emit` finds a path that returns.

    A request without a function is for a returned closure, which its first argument holds.
    """

    def __init__(self, request: Request) -> None:
        self.request = request
        self.result: schema.Type = schema.NONE
        self.updated: tuple[int, ...] = ()

    def for_closure(self, request: Request) -> Entry:
        """The entry of a closure that this one returns."""
        return Entry(request)

    def emit(self, cx: Interpreter) -> None:
        request, self.result = self.request, schema.NONE
        reader = ArgumentReader(cx, request.records)
        labels = [f"{request.name}(): argument '{parameter.name}'" for parameter in request.parameters]
        wanted = cx.compilation.boundary.parameters[cx.name] = tuple(each.type for each in request.parameters)
        arguments = reader.read_all(wanted, labels)
        cx.arguments_read = True
        self.updated = tuple(sorted(cx.compilation.updated[cx.name]))
        cx.arrays.watch(cx, arguments, self.updated)

        def run() -> Abstract:
            is_closure = request.function is None
            callee = objects.read(cx, arguments[0], "value") if is_closure else Known(request.function)
            return generators.leaving_none_waiting(cx, lambda: cx.call(callee, arguments[is_closure:]))

        def call() -> Abstract:
            return exceptions.with_messages(cx, run)

        def hand_back(exception: Operand | None = None) -> None:
            for position in self.updated:
                _write_argument(cx, request.parameters[position], cx.arrays.final(position, arguments))
            if exception is not None:
                exceptions.reraise(cx, exception)

        value = attempts.protect(cx, set(), call, hand_back) if self.updated else call()
        hand_back()
        names = {cx.builder.facts.simplify(size): name for name, size in reversed(reader.sizes.items())}
        varying = {size: name for size, name in names.items() if size.constant is None}
        self.result = result_types.type_of(cx, value, varying)
        ResultWriter(cx).write(value, self.result)


def with_closures(entries: Mapping[str, Entry], boundary: Boundary, earlier: Mapping[str, Entry]) -> dict[str, Entry]:
    """`entries`, and one for each closure that they or those closures now return. Those of `earlier` are kept."""
    exits = {each.call.entry: each for each in boundary.exits.values()}
    found = list(entries.items())
    for _, entry in found:
        for name in (type_.call.entry for type_ in schema.walk(entry.result) if isinstance(type_, schema.ClosureType)):
            call = exits[name].call
            request = Request(call.name, None, call.parameters, boundary.records, exits[name].location)
            found.append((name, earlier.get(name) or entry.for_closure(request)))
    return dict(found)


def spec_of(name: str, entries: Mapping[str, Entry]) -> schema.ExportSpec:
    entry = entries[name]
    result = with_calls(entry.result, lambda call: spec_of(call.entry, entries))
    return schema.ExportSpec(entry.request.name, name, entry.request.parameters, result, updated=entry.updated)


def _write_argument(cx: Interpreter, parameter: schema.Parameter, value: Abstract) -> None:
    if isinstance(value, Tuple | Struct | Union):
        cx.error(
            f"this may change an object inside the argument `{parameter.name}`, which is not supported",
            "pass that object as an argument of its own, or change a copy and return that",
        )
    ResultWriter(cx).write(value, schema.final_type(parameter.type))
