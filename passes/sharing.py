"""Common subexpressions among operations with regions. The builder already shares all the others."""

from msc.compiler.ir.nodes import Effect, Module, Op
from msc.compiler.ir.printer import fingerprint
from msc.compiler.primitives import arrays, control
from msc.passes.rewriter import Operands, Rewriter, map_functions


class _Sharer(Rewriter):
    def visit(self, op: Op) -> Operands:
        scope = self.builder.scope
        before = len(scope.ops)
        results = self.copy(op)
        made = scope.ops[-1] if len(scope.ops) > before else None
        if made is None or not made.regions or made.primitive is not op.primitive or made.effects & ~Effect.READ:
            return results
        if len(results) != len(made.results) or list(results) != list(map(self.builder.current, made.results)):
            return results
        if made.primitive is arrays.BUILD and not made.body.ops:  # filling an array again is quicker than copying it
            return results
        key = fingerprint(made)
        if (earlier := scope.lookup(key)) is not None:
            return earlier
        (scope.reads if made.effects else scope.pure)[key] = tuple(results)
        return results


def share_subexpressions(module: Module) -> Module:
    return map_functions(module, lambda function: _Sharer().function(function), (*arrays.PARALLEL, *control.LOOPS))
