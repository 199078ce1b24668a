"""Threads the loops that add terms into a small array at positions given by data: histograms and segment sums.

Each part of the loop adds into a copy of its own, and the copies are then summed. The number of parts depends only on
sizes, so the result doesn't depend on the threads. Consecutive loops into one array become a single pass.
"""

from collections.abc import Iterator, Sequence

from msc.compiler.ir import forms
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Block, Effect, Function, Module, Op, Operand, values_of
from msc.compiler.ir.scope import as_operand
from msc.compiler.ir.types import F32, F64, DType
from msc.compiler.ir.values import TRUE, Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.identities import constant
from msc.compiler.primitives.rules import element_of
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.positions import part_of
from msc.passes.analysis.privacy import abandoned_on_raising
from msc.passes.options import Options
from msc.passes.rewriter import Operands, Rewriter, map_functions

_MAX_PARTS = 16
_MIN_TERMS = 1 << 14  # in each part
_TERMS_PER_ELEMENT = 8  # in each part, to repay the clearing and summing of its copy


def privatize_scatters(module: Module, options: Options) -> Module:
    if options.machine.gpu:
        return module
    aliasing = Aliasing(module)

    def change(function: Function) -> Function:
        loops = _outermost(function.body, frozenset())
        targets = {loop: found for loop in loops if (found := _target(loop, aliasing, options.fast_math)) is not None}
        if not targets:
            return function
        private = abandoned_on_raising(function)
        runs = [run for block in function.blocks for run in _runs(block, targets, private)]
        return _Privatizer(runs, targets).function(function)

    return map_functions(module, change, [control.FOR])


def _outermost(block: Block, indices: frozenset[Value]) -> Iterator[Op]:
    """The loops that aren't in a parallel one, nor in one that gives each round its own row and may yet become so."""
    for op in block.ops:
        stores = (inner for inner in op.walk() if inner.primitive is memory.STORE)
        if op.primitive is control.FOR and all(indices.isdisjoint(store.index(1).values) for store in stores):
            yield op
        for region in () if op.primitive in arrays.PARALLEL else op.regions:
            yield from _outermost(region, indices.union(region.params[: op.primitive is control.FOR]))


def _target(loop: Op, aliasing: Aliasing, fast_math: bool) -> Operand | None:
    """The array, if the loop does nothing but add one term to it in each round."""
    body = loop.body
    writers = [op for op in body.ops if op.effects & ~Effect.READ]
    if body.yields != (TRUE,) or [op.primitive for op in writers] != [memory.STORE]:
        return None
    store, (array, position, total) = writers[0], writers[0].operands
    is_free = total.type in (F32, F64) and ("summed" in store.attributes or fast_math)
    if not is_free and not (isinstance(total.type, DType) and total.type.is_integer):
        return None
    reads = [
        op
        for op in body.walk()
        if op.primitive is memory.LOAD and op.effects and aliasing.may_overlap(op.operands[0], array)
    ]
    if array not in loop.uses or [op.operands for op in reads] != [(array, position)] or reads[0] not in body.ops:
        return None
    users, old = [op for op in body.ops if reads[0].result in op.uses], as_operand(reads[0].result)
    if len(users) != 1 or store.index(1).values <= loop.uses.union(body.params):
        return None
    update = users[0]
    if (
        update.primitive.name not in ("add", "subtract")
        or update.operands[0] != old
        or as_operand(update.result) != total
    ):
        return None
    is_term_apart = reads[0].result not in values_of(update.operands[1:])
    return array if is_term_apart and [op for op in body.ops if update.result in op.uses] == [store] else None


def _runs(block: Block, targets: dict[Op, Operand], private: frozenset[Operand]) -> Iterator[list[Op]]:
    """Loops of one length into one array, with nothing between them that could tell if the earlier ones waited."""
    run: list[Op] = []
    for op in block.ops:
        if op in targets:
            if run and (targets[op], op.operands) != (targets[run[0]], run[0].operands):
                yield run
                run = []
            run.append(op)
        elif run and op.effects and (op.effects != Effect.RAISE or targets[run[0]] not in private):
            yield run
            run = []
    if run:
        yield run


class _Privatizer(Rewriter):
    """A run is emitted where its last loop stood. With one part, that adds straight into the array."""

    def __init__(self, runs: Sequence[list[Op]], targets: dict[Op, Operand]) -> None:
        super().__init__()
        self._runs, self._targets = {loop: run for run in runs for loop in run}, targets
        self._moved: dict[Operand, tuple[Operand, Index]] = {}

    def visit(self, op: Op) -> Operands:
        if op.primitive in (memory.LOAD, memory.STORE) and op.operands[0] in self._moved:
            copies, start = self._moved[op.operands[0]]
            operands = [copies, start + self.index(op.index(1)), *self.operands(op.operands[2:])]
            return self.builder.emit(op.primitive, operands, [result.declared for result in op.results])
        if op not in self._runs:
            return self.copy(op)
        if op is self._runs[op][-1]:
            self._emit(self._runs[op], self._targets[op])
        return []

    def _emit(self, run: Sequence[Op], target: Operand) -> None:
        builder, array, dtype = self.builder, self.operand(target), element_of(target)
        assert isinstance(dtype, DType)
        count, length = forms.maximum(0, self.index(run[0].index(0))), builder.length(array)
        affordable = forms.floordiv(count, forms.maximum(_MIN_TERMS, _TERMS_PER_ELEMENT * length))
        parts = builder.facts.simplify(forms.maximum(1, forms.minimum(_MAX_PARTS, affordable)))
        is_shared = builder.apply("less", 1, parts)
        nothing = constant(-0.0 if dtype.is_float else 0, dtype)
        (copies,) = builder.branch(
            is_shared, lambda: [builder.thaw(builder.build([parts * length], lambda _: nothing))], lambda: [array]
        )

        def add_part(part: Index) -> None:
            start, size = part_of(count, parts, part)
            self._moved[target] = copies, part * length
            builder.loop(
                size, [], lambda at: [each for loop in run for each in self.inline(loop.body, [start + at])[1:]]
            )
            del self._moved[target]

        def gather(at: Index) -> None:
            def add(part: Index, total: Operand) -> Operands:
                return [builder.apply("add", total, builder.load(copies, part * length + at))]

            builder.store(array, at, builder.loop(parts, [builder.load(array, at)], add)[0])

        builder.forall([parts], add_part)
        builder.when(is_shared, lambda: builder.forall([length], gather))
