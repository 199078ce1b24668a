"""Threads a loop of independent rounds although it checks its data, as one over the rows of a sparse matrix does.

A round whose check fails just stops and sets a flag. The loop's checks then run again, in order and without its
stores, and raise what the original would have. That needs a loop that writes only to arrays which die with the
exception, and whose checks don't depend on what it writes.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from msc.compiler.builder import zero
from msc.compiler.ir import forms
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Block, Effect, Function, Module, Op, Operand, values_of
from msc.compiler.ir.types import BOOL
from msc.compiler.ir.values import FALSE, TRUE, Value
from msc.compiler.primitives import arrays, control, memory
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.dependence import is_independent
from msc.passes.analysis.privacy import abandoned_on_raising
from msc.passes.analysis.survey import accesses, survey
from msc.passes.parallelizing import fits_in_a_kernel
from msc.passes.rewriter import Operands, Rewriter, map_functions
from msc.passes.schedule.axes import has_long_loop

_MAX_CHECKS = 24


def speculate_loops(module: Module) -> Module:
    aliasing = Aliasing(module)

    def change(function: Function) -> Function:
        loops = [op for op in function.body.walk() if _is_candidate(op)]
        if not loops:
            return function
        private, facts = abandoned_on_raising(function), survey(function.body)
        chosen = {loop for loop in loops if _may_rerun(loop, private, aliasing)}
        chosen = {loop for loop in chosen if is_independent(loop, facts, aliasing.may_overlap)}
        return _Speculator(chosen).function(function) if chosen else function

    return map_functions(module, change, [control.FOR])


def _is_candidate(loop: Op) -> bool:
    """A loop nest with checks that versioning could not have taken out, and no other way to raise."""
    if loop.primitive is not control.FOR or loop.body.yields != (TRUE,) or not loop.effects & Effect.RAISE:
        return False
    raisers = [op for op in loop.body.walk() if op.effects & (Effect.RAISE | Effect.IO | Effect.ALLOCATE)]
    if len(raisers) > _MAX_CHECKS or any(
        op.primitive not in (control.CHECK, control.IF, control.FOR) for op in raisers
    ):
        return False
    if any(op.primitive is control.WHILE for op in loop.walk()):  # a round that was never to run might not end
        return False
    has_data = _checks_depend_on(loop, lambda op: op.primitive is memory.LOAD)
    return has_data and has_long_loop(loop.body) and fits_in_a_kernel(loop)


def _may_rerun(loop: Op, private: frozenset[Operand], aliasing: Aliasing) -> bool:
    if not private.issuperset(access.array for access in accesses(loop) if access.writes):
        return False
    return not _checks_depend_on(
        loop, lambda op: op.primitive is memory.LOAD and bool(op.effects) and aliasing.may_write(loop, op.operands[0])
    )


def _checks_depend_on(loop: Op, is_source: Callable[[Op], bool]) -> bool:
    """Whether the results of some operations can decide if a check runs, if it holds, or what it says."""
    tainted: set[Value] = set()
    known = -1
    while known < len(tainted):
        known = len(tainted)
        for op in loop.body.walk():
            flowing = [*op.operands, *(item for region in op.regions for item in region.yields)]
            if is_source(op) or not tainted.isdisjoint(values_of(flowing)):
                tainted.update(op.results, *(region.params for region in op.regions))
    deciders = (
        item
        for op in loop.body.walk()
        if op.effects & Effect.RAISE
        for item in ([op.operands[0], op.body.yields[0]] if op.primitive is control.FOR else op.operands)
    )
    return not tainted.isdisjoint(values_of(deciders))


class _WithoutStores(Rewriter):
    def visit(self, op: Op) -> Operands:
        if op.primitive is arrays.REDUCE:
            op = replace(op, attributes={**op.attributes, "rare": True})
        return [] if op.primitive is memory.STORE else self.copy(op)


class _Speculator(Rewriter):
    def __init__(self, loops: set[Op]) -> None:
        super().__init__()
        self._loops = loops

    def visit(self, op: Op) -> Operands:
        if op not in self._loops:
            return self.copy(op)
        builder = self.builder
        failed = builder.alloc(BOOL, [1])
        builder.store(failed, 0, FALSE)

        def round_(index: Index) -> None:
            has_passed = self._block(op.body, [index])[0]
            builder.when(builder.apply("invert", has_passed), lambda: builder.store(failed, 0, TRUE))

        builder.forall([forms.maximum(0, self.index(op.index(0)))], round_)
        checker = _WithoutStores(builder)
        checker.mapping = self.mapping
        builder.when(builder.load(failed, 0), lambda: checker.copy(op))
        return []

    def _block(self, block: Block, arguments: Operands) -> Operands:
        """Whether all checks held, and if so what the block yields."""
        self.bind(block.params, arguments)
        return self._rest(block.ops, block.yields)

    def _rest(self, ops: Sequence[Op], yields: Operands) -> Operands:
        first = next((position for position, op in enumerate(ops) if op.effects & Effect.RAISE), len(ops))
        self.plainly().emit_all(ops[:first])
        if first == len(ops):
            return [TRUE, *self.operands(yields)]
        has_passed, *results = self._flagged(ops[first])

        def go_on() -> Operands:
            self.bind(ops[first].results, results)
            return self._rest(ops[first + 1 :], yields)

        return self.builder.branch(has_passed, go_on, lambda: [FALSE, *(zero(item.type) for item in yields)])

    def _flagged(self, op: Op) -> Operands:
        builder, (first, *initial) = self.builder, self.operands(op.operands)
        if op.primitive is control.CHECK:
            return [first]
        if op.primitive is control.IF:
            return builder.branch(first, lambda: self._block(op.regions[0], []), lambda: self._block(op.regions[1], []))
        types = [BOOL, *(result.type for result in op.results)]
        with builder.inside(scope := builder.open_for(self.index(op.index(0)), types)) as (index, _, *carried):
            has_passed, go_on, *following = self._block(op.body, [index, *carried])
            body = builder.close(scope, [builder.apply("bitwise_and", has_passed, go_on), has_passed, *following])
        return builder.emit(control.FOR, [first, TRUE, *initial], types, [body])
