"""The abstract interpreter's state, and the services that its parts and the intrinsics share."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from msc.callbacks import Callback
from msc.compiler.builder import Builder
from msc.compiler.diagnostics import Diagnostic, Location, Note
from msc.compiler.frontend import (
    branches,
    callbacks,
    calls,
    classes,
    exceptions,
    functions,
    generators,
    instances,
    iteration,
    kinds,
    limits,
    literals,
    loops,
    objects,
    operators,
    storage,
)
from msc.compiler.frontend.array_identities import ArrayIdentities
from msc.compiler.frontend.compilation import Compilation
from msc.compiler.frontend.scopes import Scope
from msc.compiler.frontend.signals import Problem, Unreachable
from msc.compiler.frontend.state import RETURNED, RUNNING, Frame, Slot, Store
from msc.compiler.frontend.transforms.surroundings import PLAIN
from msc.compiler.frontend.values import UNBOUND, Abstract, Array, Known, Site, Struct, Text
from msc.compiler.frontend.versions import Outlines
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.library.python.marks import Unsupported


class Interpreter:
    """One attempt at one entry function. It implements `Context`."""

    def __init__(self, compilation: Compilation, name: str, location: Location | None) -> None:
        self.compilation = compilation
        self.heap = compilation.heap
        self.name = name
        self.builder = Builder()
        self.store = Store()
        self.flow = RUNNING
        self.keys = 0
        self.origins: dict[int, Site] = {}
        """Where the frame or object of each key was made, which unlike the key is the same in every attempt."""
        root: Site = (name,)
        self.frame: Frame = Frame(-self.new_key(root), None, {}, None, root, in_library=True, location=location)
        self.store.entries[self.frame.key] = {}
        self.builder.location = location
        self.problems: list[Problem] = []
        self._is_lenient = False
        self.outlines = Outlines()
        self.surroundings = PLAIN

        self.copies = limits.Copies(self)
        self.regions = 0
        """How many run-time branches and loops are open."""
        self.loop = compilation.loops_of(name)
        self.unrollable: tuple[loops.Unrollable, ...] = ()
        self.barrier = 0
        """Dissolved objects up to this key are older than the innermost `try`."""
        self.handling: tuple[Operand, ...] = ()
        """The exceptions whose handlers are running."""
        self.implications: dict[tuple[Operand, bool], tuple[Operand, bool]] = {}
        self.assignments: dict[tuple[Site, str], dict[Location | None, Abstract]] = {}
        """What each of the model's variables was given, and where."""
        self.union_names: dict[Operand, Slot] = {}
        """The variable that a union was last read from, by its tag."""

        self.exact_types = name in compilation.exact_types
        """Whether scalars of different types stay apart in a union, rather than take the promoted type."""
        self.has_promoted = False
        self.option_tests: dict[Operand, dict[Operand, frozenset[int]]] = {}
        """For a union's tag, the tests that several options pass, with those options. Facts can't hold an `or`."""
        self.promoted: dict[Operand, frozenset[type]] = {}
        self.arguments_read = False
        self.argument_refs: dict[Operand, tuple[Index, ...]] = {}  # each with its shape
        self.arrays = ArrayIdentities()
        self.dissolved_arguments: dict[int, int] = {}
        """The position of the parameter that each dissolved object came in with, by its key."""

    # Position

    @property
    def filename(self) -> str:
        return self.frame.scope.filename if self.frame.scope else ""

    def at(self, node: ast.expr | ast.stmt | ast.pattern) -> None:
        """What is emitted or refused next belongs to `node`."""
        frame = self.frame
        frame.node = node
        if not frame.in_library:
            frame.location = self.builder.location = self.compilation.locate(self.filename, node)
            self.copies.add(node)

    def new_key(self, origin: Site) -> int:
        self.keys += 1
        self.origins[self.keys] = origin
        return self.keys

    def prune(self, live: frozenset[str]) -> None:
        """Forgets the variables of this frame that are neither `live` nor needed where control is leaving for."""
        frame = self.frame
        if frame.scope is not None:
            wanted = (label.live for label in self.flow.leaving if label.frame == frame.key)
            live = live.union(frame.scope.liveness.always, (RETURNED,), *wanted)
            variables = self.store.entries[frame.key]
            if not live.issuperset(variables):
                self.store.entries[frame.key] = {name: value for name, value in variables.items() if name in live}

    # Diagnostics

    def diagnostic(self, message: str, hint: str | None = None, notes: Iterable[Note] = ()) -> Diagnostic:
        calls = [
            Note(f"in `{frame.scope.name}`, called here", frame.caller.location)
            for frame in self.frame.chain()
            if not frame.in_library and frame.scope and frame.caller and frame.caller.caller
            if not frame.scope.is_comprehension
        ]
        shown = calls if len(calls) <= 12 else [*calls[:8], Note(f"{len(calls) - 11} more calls"), *calls[-3:]]
        return Diagnostic(message, self.frame.location, (*notes, *shown), hint or "")

    def assignments_to(self, slot: Slot) -> list[Note]:
        """One place for each type that the variable has been given."""
        places: dict[str, Location | None] = {}
        for place, value in self.assignments.get((self.origins.get(abs(slot[0]), ()), slot[1]), {}).items():
            if value is not UNBOUND:
                places.setdefault(kinds.describe(kinds.kind_of(self, value))[:60], place)
        return [Note(f"`{slot[1]}` is {kind} here", place) for kind, place in places.items()]

    def explain_union(self, tag: Operand, since: int) -> None:
        """Adds to the problems after the first `since` where the types come from that one variable has."""
        if len(self.problems) > since and tag in self.union_names:
            notes = self.assignments_to(self.union_names[tag])
            for at, problem in enumerate(self.problems[since:], since):
                if problem.diagnostic.location == self.frame.location:
                    all_notes = tuple(dict.fromkeys((*notes, *problem.diagnostic.notes)))
                    self.problems[at] = replace(problem, diagnostic=replace(problem.diagnostic, notes=all_notes))

    def error(self, message: str, hint: str | None = None, notes: Iterable[Note] = ()) -> NoReturn:
        self.problems.append(Problem(self.diagnostic(message, hint, notes), raises=False))
        raise Unreachable

    def reject(self, kind: type[BaseException], message: str, hint: str | None = None) -> NoReturn:
        if not generators.is_resuming_recursion(self):
            self.problems.append(Problem(self.diagnostic(f"{kind.__name__}: {message}", hint), raises=True))
        self.throw(kind, message)

    def forgive(self, since: int) -> None:
        """Leaves it to run time to raise for the rejections after the first `since` problems."""
        self.problems[since:] = [problem for problem in self.problems[since:] if not problem.raises]

    def forgive_types(self, since: int) -> None:
        """As `forgive`, after an operation that works for some of the types that its operand may have."""
        self.forgive(since)
        for problem in self.problems[since:]:
            if problem.of_one_type and problem.diagnostic.location == self.frame.location:
                self.warn(f"this raises for one of the types that it may meet: {problem.diagnostic.message}")
                self.problems.remove(problem)

    def throw(self, kind: type[BaseException], message: str) -> NoReturn:
        exceptions.throw(self, kind, [message])

    def need_constant(self, what: str) -> NoReturn:
        loops.prefer_unrolled(self, 256)
        message = f"{what} must be known at build time"
        diagnostic = self.diagnostic(message, "use a constant, or a value that depends only on constants")
        may_raise = self._is_lenient and not self.builder.facts.in_parallel_region
        self.problems.append(Problem(diagnostic, raises=False, of_one_type=may_raise))
        if may_raise:
            self.throw(Unsupported, message)
        raise Unreachable

    def leniently(self, run: Callable[[], Abstract]) -> Abstract:
        was, self._is_lenient = self._is_lenient, True
        try:
            return run()
        finally:
            self._is_lenient = was

    def prefer_constant(self, index: Index) -> None:
        loops.prefer_unrolled(self, 256, index)

    def warn(self, message: str, hint: str | None = None) -> None:
        warning = Diagnostic(message, self.frame.location, (), hint or "", "warning")
        self.compilation.warnings[warning] = None

    # Values

    def call(
        self, callee: Abstract, args: Sequence[Abstract] = (), kwargs: Mapping[str, Abstract] | None = None
    ) -> Abstract:
        return calls.call(self, callee, args, kwargs or {})

    def run(self, function: Callable[..., Any], *args: Abstract) -> Abstract:
        """Calls a library function or a builtin."""
        return calls.call(self, Known(function), args, {})

    def call_host(self, callback: Callback, args: Sequence[Abstract], kwargs: Mapping[str, Abstract]) -> Abstract:
        return callbacks.call(self, callback, args, kwargs)

    def fork(self, condition: Operand, then: branches.Path, otherwise: branches.Path) -> Abstract:
        return branches.fork(self, condition, then, otherwise)

    def branch(self, condition: Abstract, then: Callable[[], Abstract], otherwise: Callable[[], Abstract]) -> Abstract:
        return branches.fork(self, operators.truth(self, condition), then, otherwise)

    def items(self, value: Abstract) -> tuple[Abstract, ...] | None:
        return iteration.known_items(self, value)

    def iterator_for(self, iterable: Abstract) -> Abstract:
        return iteration.iterator_for(self, iterable)

    def scope_of(self, closure: Struct) -> Scope:
        return functions.scope_of(closure)

    def namespace_of(self, closure: Struct) -> Abstract:
        return functions.namespace_of(self, closure)

    def copy_fields(self, source: Abstract, target: Abstract, convert: Abstract) -> Abstract:
        return instances.copy_fields(self, source, target, convert)

    def type_of(self, value: Abstract) -> type:
        return classes.type_of(value)

    def new_list(self, items: Sequence[Abstract], label: object = None) -> Abstract:
        return literals.new_list(self, items, label)

    def capture(self, array: np.ndarray[Any, Any]) -> Array:
        return self.compilation.constants.array(self, array)

    def companion(self, owner: object, make: Callable[[], np.ndarray[Any, Any]]) -> Array:
        return self.capture(self.compilation.constants.companion(owner, make))

    def rebind(self, old: Abstract, new: Abstract) -> None:
        self.store.replace(old, new)
        self.arrays.follow(self, old, new)

    def can_rebind(self, value: Abstract) -> bool:
        return not self.arrays.is_lost(value)

    def is_argument(self, value: Abstract) -> bool:
        return self.arrays.position(value) is not None

    def text(self, value: Abstract) -> Text:
        """A `str` or `bytes` as a buffer."""
        if isinstance(value, Known):
            return self.compilation.constants.text(self.builder, value.value)
        assert isinstance(value, Text)
        return value

    def move_to_heap(self, *values: Abstract) -> NoReturn:
        objects.move_to_heap(self, values)

    def site_of_tuples(self) -> Site:
        """Where the tuples live that join here in so many lengths that they need the heap."""
        loops.prefer_unrolled(self, 32)
        return (*self.frame.path, self.frame.node, tuple)

    def heap_tuple(self, site: Site, items: Sequence[Abstract]) -> Abstract:
        return storage.heap_tuple(self, site, items)

    def always_has(self, cls: type, name: str) -> bool:
        return instances.always_has(self, cls, name)

    def need_exact_types(self) -> NoReturn:
        """A promoted scalar is used where its original type matters."""
        if self.exact_types:
            self.error("the type of this number differs between calls", "give it one type, such as `0.0` for a float")
        self.compilation.keep_types_apart(self.name)
        self.heap.restart()
