"""Replaces a short branch in a loop by selects, so that a condition on the data costs no misprediction.

LLVM does this itself unless an arm can raise, as one with the overflow check of Python's ints can.
"""

from msc.compiler.ir.nodes import Block, Module, Op, Operand
from msc.compiler.ir.types import DType
from msc.compiler.primitives import control
from msc.compiler.primitives.scalar_functions import ScalarFunction
from msc.passes.analysis.cost import weight
from msc.passes.rewriter import Operands, Rewriter, map_functions

_MAX_WEIGHT = 8


def flatten_branches(module: Module) -> Module:
    return map_functions(module, _Flattener().function, control.LOOPS)


def _is_short(branch: Op) -> bool:
    """Both arms compute numbers, and little else."""
    ops = [op for arm in branch.regions for op in arm.ops]
    is_plain = all(isinstance(op.primitive, ScalarFunction) or op.primitive is control.CHECK for op in ops)
    has_numbers = len(branch.results) == 1 and isinstance(branch.result.type, DType)
    return is_plain and has_numbers and bool(branch.effects) and sum(map(weight, branch.regions)) <= _MAX_WEIGHT


class _Flattener(Rewriter):
    def visit(self, op: Op) -> Operands:
        if op.primitive is not control.IF or not _is_short(op):
            return self.copy(op)
        condition = self.operand(op.operands[0])
        then = self._speculate(op.regions[0], self.builder.apply("invert", condition))
        return [self.builder.apply("select", condition, then, self._speculate(op.regions[1], condition))]

    def _speculate(self, arm: Block, is_skipped: Operand) -> Operand:
        for op in arm.ops:
            if op.primitive is control.CHECK:
                holds, *numbers = self.operands(op.operands)
                self.builder.location = op.location
                with self.builder.inside(failed := self.builder.open()):
                    self.builder.emit(op.primitive, [is_skipped, *numbers], attributes=op.attributes)
                arms = [self.builder.close(failed), Block((), (), ())]
                self.builder.emit(control.IF, [self.builder.apply("invert", holds)], [], arms, {"rare": True})
            else:
                self.emit_all([op])
        return self.operand(arm.yields[0])
