"""Writes every collective in terms of the runtime's one exchange of boxes.

Totals are formed here, in the order of the ranks, so that every rank gets the same bits over any transport.
"""

from collections.abc import Sequence

from msc.compiler.builder import as_index
from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index, IndexLike, product
from msc.compiler.ir.nodes import Module, Op, Operand
from msc.compiler.ir.types import I64, Ref, Tensor
from msc.compiler.primitives import collectives, memory
from msc.compiler.primitives.collectives import Side, sides_of
from msc.compiler.primitives.externs import EXCHANGE, EXTERN
from msc.compiler.primitives.rules import numbers_of
from msc.passes.rewriter import Operands, Rewriter, map_functions

_MAX_AT_ONCE = 1 << 13  # elements; beyond this many, each rank adds up only a part, and those are then gathered
_MAX_UNROLLED = 8


def expand_collectives(module: Module) -> Module:
    gone = (*collectives.COLLECTIVES, collectives.UNSPLIT)
    return map_functions(module, lambda function: _Expander().function(function), gone)


class _Expander(Rewriter):
    def visit(self, op: Op) -> Operands:
        if op.primitive not in collectives.COLLECTIVES:
            return [] if op.primitive is collectives.UNSPLIT else self.copy(op)
        array, (group, *numbers) = self.operand(op.operands[0]), list(map(as_index, self.operands(op.operands[1:])))
        if op.primitive in collectives.MOVING:
            return [self._exchange(array, group, sides_of(numbers))]
        member, sides, members = numbers[0], sides_of(numbers[1:]), op.attributes["members"]
        length = product(side.size for side in sides)
        is_small = members == 2 or self.builder.facts.at_most(length * members, _MAX_AT_ONCE)
        if op.primitive is collectives.REDUCE_SCATTER or is_small:
            return [self._total(op, array, group, member, sides)]
        own = [forms.floordiv(length * at, members) for at in (member, member + 1)]
        part = self._total(op, array, group, member, [Side(length, ZERO, length, *own)])
        return [self._exchange(part, group, [Side(length, own[0], own[1], ZERO, length)])]

    def _total(self, op: Op, terms: Operand, group: Index, member: Index, sides: Sequence[Side[Index]]) -> Operand:
        builder, members, reducer = self.builder, op.attributes["members"], op.attributes["op"]
        stack = self._exchange(
            terms, group, [Side(Index.of(members), member, member + 1, ZERO, Index.of(members)), *sides]
        )
        length = product(side.wanted_to - side.wanted_from for side in sides)

        def element(at: Index) -> Operand:
            def added(other: Index, so_far: Operand) -> list[Operand]:
                return [builder.apply(reducer, so_far, builder.load(stack, (other + 1) * length + at))]

            total = builder.load(stack, at)
            if members > _MAX_UNROLLED:
                return builder.loop(members - 1, [total], added)[0]
            for other in range(members - 1):
                (total,) = added(Index.of(other), total)
            return total

        return builder.build([length], element)

    def _exchange(self, array: Operand, group: Index, sides: Sequence[Side[Index]]) -> Operand:
        builder, dtype = self.builder, numbers_of(array)
        line = builder.location.line if builder.location else 0
        numbers: list[IndexLike] = [line, dtype.bytes, group, *(number for side in sides for number in side)]
        request = builder.alloc(I64, [len(numbers)])
        for at, number in enumerate(numbers):
            builder.store(request, at, number)
        (got,) = builder.emit(EXTERN, [array, request], [Ref(dtype)], attributes={"name": EXCHANGE})
        return builder.emit(memory.FREEZE, [got], [Tensor(dtype)])[0]
