"""Fills only the border of an array whose inside is written next, as `np.pad` and its hand-written forms do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msc.compiler.ir.index import ZERO, Index, product, row_major
from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand
from msc.compiler.primitives import arrays, memory
from msc.passes.analysis.positions import coordinates
from msc.passes.analysis.survey import Survey, ranges, survey
from msc.passes.rewriter import Operands, Rewriter, map_functions

_MIN_ELEMENTS = 1 << 14  # below this, one loop is quicker than several


@dataclass(frozen=True)
class _Span:
    """Along one axis of an array of `size`, the inside starts at `before` and leaves `after` more."""

    size: Index
    before: int
    after: int


def fill_borders(module: Module) -> Module:
    def change(function: Function) -> Function:
        padded = [each for block in function.blocks for each in _filled_then_written(block)]
        facts = survey(function.body) if padded and not function.gpu else {}
        found = {fill: spans for fill, writer in padded if facts and (spans := _spans(fill, writer, facts))}
        return _Trimmer(found).function(function) if found else function

    return map_functions(module, change, [memory.ALLOC])


def _filled_then_written(block: Block) -> Iterator[tuple[Op, Op]]:
    """A loop that fills a new buffer without computing, and the next to use it, if that only stores to it, once."""
    fills: dict[Operand, Op | None] = {}
    for op in block.ops:
        store = op.body.ops[-1] if op.primitive is arrays.FORALL and op.body.ops else None
        for buffer in fills.keys() & op.uses:
            fill = fills.pop(buffer)
            if store is None or store.primitive is not memory.STORE or store.operands[0] is not buffer:
                continue
            if fill is not None and not any(buffer in other.uses for other in op.body.ops[:-1]):
                yield fill, op
            elif fill is None and len(op.body.ops) == 1 and store.index(1) == row_major(op.body.params, op.sizes):
                fills[buffer] = op
        if op.primitive is memory.ALLOC and not 0 < (product(op.sizes).constant or 0) < _MIN_ELEMENTS:
            fills[op.result] = None


def _spans(fill: Op, writer: Op, facts: Survey) -> list[_Span] | None:
    store, extents, spans = writer.body.ops[-1], dict(ranges(writer)), []
    if (at := coordinates(store.index(1), fill.sizes, facts[store])) is None:
        return None
    for coordinate, size in zip(at, fill.sizes, strict=True):
        before = coordinate.constant_term
        index = next((each for each in extents if coordinate - before == Index.of(each)), None)
        if index is None or before < 0 or (after := (size - before - extents.pop(index)).constant) is None or after < 0:
            return None
        spans.append(_Span(size, before, after))
    return None if extents else spans


class _Trimmer(Rewriter):
    def __init__(self, found: dict[Op, list[_Span]]) -> None:
        super().__init__()
        self._found = found

    def visit(self, op: Op) -> Operands:
        if op not in self._found:
            return self.copy(op)
        spans = self._found[op]
        for axis, span in enumerate(spans):
            far = self.index(span.size) - span.after
            if span.before == span.after:
                self._fill(op, spans, axis, [ZERO, far], span.before)
            else:
                self._fill(op, spans, axis, [ZERO], span.before)
                self._fill(op, spans, axis, [far], span.after)
        return []

    def _fill(self, fill: Op, spans: Sequence[_Span], axis: int, starts: Sequence[Index], width: int) -> None:
        """One side or both of an axis, within the inside of the axes before it."""
        outer = [self.index(span.size) - span.before - span.after for span in spans[:axis]]

        def point(*at: Index) -> None:
            inside = [index + span.before for index, span in zip(at[:axis], spans)]
            along = starts[0] + at[axis] * (starts[-1] - starts[0]) + at[axis + 1]
            self.inline(fill.body, [*inside, along, *at[axis + 2 :]])

        if width:
            self.builder.forall([*outer, len(starts), width, *(self.index(s.size) for s in spans[axis + 1 :])], point)
