"""A block under construction, with what is known at its current end."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from msc.compiler.ir.facts import Facts
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Op, Operand
from msc.compiler.ir.types import I64
from msc.compiler.ir.values import Value


def as_operand(value: Value) -> Operand:
    return Index.of(value) if value.type is I64 else value


class Scope:
    """`ended` is set once an operation is sure to raise; whatever is emitted after it never runs."""

    def __init__(self, parent: Scope | None, params: Iterable[Value] = (), facts: Facts | None = None) -> None:
        self.parent = parent
        self.params = tuple(params)
        self.ops: list[Op] = []
        self.facts: Facts = facts or (parent.facts.child() if parent else Facts())
        self.truths: dict[Value, bool] = dict(parent.truths) if parent else {}
        self.ended = False
        self.pure: dict[Hashable, tuple[Operand, ...]] = {}
        self.reads: dict[Hashable, tuple[Operand, ...]] = {}  # valid until the next write

    @property
    def arguments(self) -> tuple[Operand, ...]:
        """The parameters, as operands."""
        return tuple(map(as_operand, self.params))

    def lookup(self, key: Hashable) -> tuple[Operand, ...] | None:
        """The results of an equal operation that is still valid here."""
        if key in self.reads:
            return self.reads[key]
        scope: Scope | None = self
        while scope is not None and key not in scope.pure:
            scope = scope.parent
        return None if scope is None else scope.pure[key]
