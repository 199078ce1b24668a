"""What Cells do that isn't plain NumPy: look at their structure, which is fixed at build time, and call artifacts."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msc.compiler.frontend.context import Intrinsic
from msc.compiler.frontend.models import built_calls
from msc.compiler.frontend.values import NONE, Abstract, Known
from msc.compiler.library.python.marks import replaces
from msc.nn import graph, structure

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_HINT = "make Cells and their parameters at the top level"


def _listing(function: Callable[[Any], object]) -> Intrinsic:
    def run(cx: Interpreter, cell: Abstract) -> Abstract:
        if not isinstance(cell, Known):
            cx.error("the parts of this Cell aren't known at build time", _HINT)
        for part in structure.containers_in(cell.value):
            if id(part) in cx.heap.persistent:
                cx.error(f"this Cell has parts in a `{type(part).__name__}` that compiled code changes", _HINT)
        return Known(function(cell.value))

    return replaces(function)(Intrinsic(run))


def _adopt(cx: Interpreter, cell: Abstract, name: Abstract, part: Abstract) -> Abstract:
    if isinstance(cell, Known):
        cx.error("compiled code can't give a Cell other parts", f"{_HINT}, and change a parameter with `set_data`")
    return NONE


def _call_with(
    cx: Interpreter, function: Abstract, weights: Abstract, /, *args: Abstract, **named: Abstract
) -> Abstract:
    if not (isinstance(function, Known) and isinstance(weights, Known)):
        cx.error("the function of a GraphCell must be known at build time", _HINT)
    return built_calls.call(cx, function.value, weights.value, args, named)


call_with = replaces(graph.call_with)(Intrinsic(_call_with))
LISTINGS = [_listing(structure.named_cells), _listing(structure.named_parameters)]
adopt = replaces(structure.adopt)(Intrinsic(_adopt))
