"""Merges consecutive loops over one domain, so that they share loads and hand values on in registers."""

import functools
from dataclasses import replace

from msc.compiler.ir.facts import Facts
from msc.compiler.ir.nodes import Block, Effect, Function, Module, Op, Operand
from msc.compiler.ir.scope import Scope, as_operand
from msc.compiler.primitives import arrays, memory
from msc.passes.analysis import cost
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.contraction import find_contraction
from msc.passes.analysis.dependence import conflicts
from msc.passes.analysis.survey import Access, accesses, survey
from msc.passes.rewriter import Operands, Rewriter, map_functions
from msc.passes.schedule.axes import best_axis, is_flat

_MAX_BODY = 500
_MAX_ARRAYS = 16  # more streams than this defeat the hardware's prefetchers


def merge_neighbours(module: Module) -> Module:
    aliasing = Aliasing(module)
    return map_functions(module, lambda function: _merged(function, aliasing), [arrays.FORALL])


def _merged(function: Function, aliasing: Aliasing) -> Function:
    facts, runs = functools.cache(lambda: survey(function.body)), list[list[Op]]()
    for block in function.blocks:
        run: list[Op] = []
        for op in block.ops:
            if _is_plain_loop(op):
                if not (run and _joins(run, op, facts()[op], aliasing)):
                    runs.append(run := [])
                run.append(op)
            elif op.effects & ~Effect.ALLOCATE:
                run = []
    runs = [run for run in runs if len(run) > 1]
    return _Merger(runs, aliasing).function(function) if runs else function


def _is_plain_loop(op: Op) -> bool:
    return op.primitive is arrays.FORALL and is_flat(op.body) and find_contraction(op) is None


def _joins(run: list[Op], loop: Op, facts: Facts, aliasing: Aliasing) -> bool:
    """It pays if they touch a common array, and is right if they meet at an element only at one and the same point."""
    first, used = run[0], [{access.array for access in accesses(each)} for each in (*run, loop)]
    if len(first.operands) != len(loop.operands) or not all(map(facts.equal, first.sizes, loop.sizes)):
        return False
    if all(used[-1].isdisjoint(each) for each in used[:-1]) or len(set().union(*used)) > _MAX_ARRAYS:
        return False
    if best_axis(first) != best_axis(loop) or sum(cost.size(each.body) for each in (*run, loop)) > _MAX_BODY:
        return False
    return all(_commute(earlier, loop, facts, aliasing) for earlier in run)


def _commute(earlier: Op, later: Op, facts: Facts, aliasing: Aliasing) -> bool:
    rewriter = Rewriter()
    builder = rewriter.builder
    builder.scope = Scope(None, (), facts.child())
    with builder.inside(scope := builder.open_domain(later.sizes)) as point:
        rewriter.inline(earlier.body, point)
        own = frozenset(inner for op in scope.ops for inner in op.walk())
        rewriter.inline(later.body, point)
    both = replace(later, regions=(builder.close(scope),))
    surveyed, among = survey(Block((), (both,), ()), facts), [each for each in accesses(both) if each.op.effects]

    def clash(a: Access, b: Access) -> bool:
        is_same = a.array is b.array and a.index == b.index and len(a.around) == 1
        return a.writes and not is_same and conflicts(both, a, b, surveyed, aliasing.may_overlap)

    return not any(clash(a, b) or clash(b, a) for a in among if a.op in own for b in among if b.op not in own)


class _Merger(Rewriter):
    """A run is emitted where its last loop stood."""

    def __init__(self, runs: list[list[Op]], aliasing: Aliasing) -> None:
        super().__init__()
        self._runs = {loop: run for run in runs for loop in run}
        self._aliasing = aliasing
        self._held: dict[tuple[Operand, Operand], Operand] = {}  # elements whose values are at hand

    def visit(self, op: Op) -> Operands:
        if op.primitive is memory.LOAD and (place := self._place(op)) in self._held:
            return [self._held[place]]
        if (run := self._runs.get(op)) is None:
            return self.copy(op)
        if op is run[-1]:
            self.builder.forall([*map(self.index, op.sizes)], lambda *point: self._emit_point(run, point))
        return []

    def _place(self, access: Op) -> tuple[Operand, Operand]:
        return access.operands[0], self.index(access.index(1))

    def _emit_point(self, run: list[Op], point: Operands) -> None:
        for loop in run:
            self.bind(loop.body.params, point)
            for op in loop.body.ops:
                self._held = {key: held for key, held in self._held.items() if not self._aliasing.may_write(op, key[0])}
                self.emit_all([op])
                if op.primitive in (memory.LOAD, memory.STORE):
                    value = op.operands[2] if op.primitive is memory.STORE else as_operand(op.result)
                    self._held[self._place(op)] = self.operand(value)
        self._held = {}
