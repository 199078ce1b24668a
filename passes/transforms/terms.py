"""Formulas in the operands of one scalar function. Equal formulas are equal objects, so derivatives form cycles."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from msc.compiler.ir.types import DType
from msc.compiler.primitives.scalar_functions import SCALAR_FUNCTIONS

OPERAND, NUMBER = "operand", "number"


@dataclass(frozen=True)
class Term:
    """A scalar function of `args`; or an OPERAND, whose `detail` is its position; or the NUMBER `detail`."""

    name: str
    dtype: DType
    args: tuple[Term, ...] = ()
    detail: Any = None

    @property
    def number(self) -> Any:
        return self.detail if self.name == NUMBER else None

    def like(self, other: Term | complex) -> Term:
        return other if isinstance(other, Term) else Term(NUMBER, self.dtype, detail=other)

    def apply(self, name: str, *others: Term | complex) -> Term:
        return call(name, self, *map(self.like, others))

    def cast(self, dtype: DType) -> Term:
        return self if dtype is self.dtype else Term("cast", dtype, (self,))

    def __add__(self, other: Term | complex) -> Term:
        return self.apply("add", other)

    def __sub__(self, other: Term | complex) -> Term:
        if self.number is not None and not isinstance(other, Term):
            return self.like(self.number - other)
        return self.apply("subtract", other)

    def __rsub__(self, other: complex) -> Term:
        return self.like(other) - self

    def __mul__(self, other: Term | complex) -> Term:
        return self.apply("multiply", other)

    def __truediv__(self, other: Term | complex) -> Term:
        return self.apply("divide", other)

    def __rtruediv__(self, other: complex) -> Term:
        return self.like(other) / self

    def __neg__(self) -> Term:
        return self.apply("negative")


def call(name: str, *args: Term) -> Term:
    result_type = SCALAR_FUNCTIONS[name].result_type
    assert result_type is not None
    dtype = result_type(*(arg.dtype for arg in args))
    assert isinstance(dtype, DType)
    return Term(name, dtype, args)
