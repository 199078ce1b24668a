"""Emits the derivatives of one scalar operation: its operands' cotangents, or its result's Taylor coefficients."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce

from msc.compiler.builder import Builder, zero
from msc.compiler.ir.nodes import Op, Operand
from msc.compiler.ir.types import DType
from msc.compiler.primitives.identities import constant, constant_value
from msc.passes.transforms.partials import NONZERO_BASE, Partial, partials_of
from msc.passes.transforms.terms import NUMBER, OPERAND, Term

Tangent = Operand | None
"""None is a zero that is known at build time, and so costs nothing."""
Series = Sequence[Tangent]
"""Taylor coefficients, from the first order on."""


def dtype_of(operand: Operand) -> DType:
    assert isinstance(operand.type, DType)
    return operand.type


def total(builder: Builder, addends: Iterable[Tangent]) -> Tangent:
    present = [addend for addend in addends if addend is not None]
    return reduce(lambda a, b: builder.apply("add", a, b), present) if present else None


class ChainRule:
    """For an operation whose operands and result have been emitted."""

    def __init__(self, builder: Builder, op: Op, operands: Sequence[Operand], result: Operand) -> None:
        self._builder = builder
        self._leaves = [_leaf(position, operand) for position, operand in enumerate(op.operands)]
        self._term = Term(op.primitive.name, dtype_of(result), tuple(self._leaves))
        self._values: dict[Term, Operand] = {**dict(zip(self._leaves, operands)), self._term: result}
        self._series: dict[Term, list[Tangent]] = {}

    def cotangent(self, position: int, of_result: Operand) -> Tangent:
        if (partial := partials_of(self._term)[position]) is None:
            return None
        factor = None if partial.factor is None else self._value(partial.factor)
        if factor is not None and dtype_of(factor).is_complex:
            factor = self._builder.apply("conjugate", factor)
        return self._map(partial, of_result, factor, self._leaves[position].dtype)

    def series(self, of_operands: Sequence[Series]) -> Series:
        order = len(of_operands[0])
        self._series = {leaf: list(series) for leaf, series in zip(self._leaves, of_operands)}
        if self._term.name == "power" and order > 2 and self._leaves[1].number not in (0, 1, 2, 3):
            return self._power_series(order)
        return [self._coefficient(self._term, k) for k in range(1, order + 1)]

    def _power_series(self, order: int) -> Series:
        """Dividing by the base gives a recurrence that costs order². Only a base of 0 needs every lower power."""
        values, series, nothing = self._values, self._series, zero(self._term.dtype)

        def expand(term: Term) -> list[Operand]:
            self._values, self._series = {**values, term: values[self._term]}, dict(series)
            return [self._coefficient(term, k) or nothing for k in range(1, order + 1)]

        is_zero = self._builder.apply("equal", values[self._leaves[0]], nothing)
        return self._builder.branch(
            is_zero, lambda: expand(self._term), lambda: expand(replace(self._term, detail=NONZERO_BASE))
        )

    def _value(self, term: Term) -> Operand:
        if term.name == NUMBER:
            return constant(term.detail, term.dtype)
        if term not in self._values:
            args = list(map(self._value, term.args))
            is_cast = term.name == "cast"
            made = self._builder.cast(args[0], term.dtype) if is_cast else self._builder.apply(term.name, *args)
            self._values[term] = made
        return self._values[term]

    def _coefficient(self, term: Term, order: int) -> Tangent:
        if order == 0:
            return self._value(term)
        if term.name == NUMBER:
            return None
        while len(known := self._series.setdefault(term, [])) < order:
            known.append(self._next_coefficient(term, len(known) + 1))
        return known[order - 1]

    def _next_coefficient(self, term: Term, order: int) -> Tangent:
        """From y' = sum of p x', where each partial derivative p needs only lower orders of y."""
        addends = []
        for arg, partial in zip(term.args, partials_of(term)):
            if partial is None:
                continue
            for inner in range(order if partial.factor is None else 1, order + 1):
                if (tangent := self._coefficient(arg, inner)) is None:
                    continue
                factor = None if partial.factor is None else self._coefficient(partial.factor, order - inner)
                if factor is not None or partial.factor is None:
                    step = self._map(partial, tangent, factor, term.dtype)
                    addends.append(self._times(step, constant(inner / order, term.dtype)))
        return total(self._builder, addends)

    def _map(self, partial: Partial, given: Operand, factor: Operand | None, dtype: DType) -> Operand:
        """A partial derivative applied. But for its factor, each is its own transpose."""
        builder = self._builder
        if factor is not None:
            pair = builder.cast(given, dtype_of(factor)), factor
            given = self._times(*(pair[::-1] if partial.factor_absorbs else pair))
        if partial.part == "imag":
            given = (
                builder.apply("complex", zero(given.type), given) if dtype.is_complex else builder.apply("imag", given)
            )
        elif partial.part != "whole":
            given = builder.apply(partial.part, given)
        given = builder.cast(given, dtype)
        return given if partial.mask is None else builder.apply("select", self._value(partial.mask), given, zero(dtype))

    def _times(self, absorbing: Operand, other: Operand) -> Operand:
        first, second = constant_value(absorbing), constant_value(other)
        if second == 1:
            return absorbing
        is_plain = (first is not None and first != 0) or (second is not None and abs(second) < float("inf"))
        return self._builder.apply("multiply" if is_plain else "scale", absorbing, other)


def _leaf(position: int, operand: Operand) -> Term:
    """For an operand as it was before the transform, which may give a variable a constant value."""
    number = constant_value(operand)
    if number is None:
        return Term(OPERAND, dtype_of(operand), detail=position)
    return Term(NUMBER, dtype_of(operand), detail=number.item())
