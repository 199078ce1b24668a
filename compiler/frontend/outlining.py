"""Calls that become IR functions, one for each kind of arguments: recursion, and what is too common to inline."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NoReturn

from msc.compiler.builder import Builder, zero
from msc.compiler.diagnostics import Note
from msc.compiler.frontend import exceptions, functions, inlining, kinds, versions
from msc.compiler.frontend.branches import explore
from msc.compiler.frontend.kinds import BOTTOM, Composite, Kind
from msc.compiler.frontend.packing import leaf_types, pack_filled, unpack
from msc.compiler.frontend.scopes import Scope
from msc.compiler.frontend.signals import Restart
from msc.compiler.frontend.sources import is_library
from msc.compiler.frontend.state import RUNNING, Store
from msc.compiler.frontend.unions import narrow, split
from msc.compiler.frontend.values import Abstract, Known, Site, Tuple
from msc.compiler.frontend.versions import Version
from msc.compiler.ir.nodes import Function, Op, Operand
from msc.compiler.ir.types import RECORD
from msc.compiler.primitives import control

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

MAX_SPECIALISATIONS = 16
"""How many versions of one function may be calling each other."""


def call(cx: Interpreter, function: Abstract, scope: Scope, arguments: Sequence[Abstract]) -> Abstract:
    value = Tuple((function, *(narrow(cx, argument) for argument in arguments), Known(cx.surroundings)))
    if statics := list(kinds.statics_in(value)):
        cx.move_to_heap(*statics)
    kind = kinds.kind_of(cx, value)
    assert isinstance(kind, Composite)
    enclosing = [version for version in cx.outlines.active if version.scope is scope]
    takes_apart = is_library(scope.filename) and kinds.has_boxes(kind)  # one shape at a time, and there are few
    if inlining.is_marked(function):
        kind = replace(kind, items=tuple(kinds.loosened(cx, item) for item in kind.items))
    elif enclosing and not takes_apart and (scope, kind) not in cx.outlines.versions:
        # Only what changes from call to call is widened, so `fib(n - 1)` ends and an `axis` stays constant.
        kind = enclosing[0].widest = kinds.join(cx, enclosing[0].widest or enclosing[0].arguments, kind)
    version = versions.find(cx, scope, kind)
    if version is None:
        if len(enclosing) >= MAX_SPECIALISATIONS:
            _refuse_endless(cx, enclosing)
        version = _new_version(cx, scope, kind)
    cx.has_promoted |= version.has_promoted
    if cx.outlines.active:
        caller = cx.outlines.active[-1]
        caller.raises |= version.raises and is_library(scope.filename)
        caller.calls_stale_code |= version.valid_at != cx.heap.changes
        caller.callees[version.name] = version
    version.reentered = True
    cx.problems += version.problems
    results = _emit_call(cx, version, pack_filled(cx, value, kind))
    if version.result == BOTTOM:
        cx.throw(SystemError, f"{scope.name} returned, though it has no path that does")
    return unpack(cx, version.result, iter(results))


def _emit_call(cx: Interpreter, version: Version, operands: Sequence[Operand]) -> tuple[Operand, ...]:
    """What a function of the library raises names the line that calls it, which needn't be the first that did."""
    builder, types = cx.builder, leaf_types(version.result)
    place = exceptions.place_of(cx.frame.location)
    if not (version.raises and is_library(version.scope.filename)) or place == exceptions.place_of(version.called_at):
        return builder.call(version.name, operands, types)
    with builder.inside(body := builder.open()):
        call = builder.close(body, builder.call(version.name, operands, types))
    with builder.inside(handler := builder.open([RECORD])) as (exception,):
        builder.set_field(exception, control.EXCEPTION_PLACE, cx.text(Known(place.encode())).ref)
        builder.emit(control.RAISE, [exception])
    return builder.emit(control.TRY, [], types, [call, builder.close(handler, list(map(zero, types)))])


def _raises(op: Op) -> bool:
    """Whether it raises for a reason that the model could have caused."""
    is_check = op.primitive is control.CHECK and op.attributes["kind"] not in ("OverflowError", "SystemError")
    return is_check or op.primitive is control.RAISE


def _new_version(cx: Interpreter, scope: Scope, kind: Kind) -> Version:
    compilation, heap = cx.compilation, cx.heap
    compilation.version_count += 1
    name = f"{cx.name}__{re.sub('[^A-Za-z0-9_]', '', scope.name)}_{compilation.version_count}"
    version = cx.outlines.versions[scope, kind] = Version(name, scope, kind, cx.frame.location, heap.changes)
    version.result = cx.outlines.results.get((scope, kind), BOTTOM)
    outer, heap.consulted = heap.consulted, version.consulted
    had_promoted, cx.has_promoted = cx.has_promoted, False
    try:
        _compile(cx, version, optional=scope not in compilation.recursive and not is_library(scope.filename))
    finally:
        heap.consulted, version.has_promoted = outer, cx.has_promoted
        cx.has_promoted |= had_promoted
    versions.keep(cx, version)
    return version


def _refuse_endless(cx: Interpreter, cycle: Sequence[Version]) -> NoReturn:
    def arguments(version: Version) -> str:
        assert isinstance(version.arguments, Composite)
        return ", ".join(map(kinds.describe, version.arguments.items[1:-1]))[:100]

    cx.error(
        f"`{cycle[0].scope.name}` calls itself with new types without end: stopped after {len(cycle)} versions",
        "keep what grows in a list, or in instances of a class",
        [Note(f"called with ({arguments(version)})", version.called_at) for version in cycle[:3]],
    )


def _path_of(cx: Interpreter, version: Version) -> Site:
    """Where the sites inside begin. Each outside call has its own, so that a generic helper's lists don't mix types."""
    outer = next((other for other in cx.outlines.active if other.scope is version.scope), None)
    if not is_library(version.scope.filename):
        version.entered_from = outer.entered_from if outer else (*cx.frame.path, cx.frame.node)
    return cx.name, version.scope, outer is not None, version.entered_from


def _compile(cx: Interpreter, version: Version, optional: bool) -> None:
    saved = cx.builder, cx.store, cx.flow, cx.loop, cx.unrollable, cx.handling, cx.problems, cx.frame
    outlines, earlier = cx.outlines, len(cx.outlines.versions)
    cx.frame = replace(cx.frame, path=_path_of(cx, version), node=None)
    outlines.active.append(version)
    try:
        for _ in range(MAX_SPECIALISATIONS):
            if _attempt(cx, version, optional):
                return
            # What was compiled meanwhile assumed too narrow a result.
            outlines.versions = dict(list(outlines.versions.items())[:earlier])
    except Restart:
        outlines.versions = dict(list(outlines.versions.items())[: earlier - 1])
        raise
    finally:
        outlines.active.pop()
        cx.builder, cx.store, cx.flow, cx.loop, cx.unrollable, cx.handling, cx.problems, cx.frame = saved
    outlines.versions.popitem()
    cx.error(
        f"the type that `{version.scope.name}` returns keeps growing: {kinds.describe(version.result)[:100]}",
        "return a list, or instances of a class",
    )


def _attempt(cx: Interpreter, version: Version, optional: bool) -> bool:
    """Compiles the body, assuming `version.result` of the recursive calls. Gives whether that held."""
    builder = cx.builder = Builder(leaf_types(version.arguments))
    builder.location = cx.frame.location
    cx.store, cx.flow, cx.unrollable, cx.handling, cx.problems = Store(), RUNNING, (), (), []
    cx.loop = cx.compilation.loops_of((cx.name, version.scope, version.arguments))
    version.reentered, version.callees = False, {}

    def body() -> Abstract:
        value = unpack(cx, version.arguments, iter(builder.scope.arguments))
        assert isinstance(value, Tuple)
        arguments = value.items[1:-1]
        return split(cx, value.items[:1], lambda f: functions.inline(cx, functions.definition_of(cx, f), arguments))

    end = explore(cx, builder.scope, body)
    result = narrow(cx, end.value)
    if optional and (cx.problems or not inlining.can_return(cx, version, result)):
        cx.compilation.inlined.add(version.scope)
        cx.heap.restart()
    if statics := list(kinds.statics_in(result)):
        cx.store = end.store or cx.store
        cx.move_to_heap(*statics)
    assumed, version.result = version.result, kinds.join(cx, version.result, kinds.kind_of(cx, result))
    cx.outlines.results[version.scope, version.arguments] = version.result
    if version.reentered and version.result != assumed:
        return False
    types = leaf_types(version.result)
    yields = list(map(zero, types)) if end.store is None else pack_filled(cx, result, version.result)
    version.function = Function(version.name, builder.close(builder.scope, yields), tuple(types))
    version.problems = cx.problems
    version.raises |= any(map(_raises, version.function.body.walk()))
    return True
