"""What Cells do that isn't plain NumPy: look at their structure, which is fixed at build time, and call artifacts."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msc import checks
from msc.compiler.frontend import functions
from msc.compiler.frontend.context import Intrinsic
from msc.compiler.frontend.models import built_calls
from msc.compiler.frontend.values import NONE, Abstract, Known
from msc.compiler.library.python.marks import replaces
from msc.nn import graph, initializers, structure
from msc.parameters import Parameter

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_HINT = "make Cells and their parameters at the top level"


def _settled(cx: Interpreter, cell: Abstract) -> object:
    if not isinstance(cell, Known):
        cx.error("the parts of this Cell aren't known at build time", _HINT)
    for part in structure.containers_in(cell.value):
        if id(part) in cx.heap.persistent:
            cx.error(f"this Cell has parts in a `{type(part).__name__}` that compiled code changes", _HINT)
    return cell.value


def _listing(function: Callable[[Any], object]) -> Intrinsic:
    return replaces(function)(Intrinsic(lambda cx, cell: Known(function(_settled(cx, cell)))))


def _modes(cx: Interpreter, cell: Abstract) -> Abstract:
    """They are about to change. Moving them all to the state at once saves an analysis for each."""
    found = structure.modes(_settled(cx, cell))
    if constant := [Known(mode) for mode in found if id(mode) not in cx.heap.persistent]:
        cx.move_to_heap(*constant)
    return Known(found)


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


def _create(cx: Interpreter, /, *args: Abstract, **named: Abstract) -> Abstract:
    cx.error("compiled code can't make a Parameter", _HINT)


def _check_shape(cx: Interpreter, *args: Abstract) -> Abstract:
    """As an intrinsic it is given one rank at a time, where a list holds arrays of several."""
    return functions.invoke(cx, Known(checks.check_shape), args, {})


check_shape = replaces(checks.check_shape)(Intrinsic(_check_shape))
create = replaces(Parameter, initializers.initial, initializers.generator)(Intrinsic(_create))
call_with = replaces(graph.call_with)(Intrinsic(_call_with))
LISTINGS = [_listing(structure.named_cells), _listing(structure.named_parameters)]
modes = replaces(structure.modes)(Intrinsic(_modes))
adopt = replaces(structure.adopt)(Intrinsic(_adopt))
