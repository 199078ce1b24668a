"""Spares an array of indices the pass that checks it, where the way that it was computed keeps it in bounds.

`np.clip(i, 0, n - 2) + 1` and `i % n` are in bounds for any n but the smallest, so only n is tested. What remains for
small sizes, and the search for an offending index, is marked `rare` and computes its indices afresh. The array then
has only its real consumers, and can be fused into them.
"""

import itertools
from dataclasses import replace

from msc.compiler.ir.nodes import Block, Function, Module, Op, in_order
from msc.compiler.ir.types import BOOL, I64
from msc.compiler.ir.values import TRUE, Value
from msc.compiler.primitives import arrays, control, memory
from msc.passes.analysis.positions import coordinates
from msc.passes.rewriter import Operands, Rewriter, map_functions

_LEAST_SIZES = (1, 2, 4, 8)
_MAX_PRODUCERS = 24


def bound_indices(module: Module) -> Module:
    def change(function: Function) -> Function:
        bounder = _Bounder(function)
        return bounder.function(function) if bounder.tests else function

    return map_functions(module, change, [arrays.REDUCE])


class _Recomputer(Rewriter):
    """Copies code with its loads from elementwise builds replaced by the elements' computations."""

    def __init__(self, outer: Rewriter) -> None:
        super().__init__(outer.builder)
        self.mapping = outer.mapping
        self._budget = _MAX_PRODUCERS

    def visit(self, op: Op) -> Operands:
        if op.primitive is arrays.REDUCE:
            return self.copy(replace(op, attributes={**op.attributes, "rare": True}))
        source = self.operand(op.operands[0]) if op.primitive is memory.LOAD else None
        build = self.builder.definitions.get(source) if isinstance(source, Value) else None
        if build is None or build.primitive is not arrays.BUILD or build.effects or not self._budget:
            return self.copy(op)
        at = coordinates(self.index(op.index(1)), build.sizes, self.builder.facts)
        if at is None or any(inner.regions for inner in build.body.ops):
            return self.copy(op)
        self._budget -= 1
        return self.inline(build.body, at)


class _Bounder(Rewriter):
    def __init__(self, function: Function) -> None:
        super().__init__()
        checked = {op.operands[0] for op in function.body.walk() if op.primitive is control.CHECK}
        sums = (op for op in function.body.walk() if op.primitive is arrays.REDUCE and op.result.type is BOOL)
        self.tests = {op for op in sums if op.attributes["op"] == "bitwise_and" and op.result in checked}
        self._searches = {
            op
            for block in function.blocks
            for op, following in itertools.pairwise(block.ops)
            if (op.primitive, following.primitive) == (control.IF, control.CHECK)
            and op.operands[0] == following.operands[0]
            and not op.regions[0].ops
        }

    def visit(self, op: Op) -> Operands:
        if op in self._searches:
            return _Recomputer(self).copy(op)
        if op not in self.tests:
            return self.copy(op)
        limits = self._limits(op)
        if not self._holds_from(op, limits, _LEAST_SIZES[-1]):
            return self.copy(op)
        least = next(size for size in _LEAST_SIZES if self._holds_from(op, limits, size))
        is_roomy = self.builder.all_of(self.builder.apply("less_equal", least, size) for size in limits)
        return self.builder.branch(is_roomy, lambda: [TRUE], lambda: _Recomputer(self).visit(op))

    def _term(self, test: Op) -> Block:
        return _Recomputer(self).region(test.body, self.builder.open_domain([*map(self.index, test.sizes)]))

    def _limits(self, test: Op) -> list[Value]:
        """The sizes that a test compares indices with."""
        term = self._term(test)
        compared = (op for op in term.ops if op.primitive.name in ("less", "less_equal"))
        return in_order({value for op in compared for value in op.uses & term.uses if value.type is I64})

    def _holds_from(self, test: Op, limits: list[Value], least: int) -> bool:
        with self.builder.inside(self.builder.open()):
            for size in limits:
                self.builder.facts.assume_le(least, size)
            return self._term(test).yields == (TRUE,)
