"""Keeps in registers the elements that a point's own loop updates under conditions, and stops once they stand still.

This is what a masked update in a time loop comes to, once that loop is innermost. LLVM does the same for
unconditional stores, but not for the masked ones of vectors.
"""

import functools
from collections.abc import Sequence

from msc.compiler.builder import as_index
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand
from msc.compiler.ir.types import DType
from msc.compiler.ir.values import FALSE, TRUE
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.rules import element_of
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.survey import accesses
from msc.passes.rewriter import Operands, Rewriter, map_functions

_MAX_ELEMENTS = 8

Element = tuple[Operand, Operand]  # an array and a position in it


def keep_in_registers(module: Module) -> Module:
    aliasing = Aliasing(module)

    def change(function: Function) -> Function:
        inner = (op for nest in function.body.walk() if nest.primitive is arrays.FORALL for op in nest.body.ops)
        loops = {op for op in inner if _is_candidate(op, aliasing)}
        return _Promoter(loops).function(function) if loops else function

    return map_functions(module, change, [control.FOR])


def _is_candidate(loop: Op, aliasing: Aliasing) -> bool:
    """Its stores are all under conditions, each to one element that the loop reaches in no other way."""
    if loop.primitive is not control.FOR or loop.body.yields != (TRUE,):
        return False
    if any(op.regions and op.primitive is not control.IF for op in loop.body.walk()):
        return False
    among = list(accesses(loop))
    writes = [access for access in among if access.writes]
    if not 0 < len({write.op.operands[:2] for write in writes}) <= _MAX_ELEMENTS:
        return False
    return all(
        len(write.around) > 1
        and write.index.values | {write.array} <= loop.uses
        and isinstance(element_of(write.array), DType)
        and all(
            other.op.operands[:2] == write.op.operands[:2]
            for other in among
            if other.op.effects and aliasing.may_overlap(write.array, other.array)
        )
        for write in writes
    )


class _Promoter(Rewriter):
    """The state is the value of each element, then whether each has been stored to."""

    def __init__(self, loops: set[Op]) -> None:
        super().__init__()
        self._loops = loops
        self._written: list[Element] = []
        self._state: list[Operand] = []
        self._read: dict[Element, Operand] = {}

    def visit(self, op: Op) -> Operands:
        if op in self._loops and all(self._may_load_early(each, op) for each in _elements(op, stored=True)):
            count = self.index(op.index(0))
            self.builder.when(self.builder.apply("less", 0, count), lambda: self._promote(op, count))
            return []
        element = (op.operands[0], op.operands[1]) if op.primitive in (memory.LOAD, memory.STORE) else None
        if element in self._written:
            which = self._written.index(element)
            if op.primitive is memory.LOAD:
                return [self._state[which]]
            self._state[which], self._state[len(self._written) + which] = self.operand(op.operands[2]), TRUE
            return []
        if element in self._read:
            return [self._read[element]]
        return self._branch(op) if op.primitive is control.IF and self._written else self.copy(op)

    def _may_load_early(self, element: Element, loop: Op) -> bool:
        length = self.builder.known_length(self.operand(element[0]))
        is_inside = length is not None and self.builder.facts.within(self.index(as_index(element[1])), length)
        return is_inside or any(op.operands[:2] == element for op in loop.body.ops if op.primitive is memory.LOAD)

    def _load(self, element: Element) -> Operand:
        return self.builder.load(self.operand(element[0]), self.index(as_index(element[1])))

    def _branch(self, op: Op) -> Operands:
        before = self._state

        def arm(block: Block) -> Operands:
            self._state = list(before)
            return [*self.inline(block, []), *self._state]

        results = self.builder.branch(
            self.operand(op.operands[0]), lambda: arm(op.regions[0]), lambda: arm(op.regions[1])
        )
        self._state = list(results[len(op.results) :])
        return results[: len(op.results)]

    def _promote(self, loop: Op, count: Index) -> None:
        builder, written = self.builder, _elements(loop, stored=True)
        steady = (each for each in _elements(loop, stored=False) if each not in written)
        self._read = {each: self._load(each) for each in steady if self._may_load_early(each, loop)}
        clean = [FALSE] * len(written)
        initial = [*map(self._load, written), *clean]
        types = [item.type for item in initial]
        with builder.inside(scope := builder.open_for(count, types)) as (index, *carried):
            self._written, self._state = written, [*carried[: len(written)], *clean]
            self.inline(loop.body, [index])
            values, stored = self._state[: len(written)], self._state[len(written) :]
            # A round that stores nothing, and doesn't know its number, is followed only by rounds like itself.
            go_on = TRUE if any(loop.body.params[0] in op.uses for op in loop.body.ops) else builder.any_of(stored)
            ever = [builder.any_of(pair) for pair in zip(carried[len(written) :], stored, strict=True)]
            body = builder.close(scope, [go_on, *values, *ever])
        self._written, self._read = [], {}
        self._store(written, builder.emit(control.FOR, [count, *initial], types, [body]))

    def _store(self, written: Sequence[Element], state: Operands) -> None:
        for (array, position), value, is_changed in zip(written, state, state[len(written) :], strict=False):
            operands = [*self.operands((array, position)), value]
            self.builder.when(is_changed, functools.partial(self.builder.emit, memory.STORE, operands))


def _elements(loop: Op, stored: bool) -> list[Element]:
    """Those that it stores to, or loads, at the same position in every round."""
    steady = (each for each in accesses(loop) if each.index.values | {each.array} <= loop.uses)
    return list(dict.fromkeys((each.array, each.index) for each in steady if each.writes == stored))
