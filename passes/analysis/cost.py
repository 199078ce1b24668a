"""Rough costs, in simple instructions on one element."""

from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index, product
from msc.compiler.ir.nodes import Block, Op
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control
from msc.compiler.primitives.scalar_functions import NATIVE, ScalarFunction

_SLOW = {"divide": 5, "sqrt": 5, "quotient": 30, "truncated_remainder": 30}
_ELEMENTARY = 16
_UNKNOWN_TRIPS = 32


def weight(block: Block) -> int:
    """The cost of a block, guessing the trip counts that aren't constant."""
    return work(block, frozenset()).constant_term


def work(block: Block, known: frozenset[Value]) -> Index:
    """The cost of a block in terms of the `known` values."""
    return sum((op_work(op, known) for op in block.ops), ZERO)


def op_work(op: Op, known: frozenset[Value]) -> Index:
    if isinstance(op.primitive, ScalarFunction):
        return Index.of(_SLOW.get(op.primitive.name, 1) if op.primitive.name in NATIVE else _ELEMENTARY)
    inner = sum((work(region, known) for region in op.regions), ZERO) + 1
    if op.primitive is control.WHILE:
        return inner * _UNKNOWN_TRIPS
    counts = op.sizes if op.primitive in arrays.PARALLEL else [op.index(0)] if op.primitive is control.FOR else []
    return inner * product(trips(count, known) for count in counts)


def trips(count: Index, known: frozenset[Value]) -> Index:
    if count.values <= known:
        return count
    at_first = forms.substitute(count, lambda f: ZERO if isinstance(f, Value) and f not in known else None)
    return forms.maximum(at_first, _UNKNOWN_TRIPS)


def size(block: Block) -> int:
    """The number of operations, as a measure of code."""
    return sum(1 for _ in block.walk())
