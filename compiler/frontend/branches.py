"""Run-time branches: interprets both arms, then joins what they leave behind."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msc.compiler.builder import zero
from msc.compiler.frontend import kinds, objects
from msc.compiler.frontend.packing import leaf_types, pack, unpack
from msc.compiler.frontend.signals import Unreachable
from msc.compiler.frontend.state import RUNNING, Flow, Label, Slot, Store
from msc.compiler.frontend.unions import narrow
from msc.compiler.frontend.values import NONE, NOTHING, Abstract
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Block, Operand, values_of
from msc.compiler.ir.scope import Scope
from msc.compiler.ir.types import BOOL, I64, SIZE, Declared, DType
from msc.compiler.ir.values import FALSE, TRUE, Const, Value
from msc.compiler.primitives import control

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

Path = Callable[[], Abstract | None]
_RESULT: Slot = (0, "")


@dataclass(frozen=True)
class Arm:
    """A region that has been interpreted but not closed. `store` is None if no run reaches its end."""

    scope: Scope
    store: Store | None
    flow: Flow = RUNNING
    value: Abstract = NOTHING

    def get(self, slot: Slot) -> Abstract:
        return self.value if slot == _RESULT else NOTHING if self.store is None else self.store.get(*slot)


def explore(cx: Interpreter, scope: Scope, path: Path) -> Arm:
    """Interprets `path` inside `scope`, and leaves the interpreter's state as it was."""
    store, flow, frame, builder = cx.store, cx.flow, cx.frame, cx.builder
    node, location = frame.node, frame.location
    outer, builder.scope, cx.store = builder.scope, scope, store.copy()
    cx.regions += 1
    try:
        value = path() or NONE
        return Arm(scope, None) if scope.ended else Arm(scope, cx.store, cx.flow, value)
    except Unreachable:
        return Arm(scope, None)
    finally:
        cx.regions -= 1
        builder.scope, cx.store, cx.flow, cx.frame = outer, store, flow, frame
        frame.node, frame.location, builder.location = node, location, location


def fork(cx: Interpreter, condition: Operand, then: Path, otherwise: Path) -> Abstract:
    builder = cx.builder
    condition = builder.current(condition)
    if isinstance(condition, Const):
        return (then if condition.value else otherwise)() or NONE
    born = Value(I64).serial
    yes = explore(cx, _open(cx, condition, True), then)
    no = explore(cx, _open(cx, condition, False), otherwise)
    if yes.store is None or no.store is None:
        return _continue_with_survivor(cx, condition, yes, no)

    def emit(types: Sequence[Declared], blocks: Sequence[Block]) -> Sequence[Operand]:
        pairs = list(zip(blocks[0].yields, blocks[1].yields))
        if blocks[0].ops or blocks[1].ops or not all(isinstance(declared, DType) for declared in types):
            results = builder.emit(control.IF, [condition], types, blocks)
        else:
            results = tuple(builder.apply("select", condition, *pair) for pair in pairs)
        for result, pair in zip(results, pairs):
            for taken, other in zip((True, False), reversed(pair)):
                if isinstance(result, Value) and other in (TRUE, FALSE):
                    cx.implications[result, other == FALSE] = condition, taken
        return results

    return join(cx, yes, no, born, emit, condition)


def _open(cx: Interpreter, condition: Operand, truth: bool) -> Scope:
    scope = cx.builder.open_branch(condition, truth)
    with cx.builder.inside(scope):
        while (implied := cx.implications.get((condition, truth))) is not None:
            condition, truth = implied
            cx.builder.assume(condition, truth)
    return scope


def _continue_with_survivor(cx: Interpreter, condition: Operand, yes: Arm, no: Arm) -> Abstract:
    """One arm raises. The other then needs no region: it goes on in line, and what it has learnt stays known."""
    builder = cx.builder
    dead, alive = (yes, no) if yes.store is None else (no, yes)
    only = dead.scope.ops[0] if len(dead.scope.ops) == 1 else None
    if only is not None and only.primitive is control.CHECK and only.operands[0] == FALSE:
        holds = builder.apply("invert", condition) if dead is yes else condition
        here, builder.location = builder.location, only.location
        builder.emit(control.CHECK, [holds, *only.operands[1:]], attributes=only.attributes)
        builder.location = here
    else:
        blocks = [builder.close(dead.scope), Block((), (), ())]
        builder.emit(control.IF, [condition], [], blocks if dead is yes else blocks[::-1])
    outer, inner = builder.scope, alive.scope
    outer.ops += inner.ops
    outer.pure.update(inner.pure)
    outer.facts, outer.truths, outer.reads, outer.ended = inner.facts, inner.truths, inner.reads, inner.ended
    if alive.store is None:
        raise Unreachable
    cx.store, cx.flow = alive.store, alive.flow
    return alive.value


class _Exits:
    """The operands that two arms yield. Each pair is yielded once, so that what is equal in both stays equal."""

    def __init__(self, born: int) -> None:
        self._born = born
        self.pairs: dict[tuple[Operand, Operand], Declared] = {}

    def add(self, a: Operand | None, b: Operand | None, declared: Declared) -> Operand | tuple[Operand, Operand]:
        pair = (zero(declared) if a is None else a, zero(declared) if b is None else b)
        one = pair[a is None]
        if (a is None or b is None or a == b) and all(value.serial < self._born for value in values_of([one])):
            return one
        if self.pairs.get(pair) is not SIZE:
            self.pairs[pair] = declared
        return pair


def join(
    cx: Interpreter,
    first: Arm,
    second: Arm,
    born: int,
    emit: Callable[[Sequence[Declared], Sequence[Block]], Sequence[Operand]],
    condition: Operand | None = None,
) -> Abstract:
    """Closes two arms and sets the state after them. Values from serial number `born` on belong to the arms."""
    builder, arms, exits = cx.builder, (first, second), _Exits(born)
    joined = []
    for slot, values in _differences(cx, arms).items():
        kind: kinds.Kind = kinds.BOTTOM
        for position, arm in enumerate(arms):
            with builder.inside(arm.scope):
                values[position] = narrow(cx, values[position])
                kind = kinds.join(cx, kind, kinds.kind_of(cx, values[position]))
        with builder.inside(first.scope):
            left = pack(cx, values[0], kind)
        with builder.inside(second.scope):
            right = pack(cx, values[1], kind)
        joined.append((slot, kind, [exits.add(*leaf) for leaf in zip(left, right, leaf_types(kind))]))

    def flag(of: Callable[[Flow], Operand]) -> Operand | tuple[Operand, Operand]:
        a, b = (None if arm.store is None else of(arm.flow) for arm in arms)
        return exits.add(a, b, BOOL)

    running = flag(lambda flow: flow.running)
    leaving = {label: flag(_leaving_for(label)) for label in {**first.flow.leaving, **second.flow.leaving}}

    results: dict[tuple[Operand, Operand], Operand] = {}
    if condition is not None and (TRUE, FALSE) in exits.pairs:
        results[TRUE, FALSE] = condition
    if condition is not None and (FALSE, TRUE) in exits.pairs:
        results[FALSE, TRUE] = builder.apply("invert", condition)
    pairs = [pair for pair in exits.pairs if pair not in results]
    blocks = [builder.close(arm.scope, [pair[side] for pair in pairs]) for side, arm in enumerate(arms)]
    results.update(zip(pairs, emit([exits.pairs[pair] for pair in pairs], blocks)))
    for pair in pairs:
        _keep_sign(cx, arms, pair, results[pair])

    def settled(leaf: Operand | tuple[Operand, Operand]) -> Operand:
        return results[leaf] if isinstance(leaf, tuple) else leaf

    if first.store is None and second.store is None:
        raise Unreachable
    cx.flow = Flow(settled(running), {label: settled(leaf) for label, leaf in leaving.items()})
    outcome = NOTHING
    for slot, kind, leaves in joined:
        value = unpack(cx, kind, map(settled, leaves))
        if slot == _RESULT:
            outcome = value
        else:
            cx.store.set(*slot, value)
    return outcome


def _leaving_for(label: Label) -> Callable[[Flow], Operand]:
    return lambda flow: flow.leaving.get(label, FALSE)


def _keep_sign(cx: Interpreter, arms: Sequence[Arm], pair: tuple[Operand, Operand], result: Operand) -> None:
    if isinstance(result, Index) and not cx.builder.facts.at_most(0, result):
        lows = [arm.scope.facts.interval(item)[0] for arm, item in zip(arms, pair) if isinstance(item, Index)]
        if min(lows) >= -1:
            cx.builder.facts.assume_le(min(*lows, 0), result)


def _differences(cx: Interpreter, arms: Sequence[Arm]) -> dict[Slot, list[Abstract]]:
    """What either arm changed, and the fields of the objects that it made and that are still in reach."""
    slots = [_RESULT, *dict.fromkeys(slot for arm in arms if arm.store for slot in arm.store.changes_from(cx.store))]
    found, reached = {}, set(cx.store.entries)
    for slot in slots:
        values = found[slot] = [arm.get(slot) for arm in arms]
        if objects.rows_differ(cx, slot[1], *values):
            values[:] = [NOTHING if _has_dropped(cx, arm, slot[0]) else arm.get(slot) for arm in arms]
            if not any(value is NOTHING for value in values):
                objects.move_to_heap(cx, [cx.store.objects[slot[0]]])
        for arm, value in zip(arms, values):
            for made in kinds.statics_in(value):
                if made.key not in reached and arm.store is not None:
                    reached.add(made.key)
                    cx.store.entries[made.key] = {}
                    slots += [(made.key, name) for name in arm.store.entries[made.key]]
    return found


def _has_dropped(cx: Interpreter, arm: Arm, key: int) -> bool:
    """Whether the arm has returned from the function that made the object, and left nothing that refers to it."""
    if arm.store is None or key < -cx.frame.key or arm.flow.leaving != {cx.frame.exit: TRUE}:
        return False
    held = (value for contents in arm.store.entries.values() for value in contents.values())
    return not any(static.key == key for value in held for static in kinds.statics_in(value))


# Leaving early


def leave(cx: Interpreter, label: Label) -> None:
    cx.flow = Flow(FALSE, {label: TRUE})
    cx.prune(frozenset())


def arrive(cx: Interpreter, label: Label) -> Operand:
    """Lets the paths that left for `label` run on. Gives whether this one did."""
    if label not in cx.flow.leaving:
        return FALSE
    others = dict(cx.flow.leaving)
    arrived = others.pop(label)
    cx.flow = Flow(cx.builder.apply("bitwise_or", cx.flow.running, arrived), others) if others else RUNNING
    return arrived


def unless_leaving(cx: Interpreter, path: Path) -> None:
    """Interprets `path` for the runs that have not left."""
    flow = cx.flow
    if not flow.leaving:
        path()
        return

    def go_on() -> None:
        cx.flow = RUNNING
        path()

    def skip() -> None:
        cx.flow = Flow(FALSE, dict.fromkeys(flow.leaving, TRUE) if len(flow.leaving) == 1 else flow.leaving)
        cx.prune(frozenset())

    fork(cx, flow.running, go_on, skip)
