"""Calls that become IR functions, one for each kind of arguments: recursion, and what is too common to inline."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NoReturn

from msc.compiler.builder import Builder, zero
from msc.compiler.diagnostics import Location, Note
from msc.compiler.frontend import exceptions, functions, kinds
from msc.compiler.frontend.branches import explore
from msc.compiler.frontend.kinds import BOTTOM, Composite, Kind
from msc.compiler.frontend.packing import leaf_types, pack_filled, unpack
from msc.compiler.frontend.scopes import Scope
from msc.compiler.frontend.signals import Problem, Restart
from msc.compiler.frontend.sources import is_library
from msc.compiler.frontend.state import RUNNING, Store
from msc.compiler.frontend.unions import narrow, split
from msc.compiler.frontend.values import Abstract, Array, Known, Site, Tuple
from msc.compiler.ir.nodes import Block, Function, Op, Operand
from msc.compiler.ir.types import RECORD, SIZE
from msc.compiler.primitives import control

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

MAX_SPECIALISATIONS = 16
"""How many versions of one function may be calling each other."""
_MAX_CONSTANT_RECURSION = 64
_MAX_INLINED = 3
_MAX_EQUAL_CALLS = 160


@dataclass
class Version:
    """A function, compiled for one kind of arguments."""

    name: str
    scope: Scope
    arguments: Kind
    called_at: Location | None
    result: Kind = BOTTOM
    reentered: bool = False
    function: Function | None = None
    problems: list[Problem] = field(default_factory=list)
    consulted: set[Site] = field(default_factory=set)
    callees: dict[str, Version] | None = field(default_factory=dict)
    """All that it calls, directly or not. None if that isn't known, as one of them was still being compiled."""
    has_promoted: bool = False
    raises: bool = False


@dataclass(frozen=True)
class Finished:
    version: Version
    sites: tuple[Site, ...]
    assumed: object


class Outlines:
    """The IR functions of one attempt."""

    def __init__(self) -> None:
        self.versions: dict[tuple[Scope, Kind], Version] = {}
        self.taken_over: dict[str, Version] = {}
        """What the versions from earlier attempts call."""
        self.active: list[Version] = []
        self.call_sites: dict[Scope, set[Site]] = {}
        self.equal_calls: Counter[tuple[Scope, Kind]] = Counter()
        self.constant_recursions: Counter[Scope] = Counter()

    def by_name(self) -> dict[str, Version]:
        return {**self.taken_over, **{version.name: version for version in self.versions.values()}}

    def reachable_from(self, body: Block, others: Mapping[str, Function]) -> list[Function]:
        made = {**others, **{name: version.function for name, version in self.by_name().items() if version.function}}
        callees = {name: _callees(function.body) for name, function in made.items()}

        def closure(start: list[str]) -> list[str]:
            names = list(start)
            for name in names:
                names += [callee for callee in callees[name] if callee not in names]
            return names

        return [replace(made[name], recursive=name in closure(callees[name])) for name in closure(_callees(body))]


def _callees(body: Block) -> list[str]:
    return list(dict.fromkeys(op.attributes["function"] for op in body.walk() if op.primitive is control.CALL))


def _is_marked(function: Abstract) -> bool:
    return isinstance(function, Known) and hasattr(function.value, "__msc_outlined__")


def is_outlined(cx: Interpreter, function: Abstract, scope: Scope, arguments: Sequence[Abstract]) -> bool:
    """Most calls are inlined, which keeps constants, the relations between sizes and dissolved objects."""
    compilation, in_library = cx.compilation, is_library(scope.filename)
    if scope in compilation.recursive or _is_marked(function):
        return True
    earlier = [frame for frame in cx.frame.chain() if frame.scope is scope]
    if in_library:
        # The library recurs on the structure of types, which ends unless the model's types contain themselves.
        kind = kinds.kind_of(cx, Tuple(tuple(arguments))) if len(earlier) > 2 else None
        return kind is not None and any(kinds.kind_of(cx, Tuple(frame.arguments)) == kind for frame in earlier[2:])
    if earlier:
        cx.outlines.constant_recursions[scope] += 1
        is_open = earlier[0].regions < cx.regions or cx.outlines.constant_recursions[scope] > _MAX_CONSTANT_RECURSION
        if is_open and not _descends(cx, earlier[0].arguments, arguments):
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


def _pays(cx: Interpreter, scope: Scope, call: Abstract) -> bool:
    """A tiny function, or one whose arrays could fuse with the caller's, is inlined until equal calls abound."""
    if any(kinds.statics_in(call)):
        return False
    kind = kinds.kind_of(cx, call)
    cx.outlines.equal_calls[scope, kind] += 1
    loses_nothing = len(scope.liveness.after) >= 4 and SIZE not in leaf_types(kind)
    return loses_nothing or cx.outlines.equal_calls[scope, kind] > _MAX_EQUAL_CALLS


def _can_return(cx: Interpreter, version: Version, result: Abstract) -> bool:
    """An array comes back with sizes that the caller can't relate to its own."""
    if any(kinds.statics_in(result)):
        return False
    has_arrays = isinstance(result, Array) or SIZE in leaf_types(kinds.kind_of(cx, result))
    return not has_arrays or cx.outlines.equal_calls[version.scope, version.arguments] > _MAX_EQUAL_CALLS


def call(cx: Interpreter, function: Abstract, scope: Scope, arguments: Sequence[Abstract]) -> Abstract:
    value = Tuple((function, *(narrow(cx, argument) for argument in arguments), Known(cx.surroundings)))
    if statics := list(kinds.statics_in(value)):
        cx.move_to_heap(*statics)
    kind = kinds.kind_of(cx, value)
    assert isinstance(kind, Composite)
    enclosing = [version for version in cx.outlines.active if version.scope is scope]
    if _is_marked(function):
        kind = replace(kind, items=tuple(kinds.loosened(cx, item) for item in kind.items))
    elif enclosing and (scope, kind) not in cx.outlines.versions:
        # Only what changes from call to call is widened, so `fib(n - 1)` ends and an `axis` stays constant.
        kind = kinds.join(cx, enclosing[-1].arguments, kind)
    version = _alike(cx, scope, kind) or cx.outlines.versions.get((scope, kind)) or _take_over(cx, scope, kind)
    if version is None:
        if len(enclosing) >= MAX_SPECIALISATIONS:
            _refuse_endless(cx, enclosing)
        version = _new_version(cx, scope, kind)
    cx.heap.consulted |= version.consulted
    cx.has_promoted |= version.has_promoted
    if cx.outlines.active:
        caller = cx.outlines.active[-1]
        caller.raises |= version.raises and is_library(scope.filename)
        if caller.callees is None or version.callees is None or version.function is None:
            caller.callees = None
        else:
            caller.callees.update({**version.callees, version.name: version})
    version.reentered = True
    cx.problems += version.problems
    results = _emit_call(cx, version, pack_filled(cx, value, kind))
    if version.result == BOTTOM:
        cx.throw(SystemError, f"{scope.name} returned, though it has no path that does")
    return unpack(cx, version.result, iter(results))


def _still_valid(cx: Interpreter, scope: Scope, kind: Kind) -> Finished | None:
    finished = cx.compilation.finished.get((cx.name, scope, kind))
    return finished if finished is not None and cx.heap.state_of(finished.sites) == finished.assumed else None


def _is_current(cx: Interpreter, version: Version) -> bool:
    """An attempt that is lost goes on calling versions that were compiled for layouts which have since changed."""
    finished = _still_valid(cx, version.scope, version.arguments)
    return finished is not None and finished.version is version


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


def _form(cx: Interpreter, scope: Scope, kind: Kind) -> tuple[Hashable, set[Site]]:
    form, sites = cx.heap.form_of(kind)
    return (scope, form, cx.arguments_read), sites


def _alike(cx: Interpreter, scope: Scope, kind: Kind) -> Version | None:
    """A version of a library function for other objects that are laid out as these are, from any entry."""
    version = cx.compilation.shared.get(_form(cx, scope, kind)[0]) if is_library(scope.filename) else None
    if version is None or (version.has_promoted and cx.exact_types):
        return None
    cx.outlines.taken_over.update({**(version.callees or {}), version.name: version})
    return version


def _offer(cx: Interpreter, version: Version) -> None:
    """Shares the version if it knows only its arguments' objects, and those that it makes for its own use."""
    form, sites = _form(cx, version.scope, version.arguments)
    others = {cx.heap.root(site) for site in tuple(version.consulted)} - sites
    if not any(kinds.sites_in(version.result)) and all(_is_private(site) for site in others):
        cx.compilation.shared[form] = replace(version, consulted=set())


def _is_private(site: Site) -> bool:
    return len(site) > 1 and isinstance(site[1], Scope) and is_library(site[1].filename)


def _take_over(cx: Interpreter, scope: Scope, kind: Kind) -> Version | None:
    if (finished := _still_valid(cx, scope, kind)) is None:
        return None
    cx.outlines.versions[scope, kind] = finished.version
    cx.outlines.taken_over.update(finished.version.callees or {})
    return finished.version


def _new_version(cx: Interpreter, scope: Scope, kind: Kind) -> Version:
    compilation, heap = cx.compilation, cx.heap
    compilation.version_count += 1
    name = f"{cx.name}__{re.sub('[^A-Za-z0-9_]', '', scope.name)}_{compilation.version_count}"
    version = cx.outlines.versions[scope, kind] = Version(name, scope, kind, cx.frame.location)
    changes, outer, heap.consulted = heap.changes, heap.consulted, version.consulted
    had_promoted, cx.has_promoted = cx.has_promoted, False
    try:
        _compile(cx, version, optional=scope not in compilation.recursive and not is_library(scope.filename))
    finally:
        heap.consulted, version.has_promoted = outer, cx.has_promoted
        cx.has_promoted |= had_promoted
    is_settled = heap.changes == changes and not version.problems
    if is_settled and version.callees is not None and all(_is_current(cx, one) for one in version.callees.values()):
        sites = tuple(version.consulted)
        compilation.finished[cx.name, scope, kind] = Finished(version, sites, heap.state_of(sites))
        if is_library(scope.filename):
            _offer(cx, version)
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


def _compile(cx: Interpreter, version: Version, optional: bool) -> None:
    saved = cx.builder, cx.store, cx.flow, cx.loop, cx.unrollable, cx.handling, cx.problems, cx.frame
    outlines, earlier = cx.outlines, len(cx.outlines.versions)
    is_nested = any(outer.scope is version.scope for outer in outlines.active)
    cx.frame = replace(cx.frame, path=(cx.name, version.scope, is_nested), node=None)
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
    version.reentered = False

    def body() -> Abstract:
        value = unpack(cx, version.arguments, iter(builder.scope.arguments))
        assert isinstance(value, Tuple)
        arguments = value.items[1:-1]
        return split(cx, value.items[:1], lambda f: functions.inline(cx, functions.definition_of(cx, f), arguments))

    end = explore(cx, builder.scope, body)
    result = narrow(cx, end.value)
    if optional and (cx.problems or not _can_return(cx, version, result)):
        cx.compilation.inlined.add(version.scope)
        cx.heap.restart()
    if statics := list(kinds.statics_in(result)):
        cx.store = end.store or cx.store
        cx.move_to_heap(*statics)
    assumed, version.result = version.result, kinds.join(cx, version.result, kinds.kind_of(cx, result))
    if version.reentered and version.result != assumed:
        return False
    types = leaf_types(version.result)
    yields = list(map(zero, types)) if end.store is None else pack_filled(cx, result, version.result)
    version.function = Function(version.name, builder.close(builder.scope, yields), tuple(types))
    version.problems = cx.problems
    version.raises |= any(map(_raises, version.function.body.walk()))
    return True
