"""Decides whether a call is inlined, or goes to a function of its own."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from msc.compiler.frontend import kinds, storage
from msc.compiler.frontend.kinds import Kind
from msc.compiler.frontend.packing import leaf_types
from msc.compiler.frontend.scopes import Scope
from msc.compiler.frontend.sources import is_library, is_transform_library
from msc.compiler.frontend.values import Abstract, Array, Known, Static, Tuple
from msc.compiler.frontend.versions import Version
from msc.compiler.ir.types import SIZE

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_MAX_CONSTANT_RECURSION = 64
_MAX_INLINED = 3
_MAX_EQUAL_CALLS = 160
_MAX_NESTING = 5
_SAMPLED_ROWS = 8
_NESTS, _HELD = (list, dict, tuple), ("#items", "#values")


def is_marked(function: Abstract) -> bool:
    return isinstance(function, Known) and hasattr(function.value, "__msc_outlined__")


def is_outlined(cx: Interpreter, function: Abstract, scope: Scope, arguments: Sequence[Abstract]) -> bool:
    """Most calls are inlined, which keeps constants, the relations between sizes and dissolved objects."""
    compilation, in_library = cx.compilation, is_library(scope.filename)
    if isinstance(function, Known) and hasattr(function.value, "__msc_forwarding__"):
        return False
    if scope in compilation.recursive or is_marked(function):
        return True
    earlier = [frame for frame in cx.frame.chain() if frame.scope is scope]
    if in_library:
        # The library recurs on the structure of types, which ends unless the model's types contain themselves.
        if not earlier or is_transform_library(scope.filename):
            return False
        kind = kinds.kind_of(cx, given := Tuple(tuple(arguments)))
        if kinds.has_boxes(kind) and not any(kinds.statics_in(given)):
            return True
        return any(kinds.kind_of(cx, Tuple(frame.arguments)) == kind for frame in earlier[2:])
    if earlier:
        cx.outlines.constant_recursions[scope] += 1
        is_open = earlier[0].regions < cx.regions or cx.outlines.constant_recursions[scope] > _MAX_CONSTANT_RECURSION
        if is_open and not (
            _descends(cx, earlier[0].arguments, arguments) or _unnests(cx, earlier[0].arguments, arguments)
        ):
            compilation.recursive.add(scope)
            cx.heap.restart()
        return False
    sites = cx.outlines.call_sites.setdefault(scope, set())
    sites.add((*cx.frame.path, cx.frame.node))
    if len(sites) <= _MAX_INLINED or scope in compilation.inlined:
        return False
    return _pays(cx, scope, Tuple((function, *arguments, Known(cx.surroundings))))


def _descends(cx: Interpreter, outer: Sequence[Abstract], inner: Sequence[Abstract]) -> bool:
    """Whether the call only passes from one build-time object to another, as nested layers of one class do."""
    first, second = (*outer, None)[0], (*inner, None)[0]
    if not (isinstance(first, Known) and isinstance(second, Known)) or cx.frame.depth > 32:
        return False
    return first.value is not second.value and callable(first.value) and callable(second.value)


def _unnests(cx: Interpreter, outer: Sequence[Abstract], inner: Sequence[Abstract]) -> bool:
    """Whether the call only passes on to what containers hold, as a map over a nest of them does. That has an end."""
    return _nesting(cx, Tuple(tuple(inner))) < _nesting(cx, Tuple(tuple(outer))) < math.inf


def _nesting(cx: Interpreter, value: Abstract) -> float:
    """How deep lists, dicts and tuples lie in one another. Objects and types that contain themselves have no bound."""

    def of_kind(kind: Kind, above: int) -> float:
        match kind:
            case kinds.Choice(options):
                return max(of_kind(option, above) for option in options)
            case kinds.Composite(cls, _, parts) if issubclass(cls, tuple):
                held: Iterable[Kind] = parts
            case kinds.HeapKind(cls, site) if cls in _NESTS and above < _MAX_NESTING:
                held = [each for name, each in cx.heap.layout(site).kinds.items() if name in _HELD]
            case kinds.Fixed(Static() | Known(list() | dict()) as whole) if above < _MAX_NESTING:
                rows = (row for name in _HELD for row in (storage.static_rows(cx, whole, name) or ())[:_SAMPLED_ROWS])
                held = {kinds.kind_of(cx, row) for row in rows}
            case _:
                return math.inf if isinstance(kind, kinds.HeapKind | kinds.BoxKind) else 0
        return 1 + max((of_kind(each, above + 1) for each in held), default=0)

    return of_kind(kinds.kind_of(cx, value), 0)


def _pays(cx: Interpreter, scope: Scope, call: Abstract) -> bool:
    """A tiny function, or one whose arrays could fuse with the caller's, is inlined until equal calls abound."""
    if any(kinds.statics_in(call)):
        return False
    kind = kinds.kind_of(cx, call)
    cx.outlines.equal_calls[scope, kind] += 1
    loses_nothing = len(scope.liveness.after) >= 4 and SIZE not in leaf_types(kind)
    if abounds := _abounds(cx, scope, kind):
        cx.outlines.crowded.update(frame.scope for frame in cx.frame.chain() if frame.scope)
    return loses_nothing or abounds


def _abounds(cx: Interpreter, scope: Scope, kind: Kind) -> bool:
    return cx.outlines.equal_calls[scope, kind] > (_MAX_INLINED if scope in cx.outlines.crowded else _MAX_EQUAL_CALLS)


def can_return(cx: Interpreter, version: Version, result: Abstract) -> bool:
    """An array comes back with sizes that the caller can't relate to its own."""
    if any(kinds.statics_in(result)):
        return False
    has_arrays = isinstance(result, Array) or SIZE in leaf_types(kinds.kind_of(cx, result))
    return not has_arrays or _abounds(cx, version.scope, version.arguments)
