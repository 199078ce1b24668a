"""Integer expressions in canonical polynomial form: every size, stride, offset and i64 operand.

An `Index` means a mathematical integer. Whoever makes one ensures that its value fits in 64 bits;
its terms may then wrap on the way without harm.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from msc.compiler.ir.types import I64, DType
from msc.compiler.ir.values import Value


class Form(enum.Enum):
    """The functions that a polynomial can't express."""

    MIN = "min"
    MAX = "max"
    DIV = "div"  # rounds down; 0 for a zero divisor
    MOD = "mod"  # takes the divisor's sign; 0 for a zero divisor
    WRAP = "wrap"  # wrap(i, n) is i + n if i < 0, else i
    JOIN = "join"  # the broadcast of sizes already checked to be compatible: one that isn't 1, else 1
    VARIES = "varies"  # varies(n) is 0 if n == 1, else 1: what broadcasting does to a stride


class Atom:
    """A `Form` applied to indices. Made by the functions of `ir.forms`, which keep it canonical."""

    __slots__ = ("_hash", "args", "form", "key", "serial", "values")

    def __init__(self, form: Form, args: tuple[Index, ...]) -> None:
        self.form, self.args = form, args
        self.values: frozenset[Value] = frozenset().union(*(arg.values for arg in args))
        self.serial: int = max(value.serial for value in self.values)
        depth = 1 + max(factor.key[1] for arg in args for factor in arg.factors)
        # An atom sorts after everything that it contains.
        self.key: tuple[Any, ...] = (self.serial, depth, form.value, tuple(arg.key for arg in args))
        self._hash = hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Atom) and self._hash == other._hash and self.key == other.key

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return repr(Index.of(self))


Factor = Value | Atom
Monomial = tuple[Factor, ...]


def _key(factor: Factor) -> tuple[Any, ...]:
    return factor.key


def _term_key(term: tuple[Monomial, int]) -> list[tuple[Any, ...]]:
    return [factor.key for factor in term[0]]


def _product(left: Monomial, right: Monomial) -> Monomial:
    if not left or not right:
        return left or right
    if left[-1].key < right[0].key:
        return left + right
    new = (f for f in right if not (isinstance(f, Atom) and f.form is Form.VARIES and f in left))
    return tuple(sorted((*left, *new), key=_key))


class Index:
    """A sum of integer multiples of products of factors. `==` compares form; ask `Facts` about value."""

    __slots__ = ("_factors", "_hash", "_values", "constant", "terms")
    type: DType = I64

    def __init__(self, terms: Mapping[Monomial, int]) -> None:
        kept = [term for term in terms.items() if term[1]]
        if len(kept) > 1:
            kept.sort(key=_term_key)
        self._set(tuple(kept))

    def _set(self, terms: tuple[tuple[Monomial, int], ...]) -> Index:
        self.terms = terms
        self.constant: int | None = 0 if not terms else None if terms[-1][0] else terms[0][1]  # None if it varies
        self._hash = hash(terms)
        self._values: frozenset[Value] | None = None
        self._factors: tuple[Factor, ...] | None = None
        return self

    @staticmethod
    def _in_order(terms: tuple[tuple[Monomial, int], ...]) -> Index:
        """From terms that are canonical already, as they are in most of the arithmetic that a build does."""
        return Index.__new__(Index)._set(terms)

    @staticmethod
    def of(source: IndexLike | Atom) -> Index:
        if type(source) is Index:
            return source
        if isinstance(source, (Value, Atom)):
            return Index._in_order((((source,), 1),))
        assert not isinstance(source, Index)
        return Index._in_order((((), int(source)),) if source else ())

    @property
    def constant_term(self) -> int:
        return self.terms[0][1] if self.terms and not self.terms[0][0] else 0

    @property
    def factor(self) -> Factor | None:
        """The value or atom that this is, if it is no more than one."""
        if len(self.terms) == 1 and self.terms[0][1] == 1 and len(self.terms[0][0]) == 1:
            return self.terms[0][0][0]
        return None

    @property
    def factors(self) -> tuple[Factor, ...]:
        if self._factors is None:
            self._factors = tuple({factor: None for monomial, _ in self.terms for factor in monomial})
        return self._factors

    @property
    def values(self) -> frozenset[Value]:
        """Every SSA value mentioned, inside atoms too."""
        if self._values is None:
            found: set[Value] = set()
            for monomial, _ in self.terms:
                for factor in monomial:
                    found |= factor.values if isinstance(factor, Atom) else {factor}
            self._values = frozenset(found)
        return self._values

    @property
    def key(self) -> tuple[Any, ...]:
        return tuple((tuple(_term_key(term)), term[1]) for term in self.terms)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, int):
            return self.constant == other
        return isinstance(other, Index) and self._hash == other._hash and self.terms == other.terms

    def __hash__(self) -> int:
        return self._hash

    def __add__(self, other: IndexLike) -> Index:
        right = Index.of(other)
        if not right.terms or not self.terms:
            return self if self.terms else right
        if right.constant is not None:
            shift, rest = self.constant_term + right.constant, self.terms[not self.terms[0][0] :]
            return Index._in_order((((), shift), *rest) if shift else rest)
        total = dict(self.terms)
        for monomial, coefficient in right.terms:
            total[monomial] = total.get(monomial, 0) + coefficient
        return Index(total)

    def __mul__(self, other: IndexLike) -> Index:
        right = Index.of(other)
        for scale, scaled in ((right.constant, self), (self.constant, right)):
            if scale is not None:
                return (
                    scaled if scale == 1 else Index._in_order(tuple([(m, c * scale) for m, c in scaled.terms if scale]))
                )
        total: dict[Monomial, int] = {}
        for first, a in self.terms:
            for second, b in right.terms:
                monomial = _product(first, second)
                total[monomial] = total.get(monomial, 0) + a * b
        return Index(total)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Index:
        return self * -1

    def __sub__(self, other: IndexLike) -> Index:
        return self + (-other if isinstance(other, int) else -Index.of(other))

    def __rsub__(self, other: IndexLike) -> Index:
        return -self + other

    def split(self, factor: Factor) -> tuple[Index, Index]:
        """(c, r) with self == c * factor + r, where no term of r has that factor."""
        scaled, rest = {}, {}
        for monomial, coefficient in self.terms:
            if factor in monomial:
                at = monomial.index(factor)
                scaled[monomial[:at] + monomial[at + 1 :]] = coefficient
            else:
                rest[monomial] = coefficient
        return Index(scaled), Index(rest)

    def stride(self, variable: Value) -> Index | None:
        """What one step of `variable` adds, or None if that depends on the variable."""
        scaled, rest = self.split(variable)
        return None if variable in scaled.values or variable in rest.values else scaled

    def divide(self, divisor: Index) -> tuple[Index, Index]:
        """(q, r) with self == q * divisor + r, where the divisor's leading term divides no term of r."""
        quotient, rest = ZERO, self
        if not divisor.terms:
            return quotient, rest
        lead, scale = max(divisor.terms, key=lambda term: (len(term[0]), _term_key(term)))
        while True:
            parts = ((_without(monomial, lead), c // scale) for monomial, c in rest.terms if c % scale == 0)
            step = Index({monomial: c for monomial, c in parts if monomial is not None})
            if not step.terms:
                return quotient, rest
            quotient, rest = quotient + step, rest - step * divisor

    def map_factors(self, replace: Callable[[Factor], Index | None]) -> Index:
        """Replaces each factor for which `replace` gives an index."""
        changes = {factor: new for factor in self.factors if (new := replace(factor)) is not None}
        if not changes:
            return self
        if self.factor is not None:
            return changes[self.factor]
        total: dict[Monomial, int] = {}
        for monomial, coefficient in self.terms:
            parts: list[tuple[Monomial, int]] = [((), coefficient)]
            for factor in monomial:
                by = changes[factor].terms if factor in changes else (((factor,), 1),)
                parts = [(_product(first, second), a * b) for first, a in parts for second, b in by]
            for part, scale in parts:
                total[part] = total.get(part, 0) + scale
        return Index(total)

    def format(self, name: Callable[[Value], str]) -> str:
        def spell(factor: Factor) -> str:
            if isinstance(factor, Value):
                return name(factor)
            return f"{factor.form.value}({', '.join(arg.format(name) for arg in factor.args)})"

        text = ""
        for monomial, coefficient in sorted(self.terms, key=lambda term: not term[0]):
            scale = [str(abs(coefficient))] if abs(coefficient) != 1 or not monomial else []
            sign = (" - " if text else "-") if coefficient < 0 else (" + " if text else "")
            text += sign + "*".join([*scale, *map(spell, monomial)])
        return text or "0"

    def __repr__(self) -> str:
        return self.format(repr)


IndexLike = Index | Value | int
ZERO, ONE = Index.of(0), Index.of(1)


def _without(monomial: Monomial, part: Monomial) -> Monomial | None:
    left = list(monomial)
    for factor in part:
        if factor not in left:
            return None
        left.remove(factor)
    return tuple(left)


def product(sizes: Iterable[IndexLike]) -> Index:
    return math.prod(map(Index.of, sizes), start=ONE)


def row_major(indices: Iterable[IndexLike], sizes: Iterable[IndexLike]) -> Index:
    """The flat position of an element in a contiguous array."""
    position = ZERO
    for index, size in zip(indices, sizes, strict=True):
        position = position * size + index
    return position
