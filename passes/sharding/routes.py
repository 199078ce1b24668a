"""Decides where a loop nest finds each split array that it reads: in the rank's own part, or in one that it fetches."""

from collections.abc import Sequence

from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index
from msc.compiler.primitives import collectives
from msc.passes.analysis.survey import Access
from msc.passes.sharding.alignment import MAX_WINDOW
from msc.passes.sharding.layouts import Cut, Layout, Span, estimate
from msc.passes.sharding.moves import Move
from msc.passes.sharding.plans import Step


def neighbourhoods(step: Step, reads: Sequence[Access], held: Layout) -> list[list[Access]]:
    """Reads that lie far apart, as at the two ends of a periodic axis, are fetched apart."""

    def side(read: Access, cut: Cut) -> int:
        match = step.nest.match(read, cut, held.length)
        distance = estimate(match.cut.shift - step.splits[match.index].shift) if match else 0
        return (distance > MAX_WINDOW) - (distance < -MAX_WINDOW)

    if not all(_is_near(step, read, cut, held.length) for read in reads for cut in held.cuts):
        return [list(reads)]
    found: dict[tuple[int, ...], list[Access]] = {}
    for read in reads:
        found.setdefault(tuple(side(read, cut) for cut in held.cuts), []).append(read)
    return list(found.values())


def fetch(step: Step, reads: Sequence[Access], held: Layout, rank: Index) -> tuple[Layout, Move] | None:
    """The move that brings a rank all that it reads, and the layout on whose grid that is. None if it has it all."""
    nest, splits, length = step.nest, step.splits, held.length
    lost = [cut for cut in held.cuts if not all(nest.stays(read, cut, length, splits) for read in reads)]
    if not lost:
        return None
    axes = frozenset(cut.axis for cut in lost)
    followers = (nest.follower(reads, index, own, length) for index, own in splits.items() if own.axis in axes)
    gained = [cut for cut in followers if cut is not None]
    grid = Layout.of(length, [*held.cuts, *gained]) or held
    wanted = list(grid.box(rank))
    for at, cut in enumerate(grid.cuts, 1):
        if cut in lost:
            wanted[at] = _reach(step, reads, grid, at, rank)
    if all(_is_near(step, read, cut, length) for cut in lost for read in reads):
        primitive = collectives.HALO_EXCHANGE
    else:
        primitive = collectives.ALL_GATHER if grid.cuts == held.cuts else collectives.ALL_TO_ALL
    return grid, Move(primitive, axes, grid.grid, grid.box(rank, held.cuts), tuple(wanted))


def _is_near(step: Step, read: Access, cut: Cut, length: Index) -> bool:
    match = step.nest.match(read, cut, length)
    return match is not None and match.index in step.splits and step.splits[match.index].axis == cut.axis


def _reach(step: Step, reads: Sequence[Access], grid: Layout, at: int, rank: Index) -> Span:
    nest, size = step.nest, grid.grid[at]
    spans = {index: cut.owned(rank) for index, cut in step.splits.items()}
    reaches = [span for read in reads if (span := nest.reach(read, nest.coordinates(read, grid)[at], spans))]
    if len(reaches) < len(reads):
        return ZERO, size
    starts, stops = zip(*reaches)
    start = forms.maximum(0, forms.minimum(*starts, size))
    return start, forms.maximum(start, forms.minimum(forms.maximum(*stops), size))
