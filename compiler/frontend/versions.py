"""The IR functions that calls go to, and when one that was compiled earlier can serve again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from msc.compiler.diagnostics import Location
from msc.compiler.frontend import kinds
from msc.compiler.frontend.kinds import BOTTOM, Kind
from msc.compiler.frontend.scopes import Scope
from msc.compiler.frontend.signals import Problem
from msc.compiler.frontend.sources import is_library
from msc.compiler.frontend.values import Site
from msc.compiler.ir.nodes import Block, Function
from msc.compiler.primitives import control

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


@dataclass(eq=False)
class Version:
    """A function, compiled for one kind of arguments."""

    name: str
    scope: Scope
    arguments: Kind
    called_at: Location | None
    valid_at: int
    """The count of the heap plan's changes at which its code was last known to hold."""
    entered_from: Site = ()
    widest: Kind | None = None
    """The join of the arguments of all the recursive calls under it, so that their versions form a line, not a tree."""
    result: Kind = BOTTOM
    reentered: bool = False
    function: Function | None = None
    problems: list[Problem] = field(default_factory=list)
    consulted: set[Site] = field(default_factory=set)
    callees: dict[str, Version] = field(default_factory=dict)
    calls_stale_code: bool = False
    """An attempt that is lost goes on calling versions that were compiled for layouts which have since changed."""
    is_shared: bool = False
    """Whether it serves all arguments of one form, whichever sites they come from."""
    has_promoted: bool = False
    raises: bool = False

    def reach(self, into_shared: bool) -> list[Version]:
        """Itself and all that it calls, directly or not."""
        found = [self]
        for version in found:
            if into_shared or not version.is_shared:
                found += [callee for callee in version.callees.values() if callee not in found]
        return found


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
        """The versions from earlier attempts and other entries, with what they call."""
        self.results: dict[tuple[Scope, Kind], Kind] = {}
        """What each version was last found to return. One that is dropped and compiled again starts from there."""
        self.active: list[Version] = []
        self.call_sites: dict[Scope, set[Site]] = {}
        self.equal_calls: Counter[tuple[Scope, Kind]] = Counter()
        self.crowded: set[Scope] = set()
        """Functions that led to a call too common to inline. Their own repeats stop being inlined much sooner."""
        self.constant_recursions: Counter[Scope] = Counter()

    def reachable_from(self, body: Block, others: Mapping[str, Function]) -> list[Function]:
        versions = (*self.taken_over.values(), *self.versions.values())
        made = {**others, **{version.name: version.function for version in versions if version.function}}
        callees = {name: _callees(function.body) for name, function in made.items()}

        def closure(start: list[str]) -> list[str]:
            names = list(start)
            for name in names:
                names += [callee for callee in callees[name] if callee not in names]
            return names

        return [replace(made[name], recursive=name in closure(callees[name])) for name in closure(_callees(body))]


def _callees(body: Block) -> list[str]:
    return list(dict.fromkeys(op.attributes["function"] for op in body.walk() if op.primitive is control.CALL))


def find(cx: Interpreter, scope: Scope, kind: Kind) -> Version | None:
    """A version for these arguments: one that still holds if there is any, else a stale one from this attempt."""
    known = cx.outlines.versions.get((scope, kind))
    if known is not None and (known.valid_at == cx.heap.changes or known.function is None):
        return known
    version = _alike(cx, scope, kind) or _finished(cx, scope, kind)
    if version is None:
        return known
    version.valid_at = cx.heap.changes
    if not version.is_shared:
        cx.outlines.versions.setdefault((scope, kind), version)
    cx.outlines.taken_over.update((callee.name, callee) for callee in version.reach(into_shared=True))
    return version


def _finished(cx: Interpreter, scope: Scope, kind: Kind) -> Version | None:
    finished = cx.compilation.finished.get((cx.name, scope, kind))
    return finished.version if finished is not None and cx.heap.state_of(finished.sites) == finished.assumed else None


def _alike(cx: Interpreter, scope: Scope, kind: Kind) -> Version | None:
    """A version of a library function for other objects that are laid out as these are, from any entry."""
    version = cx.compilation.shared.get(_form(cx, scope, kind)[0]) if is_library(scope.filename) else None
    return None if version is None or (version.has_promoted and cx.exact_types) else version


def _form(cx: Interpreter, scope: Scope, kind: Kind) -> tuple[Hashable, set[Site]]:
    form, sites = cx.heap.form_of(kind)
    return (scope, form, cx.arguments_read), sites


def keep(cx: Interpreter, version: Version) -> None:
    """Records a version that has just been compiled for later use, if nothing that it relied on changed meanwhile."""
    heap, reach = cx.heap, version.reach(into_shared=False)
    if version.valid_at != heap.changes or any(v.function is None or v.problems or v.calls_stale_code for v in reach):
        return
    sites = tuple({site for one in reach if not one.is_shared for site in one.consulted})
    cx.compilation.finished[cx.name, version.scope, version.arguments] = Finished(version, sites, heap.state_of(sites))
    if is_library(version.scope.filename) and not any(kinds.sites_in(version.result)):
        form, given = _form(cx, version.scope, version.arguments)
        if all(map(_is_private, set(map(heap.root, sites)) - given)):
            cx.compilation.shared[form] = replace(version, is_shared=True)


def _is_private(site: Site) -> bool:
    """Whether the library makes these objects for its own use, unless it hands them out."""
    return len(site) > 1 and isinstance(site[1], Scope) and is_library(site[1].filename)
