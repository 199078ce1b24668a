"""A scalar of the IR with Python's operators, so that an expansion reads like its formula."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from msc.compiler.builder import Builder
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import DType
from msc.compiler.primitives.identities import constant, constant_value


def _forward(name: str) -> Callable[[Number, Number | float], Number]:
    return lambda a, b: a.apply(name, b)


def _reflected(name: str) -> Callable[[Number, float], Number]:
    return lambda a, b: a.like(b).apply(name, a)


@dataclass(frozen=True, eq=False)
class Number:
    """Each operator emits one native operation. A Python number takes the type of the operand beside it."""

    builder: Builder
    operand: Operand

    @property
    def dtype(self) -> DType:
        assert isinstance(self.operand.type, DType)
        return self.operand.type

    @property
    def constant(self) -> Any:
        """Its value if that is known at build time, else None."""
        return constant_value(self.operand)

    def like(self, number: Number | float) -> Number:
        return number if isinstance(number, Number) else self.literal(number, self.dtype)

    def literal(self, number: float, dtype: DType) -> Number:
        return Number(self.builder, constant(number, dtype))

    def apply(self, name: str, *others: Number | float) -> Number:
        operands = (self.like(other).operand for other in others)
        return Number(self.builder, self.builder.apply(name, self.operand, *operands))

    def cast(self, dtype: DType) -> Number:
        return Number(self.builder, self.builder.cast(self.operand, dtype))

    def view(self, dtype: DType) -> Number:
        return Number(self.builder, self.builder.bitcast(self.operand, dtype))

    __add__, __radd__ = _forward("add"), _reflected("add")
    __sub__, __rsub__ = _forward("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _forward("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _forward("divide"), _reflected("divide")
    __and__, __or__, __xor__ = _forward("bitwise_and"), _forward("bitwise_or"), _forward("bitwise_xor")
    __lshift__, __rshift__ = _forward("left_shift"), _forward("right_shift")
    __lt__, __le__ = _forward("less"), _forward("less_equal")
    __gt__, __ge__ = _forward("greater"), _forward("greater_equal")

    def __eq__(self, other: Number | float) -> Number:  # type: ignore[override]
        return self.apply("equal", other)

    def __ne__(self, other: Number | float) -> Number:  # type: ignore[override]
        return self.apply("not_equal", other)

    def __neg__(self) -> Number:
        return self.apply("negative")

    def __abs__(self) -> Number:
        return self.apply("absolute")

    def __invert__(self) -> Number:
        return self.apply("invert")

    def __bool__(self) -> NoReturn:
        raise TypeError("a Number has no truth at build time: use `where` or `unless`")

    # The layout of a float

    @property
    def fraction_bits(self) -> int:
        return int(np.finfo(self.dtype.numpy).nmant)

    @property
    def bias(self) -> int:
        return int(np.finfo(self.dtype.numpy).maxexp) - 1

    @property
    def bits(self) -> Number:
        """Unsigned, because AVX2 has no arithmetic shift of 64-bit lanes."""
        return self.view(DType(f"u{self.dtype.bits}"))


Operands = Number | float
INF, NAN = math.inf, math.nan


def _lifted(*operands: Operands) -> list[Number]:
    model = next(operand for operand in operands if isinstance(operand, Number))
    return [model.like(operand) for operand in operands]


def where(condition: Number, chosen: Operands, other: Operands) -> Number:
    return condition.apply("select", *_lifted(chosen, other))


def fma(a: Operands, b: Operands, c: Operands) -> Number:
    first, *rest = _lifted(a, b, c)
    return first.apply("fma", *rest)


def copysign(size: Operands, sign: Number) -> Number:
    return sign.like(size).apply("copysign", sign)


def sqrt(x: Number) -> Number:
    return x.apply("sqrt")


def at_most(x: Number, limit: Operands) -> Number:
    """One machine instruction, unlike `minimum`. A NaN in `x` stays."""
    return where(x > limit, limit, x)


def at_least(x: Number, limit: Operands) -> Number:
    return where(x < limit, limit, x)


def clamp(x: Number, limit: float) -> Number:
    return at_least(at_most(x, limit), -limit)


def polynomial(table: Mapping[DType, Sequence[float]], x: Number) -> Number:
    *lower, highest = table[x.dtype]
    total = x.like(highest)
    for coefficient in reversed(lower):
        total = fma(total, x, coefficient)
    return total


def unless(rare: Number, usual: Sequence[Number], instead: Callable[[], Sequence[Number]]) -> list[Number]:
    """`usual`, but where `rare` holds, what the slow path `instead` computes."""
    builder = rare.builder
    results = builder.branch(
        rare.operand, lambda: [item.operand for item in instead()], lambda: [item.operand for item in usual]
    )
    return [Number(builder, result) for result in results]


def repeat(initial: Sequence[Number], step: Callable[..., Sequence[Number]]) -> list[Number]:
    """Runs `step` at least once. It gives whether to go on, and then its next arguments."""
    builder = initial[0].builder

    def body(*carried: Operand) -> list[Operand]:
        return [item.operand for item in step(*(Number(builder, operand) for operand in carried))]

    return [Number(builder, result) for result in builder.repeat([item.operand for item in initial], body)]
