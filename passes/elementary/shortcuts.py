"""Cheaper ways to write the arithmetic of Python's ints and of indices, where LLVM finds none."""

from collections.abc import Sequence

from msc.compiler.builder import Builder, as_index
from msc.compiler.ir.facts import I64_RANGE
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import I64, MAX_SIZE, DType
from msc.compiler.ir.values import Const
from msc.passes.elementary import integers
from msc.passes.elementary.number import Number

U64 = DType.U64


def cheaper_form(builder: Builder, name: str, operands: Sequence[Operand]) -> Operand | None:
    """Emits the scalar function `name`, if it is one of the special cases."""
    match name, operands:
        case ("multiply_overflows", [Index() as number, Index(constant=int(scale))]) | (
            "multiply_overflows",
            [Index(constant=int(scale)), Index() as number],
        ) if scale > 1:
            return _out_of_reach(builder, number, scale)
        case "select", [condition, Index() as chosen, Index(constant=None) as other] if chosen - other in (1, -1):
            # As of a heap's children: LLVM would turn the select into a branch that is mispredicted half the time.
            return other + (chosen - other) * as_index(builder.cast(condition, I64))
        case "remainder", [Index() as number, Index(constant=None) as period]:
            return _wrapped(builder, number, period)
    return None


def _out_of_reach(builder: Builder, number: Index, scale: int) -> Operand:
    """Overflow as a test of range, which leaves the product free to be a shift or an addition."""
    low, high = I64_RANGE[0] // -scale, I64_RANGE[1] // scale
    return builder.apply(
        "less", Const(low + high, U64), builder.apply("add", builder.cast(number, U64), Const(low, U64))
    )


def _wrapped(builder: Builder, number: Index, period: Index) -> Operand:
    """An index that wraps round is mostly less than twice its period, and then needs no division."""
    given, size = builder.cast(number, U64), builder.cast(period, U64)
    size = builder.apply("select", builder.apply("less_equal", size, Const(MAX_SIZE, U64)), size, Const(0, U64))
    near = builder.apply("minimum", given, builder.apply("subtract", given, size))
    return builder.branch(
        builder.apply("less", near, size),
        lambda: [builder.cast(near, I64)],
        lambda: [integers.remainder(Number(builder, number), Number(builder, period)).operand],
    )[0]
