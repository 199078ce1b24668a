"""The body of an export's entry function: read the arguments, make the call, write the result."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msc.compiler.frontend import attempts, exceptions, generators, results
from msc.compiler.frontend.arguments import ArgumentReader
from msc.compiler.frontend.exports import Request
from msc.compiler.frontend.values import Abstract, Known, Struct, Tuple, Union
from msc.compiler.ir.nodes import Operand
from msc.runtime import schema

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


class Entry:
    """`result` is None's type until `emit` finds a path that returns."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.result: schema.Type = schema.NONE
        self.updated: tuple[int, ...] = ()

    def emit(self, cx: Interpreter) -> None:
        request, self.result = self._request, schema.NONE
        reader = ArgumentReader(cx, request.records)
        arguments = reader.read_all([parameter.type for parameter in request.parameters])
        cx.arguments_read = True
        self.updated = tuple(sorted(cx.compilation.updated[cx.name]))

        def call() -> Abstract:
            return generators.leaving_none_waiting(cx, lambda: cx.call(Known(request.function), arguments))

        def hand_back(exception: Operand | None = None) -> None:
            for position in self.updated:
                _write_argument(cx, request.parameters[position], arguments[position])
            if exception is not None:
                exceptions.reraise(cx, exception)

        value = attempts.protect(cx, set(), call, hand_back) if self.updated else call()
        hand_back()
        names = {cx.builder.facts.simplify(size): name for name, size in reversed(reader.sizes.items())}
        self.result = results.type_of(cx, value, {size: name for size, name in names.items() if size.constant is None})
        results.write(cx, value, self.result)


def _write_argument(cx: Interpreter, parameter: schema.Parameter, value: Abstract) -> None:
    if isinstance(value, Tuple | Struct | Union):
        cx.error(
            f"this may change an object inside the argument `{parameter.name}`, which is not supported",
            "pass that object as an argument of its own, or change a copy and return that",
        )
    results.write(cx, value, parameter.type)
