"""Recognises a factor that is made from narrower numbers, which a product can keep as they are until it multiplies."""

from dataclasses import dataclass, replace

from msc.compiler.ir.nodes import Block, Op, Operand, values_of
from msc.compiler.ir.types import DType
from msc.compiler.ir.values import Value
from msc.passes.analysis.contraction import slice_of


@dataclass(frozen=True)
class Narrow:
    """The factor is `widen(stored) * scale`, and the scale doesn't change along the sum."""

    stored: Block
    widen: Block
    scale: Block | None


def find_narrow(factor: Block) -> Narrow | None:
    """The factor's parameters are the indices of its sum."""
    makers = {result: op for op in factor.ops for result in op.results}

    def part(operand: Operand) -> Block:
        return slice_of(replace(factor, params=(), yields=(operand,)))

    (whole,), scale = factor.yields, None
    if isinstance(whole, Value) and whole in makers and makers[whole].primitive.name == "multiply":
        for one, other in (makers[whole].operands, makers[whole].operands[::-1]):
            if part(other).uses.isdisjoint(factor.params):
                whole, scale = one, part(other)
    steps: list[Op] = []
    value, wide = whole, whole.type
    while isinstance(value, Value) and isinstance(value.type, DType) and isinstance(wide, DType):
        if value.type.bytes < wide.bytes and value.type is not DType.BOOL:
            return Narrow(part(value), Block((value,), tuple(reversed(steps)), (whole,)), scale)
        if value not in makers or makers[value].primitive.name not in ("cast", "bitcast", "left_shift"):
            break
        steps.append(makers[value])
        value, *others = values_of(makers[value].operands)
        if others:
            break
    return None
