"""Run-time loops: finds by iteration what a loop must carry, and carries no more."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NoReturn

from msc.compiler.builder import as_index, zero
from msc.compiler.frontend import kinds, objects
from msc.compiler.frontend.branches import Arm, explore
from msc.compiler.frontend.history import History, Variable
from msc.compiler.frontend.kinds import Kind
from msc.compiler.frontend.packing import Leaves, leaf_types, pack, unpack
from msc.compiler.frontend.signals import Unreachable, Unroll
from msc.compiler.frontend.state import RUNNING, Flow, Label, Slot
from msc.compiler.frontend.unions import narrow
from msc.compiler.frontend.values import NOTHING, Abstract, Array, Known, Tuple
from msc.compiler.ir.index import ZERO, Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.scope import Scope
from msc.compiler.ir.types import BOOL, I64, SIZE, Declared
from msc.compiler.ir.values import FALSE, TRUE, Value
from msc.compiler.primitives import control

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

Leaf = tuple[Slot, int]
_MAX_PASSES = 12
_FEW_TERMS = 5


@dataclass
class Plan:
    """What a loop is assumed to change. Leaves in one of `groups` are equal in every iteration."""

    kinds: dict[Slot, Kind] = field(default_factory=dict)
    groups: list[list[Leaf]] = field(default_factory=list)
    signed: set[Leaf] = field(default_factory=set)
    """The integers that may be negative."""


@dataclass(frozen=True)
class Unrollable:
    """An enclosing loop that could be unrolled. Values from serial number `born` on may depend on its iteration."""

    count: int
    born: int
    regions: int


def or_unrolled(cx: Interpreter, count: int, rolled: Callable[[], None], unrolled: Callable[[], None]) -> None:
    """Interprets `rolled`, unless something inside asks for the `count` iterations one by one."""
    enclosing, problems, keys, flow = cx.unrollable, len(cx.problems), cx.keys, cx.flow
    store = cx.store.copy()
    cx.unrollable = (*enclosing, Unrollable(count, Value(I64).serial, cx.regions))
    try:
        return rolled()
    except Unroll as request:
        if request.depth != len(enclosing):
            raise
    finally:
        cx.unrollable = enclosing
    del cx.problems[problems:]
    cx.store, cx.keys, cx.flow = store, keys, flow
    unrolled()


def prefer_unrolled(cx: Interpreter, limit: int, index: Index | None = None) -> None:
    """Unrolls the innermost loop of at most `limit` iterations that `index` may depend on, if there is one."""
    for depth, loop in reversed(list(enumerate(cx.unrollable))):
        if loop.count <= limit and (index is None or any(value.serial > loop.born for value in index.values)):
            raise Unroll(depth)


def repeat(cx: Interpreter, count: Index | None, body: Callable[[Index], None]) -> None:
    """A loop of `count` iterations, or without a count, that ends early when `body` leaves it for some label."""
    parent, problems, keys = cx.loop, len(cx.problems), cx.keys
    history = parent.visit((cx.frame.path, cx.frame.node))
    plan = _starting_plan(cx, history)
    for passes in range(_MAX_PASSES + 1):
        del cx.problems[problems:]
        cx.keys, cx.loop, history.visited = keys, history, ()
        try:
            attempt = _Pass(cx, plan, count, body)
        finally:
            cx.loop = parent
        if attempt.revised is None:
            return attempt.emit()
        if passes == _MAX_PASSES:
            _refuse_unstable(cx, plan, attempt.revised)
        plan = attempt.revised
        history.varying = {_variable(cx, slot): plan.kinds[slot] for group in plan.groups for slot, _ in group}
        history.signed = {(_variable(cx, slot), at) for slot, at in plan.signed}


def _variable(cx: Interpreter, slot: Slot) -> Variable:
    return cx.origins[abs(slot[0])], slot[1]


def _starting_plan(cx: Interpreter, history: History) -> Plan:
    """The numbers and strings that varied in an earlier pass, and that start as they did then, will vary again."""
    plan, keys = Plan(), {cx.origins[abs(key)]: key for key in cx.store.entries} if history.varying else {}
    for variable, kind in history.varying.items():
        if variable[0] not in keys or not isinstance(kind, kinds.Number | kinds.TextKind):
            continue
        slot = keys[variable[0]], variable[1]
        if kinds.merge(cx, kind, kinds.kind_of(cx, narrow(cx, cx.store.get(*slot)))) == kind:
            plan.kinds[slot] = kind
            plan.groups += [[(slot, at)] for at in range(len(leaf_types(kind)))]
            plan.signed |= {(slot, at) for own, at in history.signed if own == variable}
    return plan


def _refuse_unstable(cx: Interpreter, plan: Plan, revised: Plan) -> NoReturn:
    prefer_unrolled(cx, 256)
    slot = next((slot for slot, kind in revised.kinds.items() if plan.kinds.get(slot) != kind), (0, "a value"))
    first = kinds.describe(kinds.kind_of(cx, cx.store.get(*slot)))
    later = kinds.describe(revised.kinds.get(slot, kinds.BOTTOM))[:100]
    cx.error(
        f"the type of `{slot[1]}` keeps changing in this loop: it starts as {first}, and becomes {later}",
        "keep what grows in a list, or in instances of a class",
        cx.assignments_to(slot),
    )


class _Pass:
    """One interpretation of the body under a plan. `revised` is None if the plan turned out to hold."""

    def __init__(self, cx: Interpreter, plan: Plan, count: Index | None, body: Callable[[Index], None]) -> None:
        self._cx, self._plan, self._count = cx, plan, count
        self._initial = self._pack(plan.kinds, lambda slot: narrow(cx, cx.store.get(*slot)))
        self._types = [leaf_types(plan.kinds[group[0][0]])[group[0][1]] for group in plan.groups]
        builder = cx.builder
        scope = builder.open(self._types) if count is None else builder.open_for(count, self._types)
        self._carried = scope.arguments[count is not None :]
        self._unsigned = [
            at for at, group in enumerate(plan.groups) if self._starts_unsigned(group[0], self._types[at])
        ]

        def iteration() -> None:
            self._enter(scope)
            body(ZERO if count is None else as_index(scope.arguments[0]))

        self._end: Arm = explore(cx, scope, iteration)
        self._outputs: dict[Slot, Kind] = {}
        """What has no value at the loop's head, such as the result of a `return` inside."""
        self._final: dict[Slot, Leaves] = {}
        self.revised = self._revise()

    def _pack(self, planned: dict[Slot, Kind], value_of: Callable[[Slot], Abstract]) -> dict[Slot, Leaves]:
        return {slot: pack(self._cx, value_of(slot), kind) for slot, kind in planned.items()}

    def _starts_unsigned(self, leaf: Leaf, declared: Declared) -> bool:
        start = self._initial[leaf[0]][leaf[1]]
        if declared is not I64 or leaf in self._plan.signed or not isinstance(start, Index):
            return False
        return bool(self._cx.builder.facts.at_most(0, start))

    def _enter(self, scope: Scope) -> None:
        for at in self._unsigned:
            scope.facts.assume_le(0, as_index(self._carried[at]))
        self._assign(self._carried)

    def _assign(self, carried: tuple[Operand, ...]) -> None:
        varying = {leaf: operand for group, operand in zip(self._plan.groups, carried) for leaf in group}
        for slot, kind in self._plan.kinds.items():
            fixed = enumerate(zip(self._initial[slot], leaf_types(kind)))
            leaves = (varying.get((slot, at), zero(t) if leaf is None else leaf) for at, (leaf, t) in fixed)
            self._cx.store.set(*slot, unpack(self._cx, kind, leaves))

    def _revise(self) -> Plan | None:
        cx, plan, end = self._cx, self._plan, self._end
        if end.store is None:
            return None
        widened, values = dict(plan.kinds), {}
        for slot in dict.fromkeys([*plan.kinds, *end.store.changes_from(cx.store)]):
            before = narrow(cx, cx.store.get(*slot))
            start = plan.kinds.get(slot) or kinds.kind_of(cx, before)
            with cx.builder.inside(end.scope):
                after = values[slot] = narrow(cx, end.get(slot))
                self._check_objects(slot, before, after)
                kind = kinds.join(cx, start, kinds.kind_of(cx, after))
            if before is NOTHING:
                self._outputs[slot] = kind
            elif slot in widened or kind != start or leaf_types(kind):
                widened[slot] = kind
        with cx.builder.inside(end.scope):
            self._final = self._pack({**widened, **self._outputs}, values.__getitem__)
        kept = {slot for slot, kind in plan.kinds.items() if widened[slot] == kind}
        changed = {slot: kind for slot, kind in widened.items() if slot not in kept}
        initial = {**self._initial, **self._pack(changed, lambda slot: narrow(cx, cx.store.get(*slot)))}

        groups = self._regroup(widened, kept, initial)
        negative = {plan.groups[at][0] for at in self._unsigned if not self._stays_unsigned(plan.groups[at][0], kept)}
        varying = {leaf[0] for group in groups for leaf in group}
        # A variable that is assigned what it already holds needs no other pass.
        news = [slot for slot in changed if slot in varying or widened[slot] != kinds.kind_of(cx, cx.store.get(*slot))]
        if not news and not negative and sorted(groups) == sorted(plan.groups):
            return None
        return Plan(widened, groups, plan.signed | negative)

    def _check_objects(self, slot: Slot, before: Abstract, after: Abstract) -> None:
        """Objects that one iteration hands to the next can't stay dissolved, nor containers that it resizes."""
        cx = self._cx
        is_this_loop = cx.unrollable and cx.unrollable[-1].regions == cx.regions
        is_zero = isinstance(before, Known) and type(before.value) in (int, float) and before.value == 0
        if is_this_loop and cx.unrollable[-1].count <= _FEW_TERMS and is_zero and isinstance(after, Array):
            raise Unroll(len(cx.unrollable) - 1)  # a total that starts as 0 would be a number or an array throughout
        survivors = [made for made in kinds.statics_in(after) if made.key not in cx.store.entries]
        grows = objects.rows_differ(cx, slot[1], before, after)
        if survivors or grows:
            of_arrays = isinstance(after, Tuple) and any(isinstance(item, Array) for item in after.items)
            if is_this_loop and cx.unrollable[-1].count <= (16 if of_arrays else 8):
                raise Unroll(len(cx.unrollable) - 1)
            assert self._end.store is not None
            cx.store = self._end.store
            objects.move_to_heap(cx, [*survivors, *([cx.store.objects[slot[0]]] if grows else [])])

    def _regroup(self, widened: dict[Slot, Kind], kept: set[Slot], initial: dict[Slot, Leaves]) -> list[list[Leaf]]:
        earlier = {leaf: at for at, group in enumerate(self._plan.groups) for leaf in group if leaf[0] in kept}
        groups: dict[Hashable, list[Leaf]] = {}
        facts = self._end.scope.facts
        for slot, kind in widened.items():
            for at, (first, last, declared) in enumerate(zip(initial[slot], self._final[slot], leaf_types(kind))):
                leaf = slot, at
                if isinstance(first, Index) and isinstance(last, Index) and facts.equal(first, last):
                    last = first
                if leaf in earlier or (last is not None and last != first):
                    same = (earlier.get(leaf), first, last) if declared is SIZE else leaf
                    groups.setdefault(same, []).append(leaf)
        return list(groups.values())

    def _stays_unsigned(self, leaf: Leaf, kept: set[Slot]) -> bool:
        last = self._final[leaf[0]][leaf[1]] if leaf[0] in kept else None
        return not isinstance(last, Index) or bool(self._end.scope.facts.at_most(0, last))

    def emit(self) -> None:
        cx, end, builder = self._cx, self._end, self._cx.builder
        starts = [self._initial[group[0][0]][group[0][1]] for group in self._plan.groups]
        lasts = [None if end.store is None else self._final[g[0][0]][g[0][1]] for g in self._plan.groups]
        nexts = [carried if last is None else last for carried, last in zip(self._carried, lasts)]
        extra: list[tuple[Declared, Operand | None]] = [(BOOL, flag) for flag in end.flow.leaving.values()]
        for slot, kind in self._outputs.items():
            extra += zip(leaf_types(kind), self._final[slot])
        types = [*self._types, *(declared for declared, _ in extra)]
        end.scope.params += tuple(Value(declared) for declared, _ in extra)
        nexts += [zero(declared) if last is None else last for declared, last in extra]
        starts += [None] * len(extra)
        block = builder.close(end.scope, [FALSE if end.store is None else end.flow.running, *nexts])
        initial = [zero(declared) if start is None else start for start, declared in zip(starts, types)]
        if self._count is None:
            results = builder.emit(control.WHILE, initial, types, [block])
            if not end.flow.leaving:
                raise Unreachable
        else:
            results = builder.emit(control.FOR, [self._count, *initial], types, [block])
        for at in self._unsigned:
            builder.facts.assume_le(0, as_index(results[at]))
        self._assign(results)
        rest = iter(results[len(self._types) :])
        leaving = dict(zip(end.flow.leaving, rest))
        for slot, kind in self._outputs.items():
            cx.store.set(*slot, unpack(cx, kind, rest))
        cx.flow = self._flow_after(leaving)

    def _flow_after(self, leaving: dict[Label, Operand]) -> Flow:
        if self._count is None:
            return Flow(FALSE, dict.fromkeys(leaving, TRUE) if len(leaving) == 1 else leaving)
        left: Operand = FALSE
        for flag in leaving.values():
            left = self._cx.builder.apply("bitwise_or", left, flag)
        return Flow(self._cx.builder.apply("invert", left), leaving) if leaving else RUNNING
