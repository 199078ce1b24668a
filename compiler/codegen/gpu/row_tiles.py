"""Tiles of a single row, as in generating text.

No element of the right factor is used twice, so it goes straight from memory to the thread that multiplies it, and many
threads share each column's sum.
"""

from dataclasses import dataclass

from msc.compiler.codegen.code import Reg, Regs
from msc.compiler.codegen.gpu.device import WARP
from msc.compiler.codegen.gpu.tiles import QUAD, Factor, Tile, Tiling
from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO
from msc.compiler.ir.nodes import Op

_IN_FLIGHT = 4  # loads that a thread starts before it waits for the first


@dataclass(frozen=True, kw_only=True)
class RowTiling(Tiling):
    """Neighbouring threads, and the `lanes` of each, lie along whichever axis the right factor is contiguous on."""

    along_depth: bool
    lanes: int

    def add_up(self, tile: Tile) -> None:
        code, thread, number, (left, right) = tile.code, tile.thread, tile.number, tile.factors
        term_lanes, column_lanes = (self.lanes, 1) if self.along_depth else (1, self.lanes)
        across = self.columns // column_lanes
        sharers = self.threads // across
        if self.along_depth:
            column, sharer, apart = forms.floordiv(number, sharers), forms.mod(number, sharers), 1
        else:
            column, sharer, apart = forms.mod(number, across) * column_lanes, forms.floordiv(number, across), across
        stride = sharers * term_lanes

        def add(first: Reg, totals: Regs) -> Regs:
            (total,) = totals
            for term in (thread.name(first) + offset * stride for offset in range(_IN_FLIGHT)):
                inside = forms.minimum(term, tile.depth - term_lanes)
                ours = tile.read(left, ZERO, inside, term_lanes)
                theirs = tile.read(right, column, inside, self.lanes, self.along_depth)
                total = code.select(tile.has_term(term), thread.apply("fma", ours, theirs, total), total)
            return [total]

        span = thread.index(sharer * term_lanes), thread.index(tile.depth), _IN_FLIGHT * stride
        (total,) = code.count(*span, [code.constant(0, tile.dtype, self.lanes)], add)
        total = thread.fold("add", total, column_lanes)
        totals = [code.shuffle(total, total, [lane]) for lane in range(total.lanes)] if total.lanes > 1 else [total]
        in_warp = sharers // self.slices
        for distance in (apart << level for level in range(in_warp.bit_length() - 1)):
            totals = [thread.apply("add", each, thread.device.shuffle(each, distance)) for each in totals]
        with code.when(code.compare("eq", thread.index(forms.mod(sharer, in_warp)), code.constant(0))):
            for lane, each in enumerate(totals):
                tile.put(forms.floordiv(sharer, in_warp), ZERO, column + lane, each)


def row_tiling(product: Op, threads: int, columns: int) -> RowTiling:
    left, right = Factor(product, 0), Factor(product, 1)
    along_depth = right.along_depth
    lanes = QUAD if right.is_wide(along_depth) and (not along_depth or left.is_wide(True)) else 1
    slices = max(1, threads // columns // WARP) if along_depth else threads // max(WARP, columns // lanes)
    return RowTiling(rows=1, columns=columns, threads=threads, slices=slices, along_depth=along_depth, lanes=lanes)
