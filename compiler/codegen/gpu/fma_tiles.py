"""Tiles of a product on the ordinary FMA units. Shared memory holds each factor with the sum's index slowest."""

from collections.abc import Sequence
from dataclasses import dataclass

from msc.compiler.codegen.code import Reg, Regs
from msc.compiler.codegen.gpu.tiles import QUAD, Factor, Tile, Tiling
from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index
from msc.compiler.ir.types import DType


@dataclass(frozen=True, kw_only=True)
class FmaTiling(Tiling):
    """A block takes `depth` terms at a time. Its threads form `slices` teams, each of which adds up some of them."""

    depth: int
    thread_rows: int
    thread_columns: int

    def shared_bytes(self, dtype: DType) -> int:
        return max(dtype.bytes * self.depth * (self.rows + self.columns + 2 * QUAD), super().shared_bytes(dtype))

    def add_up(self, tile: Tile) -> None:
        code, number = tile.code, tile.number
        left = _Panel(tile, self, tile.factors[0], self.rows, 0)
        right = _Panel(tile, self, tile.factors[1], self.columns, self.depth * left.pitch)
        across, down = self.columns // self.thread_columns, self.rows // self.thread_rows
        team = forms.floordiv(number, across * down) if self.slices > 1 else ZERO
        x, y = forms.mod(number, across), forms.mod(forms.floordiv(number, across), down)
        rows = [QUAD * y + start for start in range(0, self.rows, QUAD * down)]
        columns = [QUAD * x + start for start in range(0, self.columns, QUAD * across)]

        def publish(_: Index, fetched: Regs) -> None:
            left.publish(fetched[: len(left.places)])
            right.publish(fetched[len(left.places) :])

        def multiply(sums: Regs) -> Regs:
            for term in (team + start for start in range(0, self.depth, self.slices)):
                ours, theirs = left.quads(term, rows), right.quads(term, columns)
                spread = (code.shuffle(quad, quad, [lane] * QUAD) for quad in ours for lane in range(QUAD))
                pairs = [(one, other) for one in spread for other in theirs]
                sums = [tile.thread.apply("fma", *pair, total) for pair, total in zip(pairs, sums, strict=True)]
            return sums

        places = [(row + lane, column) for row in rows for lane in range(QUAD) for column in columns]
        zeros = [code.constant(0, tile.dtype, QUAD)] * len(places)
        sums = tile.in_steps(self.depth, zeros, lambda first: left.fetch(first) + right.fetch(first), publish, multiply)
        for place, total in zip(places, sums, strict=True):
            tile.put(team, *place, total)


def fma_tiling(
    rows: int, columns: int, depth: int, each: tuple[int, int], slices: int, min_blocks: int = 0
) -> FmaTiling:
    """`each` is the block of sums that a thread holds."""
    return FmaTiling(
        rows=rows,
        columns=columns,
        threads=rows // each[0] * (columns // each[1]) * slices,
        slices=slices,
        min_blocks=min_blocks,
        depth=depth,
        thread_rows=each[0],
        thread_columns=each[1],
    )


class _Panel:
    """A factor's `span` rows or columns, on their way through shared memory from `offset` on."""

    def __init__(self, tile: Tile, tiling: FmaTiling, factor: Factor, span: int, offset: int) -> None:
        self._tile, self._factor, self._offset, self.pitch = tile, factor, offset, span + QUAD
        self._along_depth = factor.along_depth
        self._is_whole = tile.depth.constant is not None and tile.depth.constant % tiling.depth == 0
        is_wide = factor.is_wide(self._along_depth) and span * tiling.depth >= QUAD * tiling.threads
        self._lanes = lanes = QUAD if is_wide else 1
        self.places: list[tuple[Index, Index]] = []  # the row or column, and the term, of this thread's pieces
        for piece in (tile.number + first for first in range(0, span * tiling.depth // lanes, tiling.threads)):
            if self._along_depth:  # a few neighbours read along the sum; more would collide when they store
                run = min(4 if is_wide else 8, tiling.depth // lanes)
                term = forms.mod(piece, run) + run * forms.floordiv(piece, run * span)
                self.places.append((forms.mod(forms.floordiv(piece, run), span), term * lanes))
            else:
                self.places.append((forms.mod(piece, span // lanes) * lanes, forms.floordiv(piece, span // lanes)))

    def fetch(self, first: Index) -> list[Reg]:
        return [self._piece(own, first + term) for own, term in self.places]

    def _piece(self, own: Index, term: Index) -> Reg:
        """A term past the end is 0."""
        tile, zero = self._tile, self._tile.code.constant(0, self._tile.dtype, self._lanes)

        def read() -> Regs:
            return [tile.read(self._factor, own, term, self._lanes, self._along_depth)]

        return (read() if self._is_whole else tile.code.branch(tile.has_term(term), read, lambda: [zero]))[0]

    def _address(self, own: Index, term: Index) -> Reg:
        return self._tile.shared(self._offset + term * self.pitch + own)

    def publish(self, fetched: Regs) -> None:
        code = self._tile.code
        for (own, term), value in zip(self.places, fetched, strict=True):
            if self._along_depth and value.lanes > 1:
                for lane in range(value.lanes):
                    code.store(self._address(own, term + lane), code.shuffle(value, value, [lane]))
            else:
                code.store(self._address(own, term), value)

    def quads(self, term: Index, starts: Sequence[Index]) -> list[Reg]:
        return [self._tile.code.load(self._address(own, term), self._tile.dtype, QUAD) for own in starts]
