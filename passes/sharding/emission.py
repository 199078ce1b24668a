"""Writes a rank's own version of a function, by its plan."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from msc.compiler.builder import Builder
from msc.compiler.ir.index import ONE, Index, product
from msc.compiler.ir.nodes import Block, Op, Operand
from msc.compiler.ir.scope import Scope
from msc.compiler.ir.types import DType, Tensor
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, collectives, control, memory
from msc.compiler.primitives.identities import constant
from msc.compiler.primitives.rules import numbers_of
from msc.passes.analysis.survey import Access
from msc.passes.rewriter import Operands, Rewriter
from msc.passes.sharding.callbacks import is_of_callback, on_first_rank
from msc.passes.sharding.layouts import Axis, Layout, Span, width
from msc.passes.sharding.moves import Mover, group_of, position_in
from msc.passes.sharding.parts import from_part, to_part, whole_size
from msc.passes.sharding.plans import Lookup, Plan, Step
from msc.passes.sharding.routes import fetch, neighbourhoods

_CROSSES = "this reads across the axis that is split"
_IN_TURN = "this works on single elements, on every rank"
_STORED = "what this writes to is whole on every rank"
_NOT_KEPT = "this array is later changed piece by piece, stored or passed on"
_ESCAPES = "this needs the array whole"


@dataclass(frozen=True)
class _Route:
    """Where an access finds its element: in `array`, which is a `box` of a grid. It may have to test for that."""

    array: Operand
    box: Sequence[Span]
    coordinates: Sequence[Index]
    tested: Sequence[int] = ()


class RankWriter(Rewriter):
    """`mapping` holds the rank's part of each split array. Whatever asks for such a tensor by name gets all of it."""

    def __init__(self, builder: Builder, plan: Plan, rank: Index, everyone: Axis) -> None:
        super().__init__(builder)
        self._plan, self._rank = plan, rank
        self._mover = Mover(builder, rank, everyone, self.index)
        self._routes: dict[Op, _Route] = {}
        self._step: Step | None = None
        self._fetched: dict[tuple[Scope, Hashable], Operand] = {}
        self._homes: dict[Operand, Scope] = {}
        self._loops: set[Scope] = set()
        self._open: list[Op] = []

    def bind(self, old: Iterable[Value], new: Iterable[Operand]) -> None:
        values = list(old)
        super().bind(values, new)
        self._homes.update((value, self.builder.scope) for value in values if value in self._plan.held)

    def region(self, block: Block, scope: Scope, arguments: Operands | None = None) -> Block:
        self._loops.update([scope] if self._open[-1].primitive in control.LOOPS else ())
        return super().region(block, scope, arguments)

    def operand(self, operand: Operand) -> Operand:
        if not isinstance(operand.type, Tensor) or operand not in self._plan.held:
            return super().operand(operand)
        return self._whole(operand, _ESCAPES)

    def _outside_loops(self, tensor: Operand) -> Scope:
        scope = self.builder.scope
        while scope in self._loops and scope is not self._homes[tensor] and scope.parent is not None:
            scope = scope.parent
        return scope

    def _whole(self, tensor: Operand, reason: str) -> Operand:
        with self.builder.inside(self._outside_loops(tensor)):
            return self._in_layout(tensor, None, forced=reason)

    def _own(self, array: Operand) -> Operand:
        return super().operand(array)

    def _once(self, key: Hashable, emit: Callable[[], Operand]) -> Operand:
        scope: Scope | None = self.builder.scope
        while scope is not None and (scope, key) not in self._fetched:
            scope = scope.parent
        if scope is None:
            scope = self.builder.scope
            self._fetched[scope, key] = emit()
        return self._fetched[scope, key]

    def _in_layout(self, array: Operand, layout: Layout | None, **attributes: str) -> Operand:
        old = self._plan.held.get(array)
        return self._once((array, layout), lambda: self._mover.change(self._own(array), old, layout, **attributes))

    def visit(self, op: Op) -> Operands:
        self._open.append(op)
        results = self._rewritten(op)
        self._open.pop()
        return results

    def _rewritten(self, op: Op) -> Operands:
        builder, plan = self.builder, self._plan
        if op in plan.replaced:
            self.emit_all(plan.replaced[op])
            return list(map(self._own, map(builder.current, op.results)))
        if op in plan.steps and self._step is None:
            return self._nest(plan.steps[op])
        if op in self._routes:
            return self._access(op, self._routes[op])
        if self._step is not None and op.regions and not self._step.splits.keys().isdisjoint(op.regions[0].params):
            return self._own_part(op, self._step)
        if is_of_callback(op):
            return on_first_rank(self._mover, op, lambda: self.copy(op))
        if op.primitive is collectives.WHOLE_SIZE:
            return [whole_size(self._mover, op)]
        if op.primitive is collectives.FROM_PART:
            return [from_part(self._mover, self._own(op.operands[0]), plan.held[op.result])]
        if op.primitive is collectives.TO_PART:
            return to_part(self._mover, op, self._in_layout(op.operands[0], plan.parts[op]), plan.parts[op])
        if op.primitive is memory.GLOBAL and op.result in plan.held:
            return self.copy(replace(op, attributes={**op.attributes, **self._shares(plan.held[op.result])}))
        array = op.operands[0] if op.operands else None
        if array is None or not (array in plan.held or op.primitive in (collectives.SPLIT, memory.THAW, memory.ALLOC)):
            return self.copy(op)
        match op.primitive:
            case collectives.SPLIT:
                return [self._in_layout(array, plan.held.get(result)) for result in op.results]
            case memory.THAW:
                return [builder.thaw(self._in_layout(array, plan.held.get(op.result), forced=_NOT_KEPT))]
            case memory.ALLOC if op.result in plan.held:
                box = plan.held[op.result].box(self._rank)
                return [builder.alloc(numbers_of(op.result), [self.index(width(span)) for span in box])]
            case memory.LENGTH:
                return [self.index(plan.held[array].length)]
            case control.OUTPUT:
                whole = self._once((array, op.primitive), lambda: builder.thaw(self._in_layout(array, None)))
                return builder.emit(control.OUTPUT, [whole])
        return self.copy(op)

    def _shares(self, layout: Layout) -> dict[str, object]:
        """What the runtime needs to give each rank its part of a global, and to put the whole together again."""

        def row(rank: Index) -> tuple[int, ...]:
            sides = ((size, *span) for size, span in zip(layout.grid, layout.box(rank)))
            numbers = [group_of(rank, [cut.axis for cut in layout.cuts]), *(each for side in sides for each in side)]
            return tuple(each.constant_term for each in numbers)

        return {memory.SHARES: tuple(row(Index.of(rank)) for rank in range(self._mover.everyone.parts))}

    # Loop nests

    def _nest(self, step: Step) -> Operands:
        op = step.nest.op
        self.operands(step.nest.used_whole)
        for array, group in step.nest.by_array.items():
            if step.lookup and step.lookup.access.array is array:
                self._route_lookup(step, step.lookup)
            elif layout := step.shares.get(array):
                self._route(step, group, self._in_layout(array, layout), layout, layout.box(self._rank))
            elif layout := self._plan.held.get(array):
                self._route_split(step, array, group, layout)
        self._step = step
        results = self._rewritten(op)
        self._step = None
        if step.lookup:
            reducer = "add" if numbers_of(op.result).kind in "fc" else "bitwise_or"
            return [self._total(step, results[0], [cut.axis for cut in step.lookup.layout.cuts], reducer)]
        if summed := [index for index in step.splits if index in step.nest.sums]:
            reducer = step.nest.sums[summed[0]].attributes["op"]
            return [self._total(step, results[0], [step.splits[index].axis for index in summed], reducer)]
        return results

    def _total(self, step: Step, terms: Operand, axes: Sequence[Axis], reducer: str) -> Operand:
        op = step.nest.op
        final, cuts = self._plan.held.get(op.result), step.made.cuts if step.made else ()
        if final is not None and final != step.made:
            move = self._mover.between(final, cuts, final.cuts)
            move = replace(move, primitive=collectives.REDUCE_SCATTER, axes=frozenset(axes))
            return self._mover.combine(move, terms, reducer)
        length = product(self._sizes(op, step)) if op.primitive is arrays.BUILD else ONE
        return self._mover.total(terms, length, axes, reducer)

    def _route_lookup(self, step: Step, lookup: Lookup) -> None:
        access, layout = lookup.access, lookup.layout
        own = self._own(access.array) if access.array in self._plan.held else self._in_layout(access.array, layout)
        tested = range(1, len(layout.grid))
        self._routes[access.op] = _Route(own, layout.box(self._rank), step.nest.coordinates(access, layout), tested)

    def _route_split(self, step: Step, array: Operand, group: Sequence[Access], held: Layout) -> None:
        own, nest = self._own(array), step.nest
        self._route(step, group, own, held, held.box(self._rank))
        for write in (access for access in group if access.writes):
            tested = [at for at, cut in enumerate(held.cuts, 1) if not nest.stays(write, cut, held.length, step.splits)]
            self._routes[write.op] = replace(self._routes[write.op], tested=tested)
        for reads in neighbourhoods(step, [access for access in group if not access.writes], held):
            self._route_reads(step, array, reads, held)

    def _route_reads(self, step: Step, array: Operand, reads: Sequence[Access], held: Layout) -> None:
        if (found := fetch(step, reads, held, self._rank)) is None:
            return
        grid, move = found
        reason = {"forced": _reason(step)} if move.primitive is collectives.ALL_GATHER else {}
        if reason and isinstance(array.type, Tensor) and self._outside_loops(array) is not self.builder.scope:
            return self._route(step, reads, self._whole(array, _reason(step)), held, held.box(self._rank, ()))
        key = (array, move) if isinstance(array.type, Tensor) else (array, move, step.nest.op)
        fetched = self._once(key, lambda: self._mover.emit(move, self._own(array), **reason))
        self._route(step, reads, fetched, grid, move.wanted)

    def _route(self, step: Step, group: Sequence[Access], array: Operand, grid: Layout, box: Sequence[Span]) -> None:
        self._routes.update((each.op, _Route(array, box, step.nest.coordinates(each, grid))) for each in group)

    def _access(self, op: Op, route: _Route) -> Operands:
        builder = self.builder

        def access() -> Operands:
            operands = [route.array, self.index(position_in(route.box, route.coordinates))]
            declared = [result.declared for result in op.results]
            return builder.emit(op.primitive, [*operands, *self.operands(op.operands[2:])], declared, (), op.attributes)

        gaps = (
            (route.coordinates[at] - route.box[at][0], route.box[at][1] - route.coordinates[at] - 1)
            for at in route.tested
        )
        is_own = builder.all_of(builder.apply("less_equal", 0, self.index(gap)) for pair in gaps for gap in pair)
        return builder.branch(is_own, access, lambda: [_nothing(numbers_of(route.array)) for _ in op.results])

    def _sizes(self, op: Op, step: Step) -> list[Index]:
        axes = zip(op.body.params, op.sizes)
        return [width(step.splits[index].owned(self._rank)) if index in step.splits else size for index, size in axes]

    def _own_part(self, op: Op, step: Step) -> Operands:
        starts = [step.splits[index].owned(self._rank)[0] if index in step.splits else 0 for index in op.body.params]
        sizes = list(map(self.index, self._sizes(op, step)))

        def point(*at: Index) -> Operands:
            return self.inline(op.body, [self.index(each + start) for each, start in zip(at, starts)])

        if op.primitive is arrays.BUILD:
            return [self.builder.build(sizes, lambda *at: point(*at)[0])]
        if op.primitive is arrays.REDUCE:
            return self.builder.reduce_together(op.attributes["op"], sizes, point)
        self.builder.forall(sizes, point)
        return []


def _nothing(dtype: DType) -> Operand:
    """What leaves any number as it is when added to it, even -0.0."""
    return constant(-np.zeros((), dtype.numpy) if dtype.kind in "fc" else 0, dtype)


def _reason(step: Step) -> str:
    if step.nest.op.primitive not in arrays.PARALLEL:
        return _IN_TURN
    return _STORED if step.nest.op.primitive is arrays.FORALL and not step.splits else _CROSSES
