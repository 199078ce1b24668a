"""Rewrites one loop nest so that it can be split. Fusion later undoes whatever communication doesn't hold apart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from msc.compiler.builder import Builder
from msc.compiler.ir import forms
from msc.compiler.ir.index import Factor, Index, row_major
from msc.compiler.ir.nodes import Block, Effect, Op, Operand, in_order, values_of
from msc.compiler.ir.types import BOOL
from msc.compiler.ir.values import Value
from msc.compiler.primitives.arrays import PARALLEL
from msc.passes.analysis.contraction import slice_of
from msc.passes.rewriter import Operands, Rewriter, instantiate

_MAX_FLAGS = 3


def with_two_indices(op: Op, index: Value, inner: Index) -> list[Op]:
    """One of its indices becomes two, of which the second has the size `inner`."""
    return _made_by(_Divider(index, inner), op)


def by_cases(op: Op, loads: Sequence[Op]) -> list[Op] | None:
    """Each load whose position has a flag in it becomes a branch on that. None if there is no such load."""
    casts = (each for each in op.walk() if each.primitive.name == "cast" and each.operands[0].type is BOOL)
    flags = {each.result: each.operands[0] for each in casts} if loads and op.primitive in PARALLEL else {}
    flagged = [load for load in loads if 0 < len(load.index(1).values & flags.keys()) <= _MAX_FLAGS]
    return _made_by(_Brancher(flagged, flags), op) if flagged else None


def computed_first(op: Op, value: Operand) -> list[Op] | None:
    """A scalar of its body comes from an array of its own. None if the body writes before it is known."""
    needed = slice_of(Block(op.body.params, op.body.ops, (value,)))
    before = op.body.ops[: op.body.ops.index(needed.ops[-1]) + 1] if needed.ops else ()
    if not before or any(each.effects & ~Effect.READ for each in before):
        return None
    builder = Builder()
    builder.location = needed.ops[-1].location or op.location
    array = builder.build(op.sizes, lambda *at: instantiate(builder, needed, at)[0])
    return _made_by(_Reader(builder, needed.ops[-1], array, row_major(op.body.params, op.sizes)), op)


def _made_by(rewriter: Rewriter, op: Op) -> list[Op]:
    rewriter.builder.location = op.location
    rewriter.visit(op)
    *first, last = rewriter.builder.scope.ops
    needed, kept = set(values_of(last.body.yields)), list[Op]()
    for each in reversed(last.body.ops):
        if each.effects & Effect.WRITE or not needed.isdisjoint(each.results):
            needed |= each.uses
            kept.insert(0, each)
    return [*first, replace(last, results=op.results, regions=(replace(last.body, ops=tuple(kept)),))]


class _Divider(Rewriter):
    def __init__(self, index: Value, inner: Index) -> None:
        super().__init__()
        self._index, self._inner = index, inner

    def visit(self, op: Op) -> Operands:
        if not op.regions or self._index not in op.regions[0].params:
            return self.copy(op)
        at, sizes = op.body.params.index(self._index), list(map(self.index, op.sizes))
        sizes[at : at + 1] = op.sizes[at].divide(self._inner)[0], self._inner
        scope = self.builder.open_domain(sizes)
        indices = list(map(Index.of, scope.params))
        indices[at : at + 2] = [indices[at] * self._inner + indices[at + 1]]
        body = self.region(op.body, scope, indices)
        return self.builder.emit(op.primitive, sizes, [each.declared for each in op.results], [body], op.attributes)


class _Brancher(Rewriter):
    def __init__(self, loads: Sequence[Op], flags: Mapping[Value, Operand]) -> None:
        super().__init__()
        self._loads, self._flags = loads, flags

    def visit(self, op: Op) -> Operands:
        return self._load(op, {}) if op in self._loads else self.copy(op)

    def _load(self, op: Op, known: Mapping[Factor, Index]) -> Operands:
        position = forms.substitute(op.index(1), known.get)
        if not (left := in_order(position.values & self._flags.keys())):
            return self.copy(replace(op, operands=(op.operands[0], position)))
        cases = (partial(self._load, op, {**known, left[0]: Index.of(case)}) for case in (1, 0))
        return self.builder.branch(self.operand(self._flags[left[0]]), next(cases), next(cases))


class _Reader(Rewriter):
    def __init__(self, builder: Builder, replaced: Op, array: Operand, position: Index) -> None:
        super().__init__(builder)
        self._replaced, self._array, self._position = replaced, array, position

    def visit(self, op: Op) -> Operands:
        return [self.builder.load(self._array, self.index(self._position))] if op is self._replaced else self.copy(op)
