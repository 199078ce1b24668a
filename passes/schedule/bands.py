"""Takes a few rows at a time through a loop that sweeps the columns of an array, as a recursive filter does.

As written, each step would touch one element in a cache line of every row, and wait for all the threads.
"""

from msc.compiler.ir import forms
from msc.compiler.ir.facts import Facts
from msc.compiler.ir.index import ONE, Index, product
from msc.compiler.ir.nodes import Block, Effect, Function, Module, Op, values_of
from msc.compiler.ir.values import TRUE
from msc.compiler.primitives import arrays, control, memory
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.dependence import is_independent
from msc.passes.analysis.positions import usual
from msc.passes.analysis.survey import accesses, survey
from msc.passes.options import Options
from msc.passes.rewriter import Operands, Rewriter, map_functions
from msc.passes.schedule.axes import is_flat

_ROWS = 8  # enough chains of steps to keep the processor busy, and no more lines than a set of the cache holds


def sweep_in_bands(module: Module, options: Options) -> Module:
    if options.machine.gpu or not any(map(_sweeps_columns, module.walk())):
        return module
    aliasing = Aliasing(module)

    def change(function: Function) -> Function:
        loops = list(filter(_sweeps_columns, function.body.walk()))
        facts = survey(function.body) if loops else {}
        free = {loop for loop in loops if _has_independent_rows(loop, facts[loop], aliasing)}
        return _Bander(free).function(function) if free else function

    return map_functions(module, change)


def _nests(loop: Op) -> list[Op]:
    return [op for op in loop.body.ops if op.primitive is arrays.FORALL]


def _sweeps_columns(loop: Op) -> bool:
    if loop.primitive is not control.FOR or loop.body.yields != (TRUE,) or not (nests := _nests(loop)):
        return False
    for op in loop.body.ops:
        if op.primitive not in (arrays.FORALL, memory.ALLOC):
            if op.regions or op.effects & ~Effect.READ:
                return False
        elif not loop.uses.issuperset(values_of(op.operands)):
            return False
    if not all(is_flat(nest.body) and nest.operands[0] == nests[0].operands[0] for nest in nests):
        return False
    writes = [(nest, each) for nest in nests for each in accesses(nest) if each.writes and each.array in loop.uses]
    return bool(writes) and all(
        usual(each.index).stride(loop.body.params[0]) in (1, -1)
        and usual(each.index).stride(nest.body.params[-1]) not in (1, -1)
        for nest, each in writes
    )


def _has_independent_rows(loop: Op, facts: Facts, aliasing: Aliasing) -> bool:
    if facts.in_parallel_region:
        return False
    trial = Rewriter()
    trial.builder.scope.facts = facts.child()
    trial.builder.forall([_nests(loop)[0].index(0)], lambda row: _emit_band(trial, loop, row, ONE))
    made = Block((), tuple(trial.builder.scope.ops), ())
    is_one_nest = [op.primitive for op in made.ops] == [arrays.FORALL]
    return is_one_nest and is_independent(made.ops[0], survey(made, facts), aliasing.may_overlap)


def _emit_band(rewriter: Rewriter, loop: Op, first: Index, count: Index) -> None:
    """The whole loop for some rows. Its temporaries exist already."""
    builder = rewriter.builder

    def emit_nest(nest: Op) -> None:
        sizes = [count, *map(rewriter.index, nest.sizes[1:])]
        builder.forall(sizes, lambda row, *rest: rewriter.inline(nest.body, [first + row, *rest]))

    def step(number: Index) -> None:
        rewriter.bind(loop.body.params, [number])
        for op in loop.body.ops:
            if op.primitive is arrays.FORALL:
                emit_nest(op)
            elif op.primitive is not memory.ALLOC:
                rewriter.emit_all([op])

    builder.in_turn(rewriter.index(loop.index(0)), step)


class _Bander(Rewriter):
    def __init__(self, loops: set[Op]) -> None:
        super().__init__()
        self._loops = loops

    def visit(self, op: Op) -> Operands:
        if op not in self._loops:
            return self.copy(op)
        has_steps = self.builder.apply("less", 0, self.index(op.index(0)))  # or else its sizes may mean nothing
        self.builder.when(has_steps, lambda: self._in_bands(op))
        return []

    def _in_bands(self, op: Op) -> None:
        builder, (rows, *rest) = self.builder, map(self.index, _nests(op)[0].sizes)
        self.emit_all(inner for inner in op.body.ops if inner.primitive is memory.ALLOC)
        height = builder.named(forms.ceildiv(_ROWS, forms.maximum(1, product(rest))))

        def band(number: Index) -> None:
            _emit_band(self, op, number * height, builder.named(forms.minimum(height, rows - number * height)))

        builder.forall([forms.ceildiv(rows, height)], band)
