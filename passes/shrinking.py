"""Computes only the slice of an array that is read, and so of the arrays that it is made from.

A classifier that reads `x[:, 0]` then runs most of its last layer on one token.
"""

from collections import defaultdict
from collections.abc import Mapping

from msc.compiler.ir import forms
from msc.compiler.ir.facts import Facts
from msc.compiler.ir.index import Factor, Index, row_major
from msc.compiler.ir.nodes import Function, Module, Op, Operand
from msc.compiler.primitives import arrays, memory
from msc.passes.analysis.contraction import find_contraction
from msc.passes.analysis.positions import coordinates
from msc.passes.analysis.survey import survey
from msc.passes.rewriter import Operands, Rewriter, map_functions


def shrink_builds(module: Module) -> Module:
    def change(function: Function) -> Function:
        if not any(map(find_contraction, function.body.walk())):  # anything cheaper has been fused
            return function
        shrinker = _Shrinker(function)
        return shrinker.function(function) if shrinker.pinned else function

    return map_functions(module, change, [arrays.BUILD])


def _is_safe(index: Index, size: Index, facts: Facts) -> bool:
    """Whether the index lies in an axis that isn't empty, before any check of the reader's has been made."""
    return index in (0, size - 1) or (index.constant is not None and facts.within(index, size))


class _Shrinker(Rewriter):
    def __init__(self, function: Function) -> None:
        super().__init__()
        self.pinned: dict[Factor, Index] = {}  # the one value that an index of a build needs to take
        self._reads: dict[Op, tuple[Op, list[Index]]] = {}
        facts, users = survey(function.body), defaultdict[Operand, list[Op | None]](list)
        for op in function.body.walk():
            for operand in op.operands:
                users[operand].append(op if op.primitive is memory.LOAD else None)
        for item in (item for block in function.blocks for item in block.yields):
            users[item].append(None)
        for build in reversed([op for op in function.body.walk() if op.primitive is arrays.BUILD]):
            loads = {op: op and coordinates(op.index(1), build.sizes, facts[op]) for op in users[build.result]}
            if loads and all(loads.values()):
                self._pin(build, {op: at for op, at in loads.items() if op and at}, facts[build])

    def _pin(self, build: Op, loads: Mapping[Op, list[Index]], facts: Facts) -> None:
        for axis, (index, size) in enumerate(zip(build.body.params, build.sizes, strict=True)):
            only, *others = {forms.substitute(at[axis], self.pinned.get) for at in loads.values()}
            if not others and _is_safe(only, size, facts):
                self.pinned[index] = only
                self._reads |= {load: (build, at) for load, at in loads.items()}

    def _sizes(self, build: Op) -> list[Index]:
        axes = zip(build.body.params, map(self.index, build.sizes), strict=True)
        return [forms.minimum(1, size) if index in self.pinned else size for index, size in axes]

    def visit(self, op: Op) -> Operands:
        if op in self._reads:
            build, at = self._reads[op]
            kept = [0 if index in self.pinned else self.index(own) for index, own in zip(build.body.params, at)]
            return [self.builder.load(self.operand(op.operands[0]), row_major(kept, self._sizes(build)))]
        if op.primitive is not arrays.BUILD or self.pinned.keys().isdisjoint(op.body.params):
            return self.copy(op)

        def element(*at: Index) -> Operand:
            given = [
                self.index(self.pinned[index]) if index in self.pinned else own
                for index, own in zip(op.body.params, at)
            ]
            return self.inline(op.body, given)[0]

        return [self.builder.build(self._sizes(op), element)]
