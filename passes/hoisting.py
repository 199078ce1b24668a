"""Moves loop-invariant operations out of their loops."""

from dataclasses import replace

from msc.compiler.builder import as_index
from msc.compiler.ir.nodes import Effect, Module, Op
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.scalar_functions import ScalarFunction
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.rewriter import Operands, Rewriter, map_functions


def hoist_invariants(module: Module) -> Module:
    aliasing = Aliasing(module)
    return map_functions(module, lambda function: _Hoister(aliasing).function(function), control.LOOPS)


def _is_harmless(op: Op) -> bool:
    """Whether it can run where the program would not have run it."""
    return isinstance(op.primitive, ScalarFunction) or op.primitive in (
        memory.LENGTH,
        memory.FREEZE,
        memory.REINTERPRET,
    )


class _Hoister(Rewriter):
    """Each run lifts operations by one level."""

    def __init__(self, aliasing: Aliasing) -> None:
        super().__init__()
        self._aliasing = aliasing

    def visit(self, op: Op) -> Operands:
        if op.primitive not in (*control.LOOPS, arrays.BUILD, arrays.REDUCE, arrays.FORALL):
            return self.copy(op)
        hoisted = self._invariants(op)
        lighter = replace(
            op, regions=(replace(op.body, ops=tuple(each for each in op.body.ops if each not in hoisted)),)
        )

        def run() -> Operands:
            self.emit_all(hoisted)
            return (
                self.operands(op.operands[len(op.operands) - len(op.results) :])
                if self.builder.scope.ended
                else self.copy(lighter)
            )

        if op.primitive is not control.FOR or all(map(_is_harmless, hoisted)):
            return run()
        count, *initial = self.operands(op.operands)
        return self.builder.branch(self.builder.apply("less", 0, as_index(count)), run, lambda: initial, op.results)

    def _invariants(self, loop: Op) -> list[Op]:
        """A check that stays may be all that makes a later access safe, so nothing but harmless work passes one."""
        varying, found = set(loop.body.params), []
        may_read = may_raise = loop.primitive in control.LOOPS
        for op in loop.body.ops:
            if not varying.isdisjoint(op.uses):
                moves = False
            elif op.primitive is control.CHECK:
                moves = may_raise
            else:
                moves = _is_harmless(op) or (may_read and self._is_worth_reading_once(op, loop))
            if moves:
                found.append(op)
            else:
                varying.update(op.results)
                may_read &= not op.effects & Effect.RAISE
                may_raise &= not op.effects & Effect.OBSERVABLE
        return found

    def _is_worth_reading_once(self, op: Op, loop: Op) -> bool:
        if op.effects & ~Effect.READ or self._aliasing.may_disturb(loop, op):
            return False
        # Filling an array with constants costs less than copying one that was filled before.
        return op.primitive is not arrays.BUILD or any(inner.primitive is memory.LOAD for inner in op.walk())
