"""Emits the collectives that take an array from one layout to another, on one rank."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from msc.compiler.builder import Builder
from msc.compiler.ir.index import ZERO, Index, product, row_major
from msc.compiler.ir.nodes import Operand, Primitive
from msc.compiler.ir.types import DType, Tensor
from msc.compiler.primitives import collectives
from msc.compiler.primitives.rules import numbers_of
from msc.passes.sharding.layouts import Axis, Cut, Layout, Span, width


@dataclass(frozen=True)
class Move:
    """The ranks along some `axes` each get the `wanted` box of a grid, from those who have `held` it."""

    primitive: Primitive
    axes: frozenset[Axis]
    grid: tuple[Index, ...]
    held: tuple[Span, ...]
    wanted: tuple[Span, ...]


def group_of(rank: Index, axes: Collection[Axis]) -> Index:
    """The first of the ranks that differ from this one only along these axes."""
    return rank - sum((axis.place(rank) * axis.stride for axis in axes), start=ZERO)


def position_in(box: Sequence[Span], coordinates: Sequence[Index]) -> Index:
    return row_major([at - start for at, (start, _) in zip(coordinates, box, strict=True)], map(width, box))


@dataclass(frozen=True)
class Mover:
    """`index` brings an index of the original program into the one that `builder` is making."""

    builder: Builder
    rank: Index
    everyone: Axis
    index: Callable[[Index], Index]

    def emit(self, move: Move, array: Operand, *leading: Index, **attributes: Any) -> Operand:
        sides = [(size, *held, *wanted) for size, held, wanted in zip(move.grid, move.held, move.wanted, strict=True)]
        numbers = [
            group_of(self.rank, move.axes),
            *leading,
            *(number for side in sides if side != _SINGLE for number in side),
        ]
        operands = [array, *map(self.index, numbers)]
        return self.builder.emit(move.primitive, operands, [Tensor(numbers_of(array))], (), attributes)[0]

    def between(self, grid: Layout, old: Collection[Cut], new: Collection[Cut]) -> Move:
        """Both sets of cuts are among the grid's."""
        dropped = frozenset(cut.axis for cut in old if cut not in new)
        is_swap = any(cut.axis in dropped for cut in new)
        boxes = grid.box(self.rank, old), grid.box(self.rank, new)
        return Move(collectives.ALL_TO_ALL if is_swap else collectives.ALL_GATHER, dropped, grid.grid, *boxes)

    def change(self, array: Operand, old: Layout | None, new: Layout | None, **attributes: Any) -> Operand:
        """None stands for the whole array."""
        layout = old or new
        if layout is None or old == new:
            return array
        before, after = (each.cuts if each else () for each in (old, new))
        if (grid := Layout.of(layout.length, dict.fromkeys([*before, *after]))) is not None:
            move = self.between(grid, before, after)
            return self.emit(move, array, **attributes) if move.axes else self._narrowed(move, array)
        assert old is not None and new is not None
        if old.grid != new.grid:
            return self.change(self.change(array, old, None, **attributes), None, new)
        axes = frozenset(cut.axis for cut in before if cut not in after)
        return self.emit(Move(collectives.HALO_EXCHANGE, axes, old.grid, old.box(self.rank), new.box(self.rank)), array)

    def _narrowed(self, move: Move, array: Operand) -> Operand:
        def element(*at: Index) -> Operand:
            coordinates = [each + start for each, (start, _) in zip(at, move.wanted)]
            return self.builder.load(array, self.index(position_in(move.held, coordinates)))

        return self.builder.build([self.index(width(span)) for span in move.wanted], element)

    def total(self, terms: Operand, length: Index, axes: Sequence[Axis], reducer: str) -> Operand:
        """Of a tensor of `length` elements, or of a scalar."""
        if isinstance(terms.type, DType):
            return self.builder.load(self.total(self.builder.build([], lambda: terms), length, axes, reducer), 0)
        whole = ((ZERO, length),)
        return self.combine(Move(collectives.ALL_REDUCE, frozenset(axes), (length,), whole, whole), terms, reducer)

    def combine(self, move: Move, terms: Operand, reducer: str) -> Operand:
        axes = sorted(move.axes, key=lambda axis: -axis.stride)
        parts = [axis.parts for axis in axes]
        member = row_major([axis.place(self.rank) for axis in axes], parts)
        return self.emit(move, terms, member, op=reducer, members=product(parts).constant_term)


_SINGLE = tuple(map(Index.of, (1, 0, 1, 0, 1)))
