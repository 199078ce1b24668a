"""Has the first rank alone call back into the host, and tell the others what it got."""

from collections.abc import Callable

from msc.compiler.builder import as_index
from msc.compiler.ir import forms
from msc.compiler.ir.index import ONE, ZERO, Index
from msc.compiler.ir.nodes import Op, Operand
from msc.compiler.primitives.collectives import ALL_GATHER
from msc.compiler.primitives.externs import LINKED, RECEIVE_ARRAY, is_for_host
from msc.compiler.primitives.rules import numbers_of
from msc.passes.rewriter import Operands
from msc.passes.sharding.moves import Move, Mover


def is_of_callback(op: Op) -> bool:
    return is_for_host(op) and not op.attributes["name"].startswith(LINKED)


def on_first_rank(mover: Mover, op: Op, emit: Callable[[], Operands]) -> Operands:
    builder = mover.builder

    def nothing() -> Operands:
        is_array = op.attributes["name"] == RECEIVE_ARRAY
        return [builder.alloc(numbers_of(result), [0]) if is_array else ZERO for result in op.results]

    def broadcast(array: Operand, length: Index) -> Operand:
        held = (ZERO, length - length * forms.minimum(mover.rank, 1))
        return mover.emit(Move(ALL_GATHER, frozenset([mover.everyone]), (length,), (held,), ((ZERO, length),)), array)

    def number(own: Operand) -> Index:
        return as_index(builder.load(broadcast(builder.build([], lambda: own), ONE), 0))

    got = builder.branch(builder.apply("equal", mover.rank, 0), emit, nothing)
    if op.attributes["name"] == RECEIVE_ARRAY:
        return [builder.thaw(broadcast(got[0], number(builder.length(got[0]))))]
    return list(map(number, got))
