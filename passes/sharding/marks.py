"""Reads the `split` marks that `msc.shard` leaves, and pins them to their tensors."""

from collections.abc import Mapping
from dataclasses import replace

from msc.compiler.ir.nodes import Block, Module, Op, Operand
from msc.compiler.ir.scope import Scope
from msc.compiler.ir.types import Tensor
from msc.compiler.ir.values import Value
from msc.compiler.primitives import memory
from msc.compiler.primitives.collectives import MARKS, SPLIT, UNSPLIT, WHOLE_SIZE
from msc.passes.rewriter import Operands, Rewriter, map_functions
from msc.passes.sharding.layouts import Axis, Cut, Layout

Request = tuple[Op, int]  # a mark, and one of the axes that it splits
Mesh = Mapping[Request, Axis]


def requests_in(module: Module) -> dict[Request, int]:
    """Each with its number of parts."""
    marks = (op for op in module.walk() if op.primitive in MARKS)
    return {(op, at): parts for op in marks for at, parts in enumerate(op.attributes["parts"])}


def cuts_of(mark: Op, mesh: Mesh) -> list[Cut]:
    axes = range(len(mark.attributes["parts"]))
    return [Cut.of(mesh[mark, at], mark.index(2 + 2 * at), mark.index(3 + 2 * at)) for at in axes]


def part_layout(mark: Op, mesh: Mesh) -> Layout:
    """That of a `from_part` or a `to_part`, whose array is contiguous."""
    return Layout(mark.index(1), tuple(cuts_of(mark, mesh)))


def pin_marks(module: Module) -> Module:
    """Later uses of a marked tensor go through its mark, which keeps fusion from reaching past that."""
    return map_functions(module, lambda function: _Pinner().function(function), [SPLIT])


def erase_marks(module: Module) -> Module:
    return map_functions(module, lambda function: _Eraser().function(function), [SPLIT, WHOLE_SIZE])


def disown_marks(module: Module) -> Module:
    """For a module in which no strategy has any effect, so that the build can say so."""
    return erase_marks(map_functions(module, lambda function: _Disowner().function(function), [SPLIT]))


class _Disowner(Rewriter):
    def visit(self, op: Op) -> Operands:
        if op.primitive is SPLIT and op.attributes["parts"]:
            self.builder.emit(UNSPLIT, [], attributes={"reason": "no array operation reads what this splits"})
        return self.copy(op)


class _Eraser(Rewriter):
    def visit(self, op: Op) -> Operands:
        return self.operands(op.operands[: len(op.results)]) if op.primitive in (SPLIT, WHOLE_SIZE) else self.copy(op)


class _Pinner(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self._unused: dict[Value, tuple[Operand, Scope]] = {}  # thawed refs, each with its tensor
        self._widenings: dict[Operand, Op] = {}  # weights that are stored in fewer bits, each with what decodes it

    def region(self, block: Block, scope: Scope, arguments: Operands | None = None) -> Block:
        outside = {value: self.mapping[value] for value in block.uses if value in self.mapping}
        made = super().region(block, scope, arguments)
        self.mapping.update(outside)
        return made

    def visit(self, op: Op) -> Operands:
        for value in op.uses:
            self._unused.pop(value, None)
        if op.primitive is memory.THAW:
            self._unused[op.result] = op.operands[0], self.builder.scope
        elif "virtual" in op.attributes:
            self._widenings[op.result] = op
        tensor = op.operands[0] if op.primitive is SPLIT and not op.results else None
        if not isinstance(tensor, Value) or not isinstance(tensor.type, Tensor):
            return self.copy(op)
        if (widening := self._widenings.get(tensor)) is not None:  # it is the stored numbers that are split
            numbers = next(each.operands[0] for each in widening.body.ops if each.primitive is memory.LOAD)
            self.visit(replace(op, operands=(numbers, *op.operands[1:])))
            (self.mapping[tensor],) = self.copy(widening)
            return []
        (self.mapping[tensor],) = self.copy(replace(op, results=(Value(tensor.type),)))
        for ref, source in self._unused.items():
            if source == (tensor, self.builder.scope):
                self.mapping[ref] = self.builder.thaw(self.mapping[tensor])
        return []
