"""Cuts a large reduction into parts that threads can share. The parts don't depend on the number of threads."""

from msc.compiler.ir.index import Index, product
from msc.compiler.ir.nodes import Module, Op, Operand
from msc.compiler.ir.types import I64, is_counted
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory
from msc.passes.analysis.cost import weight
from msc.passes.analysis.positions import part_of
from msc.passes.rewriter import Operands, Rewriter, map_functions

_MAX_LOOP_DEPTH = 1  # deeper, the loops around it are where the work is


class _Splitter(Rewriter):
    """On a GPU the parts are a kernel, and the host adds them up."""

    def __init__(self, on_gpu: bool) -> None:
        super().__init__()
        self._on_gpu = on_gpu
        self._parts, self._min_work = (512, 0) if on_gpu else (32, 1 << 17)

    def visit(self, op: Op) -> Operands:
        if op.primitive is arrays.REDUCE and "rare" not in op.attributes and self._splits(op):
            is_large = self.builder.apply(
                "less", self._min_work // max(weight(op.body), 1), self.index(product(op.sizes))
            )
            return self.builder.branch(is_large, lambda: [self._in_parts(op)], lambda: self.plainly().copy(op))
        if op.primitive in arrays.PARALLEL:
            return self.plainly().copy(op)
        return self.copy(op)

    def _splits(self, op: Op) -> bool:
        """The check of an argument's indices stays where the argument is, so that the GPU need not be waited for."""
        if not self._on_gpu:
            return self.loop_depth <= _MAX_LOOP_DEPTH and len(op.results) == 1
        sources = [
            self.builder.definitions.get(ref)
            for ref in self.operands(op.uses)
            if isinstance(ref, Value) and is_counted(ref.type)
        ]
        reads_arguments = all(source is not None and source.primitive is control.INPUT for source in sources)
        return not (
            reads_arguments and all(inner.result.type is I64 for inner in op.walk() if inner.primitive is memory.LOAD)
        )

    def _in_parts(self, op: Op) -> Operand:
        builder, reducer = self.builder, op.attributes["op"]
        first, *rest = map(self.index, op.sizes)

        def part(number: Index) -> Operand:
            start, size = part_of(first, self._parts, number)
            return builder.reduce(
                reducer, [size, *rest], lambda at, *others: self.plainly().inline(op.body, [start + at, *others])[0]
            )

        parts = builder.build([self._parts], part)
        return builder.reduce(reducer, [self._parts], lambda number: builder.load(parts, number))


def split_reductions(module: Module) -> Module:
    return map_functions(module, lambda function: _Splitter(function.gpu).function(function), [arrays.REDUCE])
