"""Cuts a large reduction into parts that threads can share. The parts don't depend on the number of threads."""

from msc.compiler.ir import forms
from msc.compiler.ir.index import Index, product
from msc.compiler.ir.nodes import Module, Op, Operand
from msc.compiler.primitives import arrays, control
from msc.passes.analysis.cost import weight
from msc.passes.rewriter import Operands, Rewriter, map_functions

_PARTS = 32
_MIN_WORK = 1 << 17
_MAX_LOOP_DEPTH = 1  # deeper, the loops around it are where the work is


class _Splitter(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self._depth = 0

    def visit(self, op: Op) -> Operands:
        if op.primitive is arrays.REDUCE and self._depth <= _MAX_LOOP_DEPTH:
            is_large = self.builder.apply("less", _MIN_WORK // max(weight(op.body), 1), self.index(product(op.sizes)))
            return self.builder.branch(
                is_large, lambda: [self._in_parts(op)], lambda: self._nested(op, _MAX_LOOP_DEPTH + 1)
            )
        return self._nested(
            op, _MAX_LOOP_DEPTH + 1 if op.primitive in arrays.PARALLEL else op.primitive in control.LOOPS
        )

    def _nested(self, op: Op, levels: int) -> Operands:
        self._depth += levels
        results = self.copy(op)
        self._depth -= levels
        return results

    def _in_parts(self, op: Op) -> Operand:
        builder, reducer = self.builder, op.attributes["op"]
        first, *rest = map(self.index, op.sizes)
        length = forms.ceildiv(first, _PARTS)

        def part(number: Index) -> Operand:
            start = number * length
            size = forms.maximum(0, forms.minimum(length, first - start))
            return builder.reduce(
                reducer, [size, *rest], lambda at, *others: self.inline(op.body, [start + at, *others])[0]
            )

        self._depth += _MAX_LOOP_DEPTH + 1
        parts = builder.build([_PARTS], part)
        self._depth -= _MAX_LOOP_DEPTH + 1
        return builder.reduce(reducer, [_PARTS], lambda number: builder.load(parts, number))


def split_reductions(module: Module) -> Module:
    return map_functions(module, _Splitter().function)
