"""Cuts a large reduction into parts that threads can share. The parts don't depend on the number of threads."""

from collections.abc import Callable

from msc.compiler.ir.index import Index, product
from msc.compiler.ir.nodes import Module, Op
from msc.compiler.ir.types import DType
from msc.compiler.primitives import arrays
from msc.passes.analysis.cost import weight
from msc.passes.analysis.positions import part_of
from msc.passes.rewriter import Operands, Rewriter, map_functions

_PARTS, _MIN_WORK = 32, 1 << 17
_MAX_LOOP_DEPTH = 1  # deeper, the loops around it are where the work is


def in_parts(rewriter: Rewriter, op: Op, count: int) -> Callable[[], Operands]:
    """Emits a forall that reduces each part, and gives what emits the reduction of the parts."""
    builder, reducer, dtype = rewriter.builder, op.attributes["op"], op.results[0].type
    assert isinstance(dtype, DType)
    first, *rest = map(rewriter.index, op.sizes)
    starts = range(0, len(op.results) * count, count)
    parts = builder.alloc(dtype, [len(op.results) * count])

    def part(number: Index) -> None:
        start, size = part_of(first, count, number)
        totals = builder.reduce_together(
            reducer, [size, *rest], lambda at, *others: rewriter.inline(op.body, [start + at, *others])
        )
        for place, total in zip(starts, totals, strict=True):
            builder.store(parts, place + number, total)

    builder.forall([count], part)
    return lambda: builder.reduce_together(reducer, [count], lambda n: [builder.load(parts, at + n) for at in starts])


class _Splitter(Rewriter):
    def visit(self, op: Op) -> Operands:
        if op.primitive is arrays.REDUCE and "rare" not in op.attributes and self.loop_depth <= _MAX_LOOP_DEPTH:
            is_large = self.builder.apply("less", _MIN_WORK // max(weight(op.body), 1), self.index(product(op.sizes)))
            plain = self.plainly()
            return self.builder.branch(is_large, lambda: in_parts(plain, op, _PARTS)(), lambda: plain.copy(op))
        if op.primitive in arrays.PARALLEL:
            return self.plainly().copy(op)
        return self.copy(op)


def split_reductions(module: Module) -> Module:
    return map_functions(module, lambda each: each if each.gpu else _Splitter().function(each), [arrays.REDUCE])
