"""Gives a loop a copy of an argument that it replaces or updates. The caller's array is whole; a copy can be split."""

from dataclasses import replace

from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Effect, Function, Module, Op, Operand, in_order
from msc.compiler.ir.types import Ref, Tensor
from msc.compiler.ir.values import Value
from msc.compiler.primitives import control, memory
from msc.compiler.primitives.collectives import SPLIT, WHOLE_ARGUMENT
from msc.compiler.primitives.rules import numbers_of
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.rewriter import Operands, Rewriter, map_functions


def copy_arguments(module: Module) -> Module:
    """This uses up the marks that give the arguments' lengths."""
    aliasing = Aliasing(module)
    return map_functions(module, lambda function: _Copier(function, aliasing).function(function), [SPLIT])


class _Copier(Rewriter):
    def __init__(self, function: Function, aliasing: Aliasing) -> None:
        super().__init__()
        self._aliasing = aliasing
        self._refs = {op.result: op.operands[0] for op in function.body.ops if op.primitive is memory.FREEZE}
        self._marked = {op.operands[0] for op in function.body.walk() if _asks(op)}
        self._read: dict[Operand, Op] = {}  # the arguments that are only read, each with the mark that measures it
        self._written: dict[Value, Op] = {}  # likewise, those that are written and marked, and not already copied

    def visit(self, op: Op) -> Operands:
        if WHOLE_ARGUMENT in op.attributes:
            if isinstance(array := op.operands[0], Value) and array in self._refs:
                self._read[self._refs[array]] = op
            elif isinstance(array, Value) and isinstance(array.type, Ref) and array in self._marked:
                self._written[array] = op
            return []
        if op.primitive not in control.LOOPS:
            return self.copy(op)
        updated = (ref for ref in in_order(op.uses & self._written.keys()) if self._can_wait(ref, op))
        if (ref := next(updated, None)) is not None:
            return self._on_copy(op, ref)
        return self.copy(replace(op, operands=tuple(self._first_value(op, each) for each in op.operands)))

    def _copied(self, mark: Op) -> Operand:
        array, length = self.operand(mark.operands[0]), self.index(mark.index(1))
        return self.builder.thaw(self.builder.build([length], lambda at: self.builder.load(array, at)))

    def _first_value(self, loop: Op, operand: Operand) -> Operand:
        mark = self._read.get(operand)
        is_split = mark is not None and (mark.operands[0] in self._marked or any(map(_asks, loop.walk())))
        return self._copied(mark) if mark and is_split else operand

    def _can_wait(self, ref: Value, loop: Op) -> bool:
        """Whether nobody can tell if the loop's writes reach the argument only when it ends."""
        plain = [op for op in loop.walk() if not op.regions and op.primitive is not SPLIT]
        if any(op.effects & (Effect.RAISE | Effect.IO) for op in plain) or not self._aliasing.may_write(loop, ref):
            return False
        passed = (each for op in loop.walk() for region in op.regions for each in (*op.operands, *region.yields))
        is_carried = any(isinstance(each.type, Ref) and self._aliasing.may_overlap(each, ref) for each in passed)
        return not is_carried and all(self._aliasing.is_only_accessed(ref, op) for op in plain)

    def _on_copy(self, loop: Op, ref: Value) -> Operands:
        builder, mark, given = self.builder, self._written.pop(ref), self.operand(ref)
        self.mapping[ref] = own = self._copied(mark)
        results, tensor, length = self.visit(loop), Tensor(numbers_of(ref)), self.index(mark.index(1))
        (final,) = builder.emit(memory.FREEZE, [own], [tensor])
        (whole,) = builder.emit(SPLIT, [final, length], [tensor], attributes={"parts": ()})

        def write_back(at: Index) -> None:
            builder.store(given, at, builder.load(whole, at))

        builder.forall([length], write_back)
        self.mapping[ref], self._written[ref] = given, mark
        return results


def _asks(op: Op) -> bool:
    return op.primitive is SPLIT and bool(op.attributes["parts"])
