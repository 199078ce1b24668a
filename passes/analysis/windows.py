"""Recognises windows that slide over an array, and so convolutions, from the strides of a load."""

from collections.abc import Sequence
from dataclasses import dataclass

from msc.compiler.ir import forms
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Op
from msc.compiler.primitives import memory
from msc.passes.analysis.contraction import Contraction, Factor, find_contraction
from msc.passes.analysis.positions import usual
from msc.passes.analysis.survey import Range, ranges

_TYPICAL_SIZE = 1009
_MAX_STEP = 8  # where a size isn't known, a larger ratio of strides is more likely that of a row to an element


@dataclass(frozen=True)
class Slide:
    """A window of `taps` moves along `places`: together they reach element `step * place + dilation * tap`."""

    places: Range
    taps: Range
    step: int
    dilation: int


@dataclass(frozen=True)
class Convolution:
    """The left factor is one load from the images."""

    found: Contraction
    slides: Sequence[Slide]

    @property
    def load(self) -> Op:
        return self.found.left.block.ops[0]

    @property
    def channels(self) -> list[Range]:
        """What is summed over, besides the windows."""
        return [axis for axis in ranges(self.found.sum) if all(axis != slide.taps for slide in self.slides)]


def find_convolution(loop: Op) -> Convolution | None:
    if (found := find_contraction(loop)) is None:
        return None
    for each in (found, found.mirrored()):
        if (position := position_of(each.left)) is not None:
            places = [axis for axis in ranges(loop) if axis[0] not in each.right.indices]
            if slides := find_slides(position, places, ranges(each.sum)):
                return Convolution(each, slides)
    return None


def position_of(factor: Factor) -> Index | None:
    """Where a factor is loaded from, if it is no more than that."""
    ops = factor.block.ops
    return ops[0].index(1) if [op.primitive for op in ops] == [memory.LOAD] else None


def find_slides(position: Index, places: Sequence[Range], taps: Sequence[Range]) -> list[Slide]:
    """The pairs of axes that reach some element in two ways, slowest first. It is a judgement of cost, not a proof."""
    found: list[Slide] = []
    for window in by_stride(taps, position):
        free = (axis for axis in places if all(axis != slide.places for slide in found) and axis != window)
        options = [slide for axis in free if (slide := _slide(position, axis, window)) is not None]
        found += sorted(options, key=lambda slide: slide.step * slide.dilation)[:1]
    return found


def _slide(position: Index, places: Range, taps: Range) -> Slide | None:
    along, within = (usual(position).stride(index) for index, _ in (places, taps))
    if along is None or within is None or 0 in (along, within) or typical(places[1]) < typical(taps[1]):
        return None
    if (step := _ratio(along, within)) and step < (taps[1].constant or _MAX_STEP // 2):
        return Slide(places, taps, step, 1)
    if (dilation := _ratio(within, along)) and dilation < (places[1].constant or _MAX_STEP + 1):
        return Slide(places, taps, 1, dilation)
    return None


def _ratio(larger: Index, smaller: Index) -> int | None:
    times, rest = larger.divide(smaller)
    return abs(times.constant) if rest == 0 and times.constant else None


def typical(size: Index) -> int:
    """The magnitude, for ordering, with a guess for each unknown."""
    return abs(int(forms.evaluate(size, lambda _: _TYPICAL_SIZE)))


def by_stride(axes: Sequence[Range], position: Index) -> list[Range]:
    """In the order of memory: the axis that takes the shortest steps comes last."""

    def distance(axis: Range) -> int:
        stride = usual(position).stride(axis[0])
        return 0 if stride is None else -typical(stride)

    return sorted(axes, key=distance)
