"""Cuts a large reduction into parts that threads can share. The parts don't depend on the number of threads."""

from msc.compiler.ir.index import Index, product
from msc.compiler.ir.nodes import Module, Op
from msc.compiler.ir.types import I64, DType, is_counted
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
            return self.builder.branch(is_large, lambda: self._in_parts(op), lambda: self.plainly().copy(op))
        if op.primitive in arrays.PARALLEL:
            return self.plainly().copy(op)
        return self.copy(op)

    def _splits(self, op: Op) -> bool:
        """The check of an argument's indices stays where the argument is, so that the GPU need not be waited for."""
        if not self._on_gpu:
            return self.loop_depth <= _MAX_LOOP_DEPTH
        sources = [
            self.builder.definitions.get(ref)
            for ref in self.operands(op.uses)
            if isinstance(ref, Value) and is_counted(ref.type)
        ]
        reads_arguments = all(source is not None and source.primitive is control.INPUT for source in sources)
        return not (
            reads_arguments and all(inner.result.type is I64 for inner in op.walk() if inner.primitive is memory.LOAD)
        )

    def _in_parts(self, op: Op) -> Operands:
        builder, reducer, dtype = self.builder, op.attributes["op"], op.results[0].type
        assert isinstance(dtype, DType)
        first, *rest = map(self.index, op.sizes)
        starts = range(0, len(op.results) * self._parts, self._parts)
        parts = builder.alloc(dtype, [len(op.results) * self._parts])

        def part(number: Index) -> None:
            start, size = part_of(first, self._parts, number)
            totals = builder.reduce_together(
                reducer, [size, *rest], lambda at, *others: self.plainly().inline(op.body, [start + at, *others])
            )
            for place, total in zip(starts, totals, strict=True):
                builder.store(parts, place + number, total)

        builder.forall([self._parts], part)
        return builder.reduce_together(reducer, [self._parts], lambda n: [builder.load(parts, at + n) for at in starts])


def split_reductions(module: Module) -> Module:
    return map_functions(module, lambda function: _Splitter(function.gpu).function(function), [arrays.REDUCE])
