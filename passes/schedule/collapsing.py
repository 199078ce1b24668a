"""Merges the axes of a parallel loop that it only ever uses as one."""

import itertools

from msc.compiler.ir.index import ONE, ZERO
from msc.compiler.ir.nodes import Module, Op
from msc.compiler.primitives import arrays
from msc.passes.analysis.positions import moves_as_one
from msc.passes.analysis.survey import ranges
from msc.passes.rewriter import Operands, Rewriter, map_functions


class _Collapser(Rewriter):
    def visit(self, op: Op) -> Operands:
        if op.primitive not in (arrays.FORALL, arrays.REDUCE, arrays.BUILD) or len(op.operands) < 2:
            return self.copy(op)
        axes = ranges(op)
        # A merged axis is 0 throughout, and the last of its run covers the run's whole size.
        merged = [moves_as_one(op.body, outer[0], inner) for outer, inner in itertools.pairwise(axes)] + [False]
        sizes, size = [], ONE
        for (_, extent), is_merged in zip(axes, merged, strict=True):
            size *= self.index(extent)
            if not is_merged:
                sizes.append(size)
                size = ONE
        scope = self.builder.open_domain(sizes)
        indices = iter(scope.arguments)
        body = self.region(op.body, scope, [ZERO if is_merged else next(indices) for is_merged in merged])
        return self.builder.emit(op.primitive, sizes, [result.declared for result in op.results], [body], op.attributes)


def collapse_axes(module: Module) -> Module:
    return map_functions(module, _Collapser().function, arrays.PARALLEL)
