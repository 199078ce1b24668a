"""Merges products that differ only in their weights, such as attention's three projections, into one wider product."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from msc.compiler.ir.index import Index, row_major
from msc.compiler.ir.nodes import Effect, Function, Module, Op, Operand, in_order
from msc.compiler.ir.printer import print_op
from msc.compiler.ir.values import Global, Origin, Value
from msc.compiler.primitives import arrays, memory
from msc.passes.analysis.contraction import find_contraction
from msc.passes.dead_code import remove_dead_code
from msc.passes.fusion import fuse_producers
from msc.passes.rewriter import Operands, Rewriter, map_functions


def merge_siblings(module: Module) -> Module:
    """Each sibling becomes a plain copy out of the merged result, which fusion then folds into its readers."""
    stacks: dict[tuple[Global, ...], Global] = {}
    mergers = {name: _Merger(function, stacks) for name, function in module.functions.items()}
    if not any(merger.families for merger in mergers.values()):
        return module
    return fuse_producers(remove_dead_code(map_functions(module, lambda each: mergers[each.name].function(each))))


class _Merger(Rewriter):
    def __init__(self, function: Function, stacks: dict[tuple[Global, ...], Global]) -> None:
        super().__init__()
        self._stacks = stacks
        constants = (op for op in function.body.walk() if op.primitive is memory.CONSTANT)
        self._arrays: Mapping[Operand, Global] = {op.result: op.attributes["array"] for op in constants}
        self.families: dict[Op, list[Op]] = {}
        self._merged: dict[Op, Operand] = {}
        self._stacked: dict[Operand, tuple[Operand, Index]] = {}
        for block in function.blocks:
            alike: dict[Hashable, list[Op]] = defaultdict(list)
            for op in block.ops:
                if self._is_candidate(op):
                    alike[self._likeness(op)].append(op)
            self.families |= {op: family for family in alike.values() if len(family) > 1 for op in family}

    def _weights(self, op: Op) -> list[Operand]:
        return [
            inner.operands[0]
            for inner in op.walk()
            if inner.primitive is memory.LOAD and inner.operands[0] in self._arrays
        ]

    def _is_candidate(self, op: Op) -> bool:
        """A product whose weights run along its last axis, which has a fixed size."""
        found = find_contraction(op) if op.primitive is arrays.BUILD and op.effects == Effect.NONE else None
        if found is None or op.sizes[-1].constant is None or len(set(self._weights(op))) != len(self._weights(op)):
            return False
        weights, inputs = (
            (found.left, found.right) if op.body.params[-1] in found.left.indices else (found.right, found.left)
        )
        return weights.indices == {op.body.params[-1]} and self._arrays.keys().isdisjoint(inputs.block.uses)

    def _likeness(self, op: Op) -> Hashable:
        mentioned = (operand for inner in op.walk() for operand in inner.operands)
        outside = [value for value in mentioned if isinstance(value, Value) and value in op.uses]
        shapes = [self._arrays[value].data.size if value in self._arrays else value for value in outside]
        return print_op(op, locations=False), *shapes, *(v for v in in_order(op.uses) if v not in self._arrays)

    def visit(self, op: Op) -> Operands:
        if op.primitive is memory.LOAD and op.operands[0] in self._stacked:
            stack, start = self._stacked[op.operands[0]]
            return [self.builder.load(stack, start + self.index(op.index(1)))]
        if (family := self.families.get(op)) is None:
            return self.copy(op)
        *outer, width = sizes = list(map(self.index, op.sizes))
        shape = [*outer, Index.of(len(family)), width]
        if op is family[0]:
            self._merged[op] = self.builder.build(shape, lambda *at: self._element(family, at[-2], [*at[:-2], at[-1]]))
        merged, which = self._merged[family[0]], family.index(op)
        return [
            self.builder.build(
                sizes, lambda *at: self.builder.load(merged, row_major([*at[:-1], which, at[-1]], shape))
            )
        ]

    def _element(self, family: Sequence[Op], which: Index, at: Sequence[Index]) -> Operand:
        for weights in zip(*map(self._weights, family), strict=True):
            parts = tuple(self._arrays[each] for each in weights)
            self._stacked[weights[0]] = self._stack(parts), which * parts[0].data.size
        element = self.inline(family[0].body, at)[0]
        self._stacked.clear()
        return element

    def _stack(self, parts: tuple[Global, ...]) -> Operand:
        if parts not in self._stacks:
            self._stacks[parts] = _concatenated(parts)
        return self.at_top(lambda: self.builder.constant_tensor(self._stacks[parts]))


def _concatenated(parts: Sequence[Global]) -> Global:
    spans = itertools.pairwise(itertools.accumulate((part.data.size for part in parts), initial=0))
    origins = tuple(Origin(part, functools.partial(np.arange, *span)) for part, span in zip(parts, spans))
    return Global(f"{parts[0].name}.merged", np.concatenate([part.data for part in parts]), origins)
