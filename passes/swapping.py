"""Runs a time loop that swaps its buffers in pairs of steps, so that each array has one name and it can be tiled."""

from msc.compiler.ir import forms
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Effect, Function, Module, Op
from msc.compiler.ir.types import Ref
from msc.compiler.ir.values import TRUE
from msc.compiler.primitives import arrays, control
from msc.passes.analysis.cost import size
from msc.passes.options import Options
from msc.passes.rewriter import Operands, Rewriter, map_functions

_MAX_BODY = 150


def unroll_swaps(module: Module, options: Options) -> Module:
    def change(function: Function) -> Function:
        return _Unroller().function(function) if any(map(_swaps, function.body.walk())) else function

    return module if options.machine.gpu else map_functions(module, change, [arrays.FORALL])


def _swaps(loop: Op) -> bool:
    """It carries only arrays, and after two steps each is back where it was."""
    if loop.primitive is not control.FOR or not loop.results or loop.effects & (Effect.RAISE | Effect.IO):
        return False
    (go_on, *following), carried = loop.body.yields, loop.body.params[1:]
    if go_on != TRUE or size(loop.body) > _MAX_BODY or not all(isinstance(each.type, Ref) for each in carried):
        return False
    moves: dict[object, object] = dict(zip(carried, following, strict=True))
    has_sweep = any(op.primitive is arrays.FORALL for op in loop.body.ops)
    return has_sweep and all(moves.get(moves[each]) is each for each in carried)


class _Unroller(Rewriter):
    def visit(self, op: Op) -> Operands:
        if not _swaps(op):
            return self.copy(op)
        steps, initial, step = forms.maximum(0, self.index(op.index(0))), self.operands(op.operands[1:]), self.plainly()

        def pair(number: Index) -> Operands:
            step.inline(op.body, [2 * number + 1, *step.inline(op.body, [2 * number, *initial])[1:]])
            return []

        self.builder.loop(forms.floordiv(steps, 2), [], pair)
        is_odd = self.builder.apply("equal", forms.mod(steps, 2), 1)
        return self.builder.branch(is_odd, lambda: step.inline(op.body, [steps - 1, *initial])[1:], lambda: initial)
