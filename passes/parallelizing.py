"""Lifts the model's own loops into parallel ones where their iterations are independent."""

from collections.abc import Callable
from dataclasses import replace

from msc.compiler.ir import forms
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Block, Effect, Function, Module, Op, values_of
from msc.compiler.ir.scope import as_operand
from msc.compiler.ir.types import DType, is_counted
from msc.compiler.ir.values import TRUE
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.rules import element_of
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.dependence import is_independent
from msc.passes.analysis.survey import survey
from msc.passes.options import Options
from msc.passes.rewriter import Operands, Rewriter, map_functions

_PRIVATE = (arrays.BUILD, memory.ALLOC, memory.THAW)


def parallelize_loops(module: Module, options: Options, only: Callable[[Op], bool] = lambda loop: True) -> Module:
    aliasing = Aliasing(module)
    lifted = map_functions(
        module, lambda function: _Lifter(function, aliasing, options, only).function(function), [control.FOR]
    )
    return module if lifted is module else map_functions(lifted, _Merger().function)


class _Lifter(Rewriter):
    def __init__(self, function: Function, aliasing: Aliasing, options: Options, only: Callable[[Op], bool]) -> None:
        super().__init__()
        self._is_wanted = only
        self._facts, self._aliasing, self._options = survey(function.body), aliasing, options

    def visit(self, op: Op) -> Operands:
        if op.primitive is not control.FOR or op.body.yields[0] != TRUE or op.effects & (Effect.RAISE | Effect.IO):
            return self.copy(op)
        if not fits_in_a_kernel(op) or not self._is_wanted(op):
            return self.copy(op)
        count = [forms.maximum(0, self.index(op.index(0)))]
        if not op.results and is_independent(op, self._facts, self._aliasing.may_overlap):
            self.builder.forall(count, lambda index: self.inline(op.body, [index]))
            return []
        if (update := self._reduction(op)) is None:
            return self.copy(op)
        total = as_operand(op.body.params[1])
        term = next(operand for operand in update.operands if operand != total)
        body = Block(op.body.params[:1], tuple(each for each in op.body.ops if each is not update), (term,))
        reduced = self.builder.reduce(update.primitive.name, count, lambda index: self.inline(body, [index])[0])
        return [self.builder.apply(update.primitive.name, self.operand(op.operands[1]), reduced)]

    def _reduction(self, loop: Op) -> Op | None:
        """The update of a loop that only accumulates one value, if the order of its terms can't matter."""
        if len(loop.results) != 1 or loop.effects & ~Effect.READ:
            return None
        total = loop.body.params[1]
        users = [op for op in loop.body.ops if total in op.uses]
        if len(users) != 1 or (update := users[0]).primitive.name not in arrays.REDUCERS:
            return None
        others = [operand for operand in update.operands if operand != as_operand(total)]
        if len(others) != 1 or total in values_of(others) or loop.body.yields[1] != as_operand(update.result):
            return None
        if any(update.result in op.uses for op in loop.body.ops) or not isinstance(total.type, DType):
            return None
        is_exact = total.type.kind in "biu" or update.primitive.name not in ("add", "multiply")
        return update if is_exact or self._options.fast_math else None


def fits_in_a_kernel(loop: Op) -> bool:
    """It doesn't touch the heap, and its temporaries have the same size in every iteration."""
    for op in loop.body.walk():
        arrays_used = [operand for operand in op.operands if is_counted(operand.type)]
        is_access = op.primitive in (memory.LOAD, memory.STORE)
        if op.primitive in _PRIVATE:
            if not loop.uses.issuperset(values_of(o for o in op.operands if isinstance(o, Index))):
                return False
            is_from_outside = op.primitive is memory.THAW and op.operands[0] in loop.uses  # so of an unknown size
            if is_from_outside or not isinstance(element_of(op.result), DType):
                return False
        elif op.primitive is memory.FREEZE and op.operands[0] not in loop.uses:
            continue
        elif any(is_counted(result.type) for result in op.results) or len(arrays_used) > is_access:
            return False
    return True


class _Merger(Rewriter):
    """A forall that holds only another, over sizes that don't depend on it, is one forall."""

    def visit(self, op: Op) -> Operands:
        while op.primitive is arrays.FORALL and op.body.ops and (inner := op.body.ops[-1]).primitive is arrays.FORALL:
            before = op.body.ops[:-1]
            if not op.uses.issuperset(values_of(inner.operands)) or any(
                each.regions or each.effects for each in before
            ):
                break
            body = Block((*op.body.params, *inner.body.params), (*before, *inner.body.ops), ())
            op = replace(op, operands=(*op.operands, *inner.operands), regions=(body,))
        return self.copy(op)
