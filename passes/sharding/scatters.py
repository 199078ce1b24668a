"""Finds the scatters in which each step has a row to itself, as in the gradient of `scores[arange(n), labels]`."""

from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Effect, Function, Module, Op
from msc.compiler.ir.values import TRUE
from msc.compiler.primitives import control, memory
from msc.compiler.primitives.collectives import MARKS
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.positions import split_at
from msc.passes.analysis.survey import accesses, survey
from msc.passes.rewriter import Operands, Rewriter, map_functions
from msc.passes.sharding.places import place_of


def free_scatters(module: Module) -> Module:
    """Each becomes a `forall`, which can be split."""
    aliasing = Aliasing(module)
    return map_functions(module, lambda function: _Freer(function, aliasing).function(function), MARKS)


class _Freer(Rewriter):
    def __init__(self, function: Function, aliasing: Aliasing) -> None:
        super().__init__()
        self._facts, self._aliasing = survey(function.body), aliasing

    def visit(self, op: Op) -> Operands:
        if op.primitive is not control.FOR or not self._keeps_to_rows(op):
            return self.copy(op)
        self.builder.forall([self.index(op.index(0))], lambda row: self.inline(op.body, [row]))
        return []

    def _keeps_to_rows(self, loop: Op) -> bool:
        body, found = loop.body, list(accesses(loop))
        writers = [op for op in body.ops if op.effects & ~Effect.READ]
        if body.yields != (TRUE,) or len(writers) != 1 or writers[0].primitive is not memory.STORE:
            return False
        ref, row = writers[0].operands[0], body.params[0]
        if ref not in loop.uses or not self._aliasing.is_only_accessed(ref, loop):
            return False
        places = [place_of(access, self._facts[access.op]) for access in found if access.array is ref]
        stride = places[0].position.stride(row)
        if stride is None or not stride.values <= loop.uses:
            return False
        rows = (split_at(place.position, stride, place.facts) for place in places)
        return all(parts is not None and parts[0] == Index.of(row) for parts in rows)
