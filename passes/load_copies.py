"""Copies what some loads of a loop read before the loop starts, and has them read the copies."""

from collections.abc import Mapping, Sequence

from msc.compiler.builder import Builder
from msc.compiler.ir.index import Index, row_major
from msc.compiler.ir.nodes import Block, Op, Operand
from msc.compiler.ir.scope import as_operand
from msc.passes.analysis.survey import Range
from msc.passes.rewriter import Operands, Rewriter


class LoadCopier(Rewriter):
    def __init__(self, builder: Builder | None = None) -> None:
        super().__init__(builder)
        self.copies: dict[Op, tuple[Operand, Index]] = {}

    def with_copies(self, loop: Op, loads: Mapping[Op, Sequence[Range]]) -> Operands:
        """Emits the loop. Each load's copy is row-major over the given axes, which are all that it depends on."""
        self.copies = {load: self._copy_of(load, axes) for load, axes in loads.items()}
        results = self.copy(loop)
        self.copies = {}
        return results

    def _copy_of(self, load: Op, axes: Sequence[Range]) -> tuple[Operand, Index]:
        indices, sizes = tuple(index for index, _ in axes), [size for _, size in axes]
        reader = Block(indices, (load,), (as_operand(load.result),))
        copy = self.builder.build([*map(self.index, sizes)], lambda *at: self.forked().inline(reader, at)[0])
        return copy, row_major(indices, sizes)

    def visit(self, op: Op) -> Operands:
        if op not in self.copies:
            return self.copy(op)
        copy, position = self.copies[op]
        return [self.builder.load(copy, self.index(position))]
