"""The body of an export's entry function: read the arguments, make the call, write the result."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msc.compiler.frontend import results
from msc.compiler.frontend.arguments import ArgumentReader
from msc.compiler.frontend.exports import Request
from msc.compiler.frontend.values import Known
from msc.runtime import schema

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


class Entry:
    """`result` is None's type until `emit` finds a path that returns."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.result: schema.Type = schema.NONE

    def emit(self, cx: Interpreter) -> None:
        request, self.result = self._request, schema.NONE
        reader = ArgumentReader(cx, request.records)
        arguments = reader.read_all([parameter.type for parameter in request.parameters])
        cx.argument_names = [parameter.name for parameter in request.parameters]
        value = cx.call(Known(request.function), arguments)
        names = {cx.builder.facts.simplify(size): name for name, size in reversed(reader.sizes.items())}
        self.result = results.type_of(cx, value, {size: name for size, name in names.items() if size.constant is None})
        results.write(cx, value, self.result)
