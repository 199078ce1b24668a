"""Puts a loop nest in an order that depends on what it computes, not on how its author spelled it."""

import zlib
from collections.abc import Iterable
from dataclasses import replace

from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Block, Effect, Op, Operand, in_order, values_of
from msc.compiler.ir.types import I64
from msc.compiler.ir.values import Value
from msc.compiler.primitives.scalar_functions import COMMUTATIVE


def canonical_order(loop: Op) -> tuple[Op, list[Value]]:
    """The reordered loop, and its outside values: integers first, the others in order of use."""
    ordered = _Orderer().op(loop)
    used = (operand for op in ordered.walk() for operand in op.operands if operand in loop.uses)
    others = dict.fromkeys([*values_of(used), *in_order(loop.uses)])
    return ordered, [
        *in_order(value for value in loop.uses if value.type is I64),
        *(v for v in others if v.type is not I64),
    ]


class _Orderer:
    def __init__(self) -> None:
        self._shapes: dict[Value, int] = {}  # a hash of how each value is computed

    def _shape(self, operand: Operand) -> int:
        if isinstance(operand, Value):
            return self._shapes.get(operand, 0)
        text = repr(sorted((len(m), c) for m, c in operand.terms) if isinstance(operand, Index) else operand)
        return zlib.crc32(text.encode())

    def op(self, op: Op) -> Op:
        regions, operands = tuple(map(self._block, op.regions)), op.operands
        if op.primitive.name in COMMUTATIVE:
            operands = tuple(sorted(operands, key=self._shape))
        parts = [*operands, *(item for region in regions for item in region.yields)]
        shape = zlib.crc32(repr((op.primitive.name, list(map(self._shape, parts)))).encode())
        self._shapes.update(dict.fromkeys(op.results, shape))
        return replace(op, operands=operands, regions=regions)

    def _block(self, block: Block) -> Block:
        """Between writes, operations come depth first, in the order in which they are needed."""
        ordered: list[Op] = []
        waiting: dict[Value, Op] = {}
        for op in map(self.op, block.ops):
            if op.effects & Effect.OBSERVABLE:
                ordered += [*_needed(waiting, op.operands), *_needed(waiting, list(waiting)), op]
            else:
                waiting.update(dict.fromkeys(op.results, op))
        return Block(block.params, (*ordered, *_needed(waiting, block.yields)), block.yields)


def _needed(waiting: dict[Value, Op], operands: Iterable[Operand]) -> list[Op]:
    """Takes from `waiting` what the operands need, each operation after its own needs."""
    taken: list[Op] = []
    stack: list[Value | Op] = list(reversed(_mentioned(operands)))
    while stack:
        item = stack.pop()
        if isinstance(item, Op):
            taken.append(item)
        elif (op := waiting.get(item)) is not None:
            for result in op.results:
                del waiting[result]
            stack += [op, *reversed([*_mentioned(op.operands), *in_order(op.uses)])]
    return taken


def _mentioned(operands: Iterable[Operand]) -> list[Value]:
    return [value for operand in operands for value in in_order(values_of([operand]))]
