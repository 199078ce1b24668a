"""How a flat array is spread over the ranks. No layout mentions a shape, so a reshape needs no communication."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

from msc.compiler.ir import forms
from msc.compiler.ir.facts import Facts
from msc.compiler.ir.index import ONE, ZERO, Index
from msc.compiler.ir.values import Value

Span = tuple[Index, Index]  # from, and up to
_TYPICAL_SIZE = 256


def quotient(whole: Index, part: Index) -> Index | None:
    """If the division is exact whatever the sizes are."""
    times, rest = whole.divide(part)
    return times if rest == 0 and part != 0 else None


def estimate(size: Index) -> int:
    """An integer that is not known to be a size may be one, or else the start of a slice, which must leave some."""
    typical = int(forms.evaluate(size, lambda _: _TYPICAL_SIZE))
    return typical if typical > 0 else int(forms.evaluate(size, lambda value: _TYPICAL_SIZE if value.is_size else 0))


@dataclass(frozen=True)
class Axis:
    """One axis of the grid of ranks."""

    stride: int
    parts: int

    def place(self, rank: Index) -> Index:
        return forms.mod(forms.floordiv(rank, self.stride), self.parts)

    def crosses(self, other: Axis) -> bool:
        """Whether some rank has each pair of places, so that one array can be cut along both."""
        low, high = sorted((self, other), key=lambda axis: axis.stride)
        return high.stride % (low.stride * low.parts) == 0


@dataclass(frozen=True)
class Cut:
    """Deals out each run of `period` positions along an axis of ranks.

    A row of `count` pieces, each `unit` long, is shared as by `np.array_split`. The run starts `shift` into that row.
    So a slice of an array can stay where the array is. What lies beyond either end of the row goes to the rank there.
    """

    axis: Axis
    period: Index
    unit: Index
    count: Index
    shift: Index = ZERO

    @staticmethod
    def of(axis: Axis, size: Index, stride: Index) -> Cut:
        """An even cut has one piece for each rank, so that it is the same cut in any shape."""
        each = quotient(size, Index.of(axis.parts))
        unit, count = (stride, size) if each is None else (stride * each, Index.of(axis.parts))
        return Cut(axis, size * stride, unit, count)

    @property
    def values(self) -> frozenset[Value]:
        return self.period.values | self.unit.values | self.count.values | self.shift.values

    def simplified(self, facts: Facts) -> Cut:
        return Cut(self.axis, *map(facts.simplify, (self.period, self.unit, self.count, self.shift)))

    def scaled(self, stride: Index) -> Cut:
        return replace(self, period=self.period * stride, unit=self.unit * stride, shift=self.shift * stride)

    def in_steps(self, stride: Index) -> Cut | None:
        """None if a boundary may fall inside a step."""
        period, unit, shift = (quotient(each, stride) for each in (self.period, self.unit, self.shift))
        if period is None or unit is None or shift is None:
            return None
        return replace(self, period=period, unit=unit, shift=shift)

    def owned(self, rank: Index) -> Span:
        place, parts = self.axis.place(rank), self.axis.parts
        each, extra = forms.floordiv(self.count, parts), forms.mod(self.count, parts)
        pieces = (at * each + (ZERO if extra == 0 else forms.minimum(at, extra)) for at in (place, place + 1))
        start, end = (self.unit * count - self.shift for count in pieces)
        if self.shift == 0 and self.period == self.unit * self.count:
            return start, end
        start, end = (forms.maximum(0, forms.minimum(at, self.period)) for at in (start, end))
        return forms.minimum(place, 1) * start, forms.maximum(end, self.period * forms.floordiv(place + 1, parts))


def width(span: Span) -> Index:
    return span[1] - span[0]


@dataclass(frozen=True)
class Layout:
    """The cuts of an array of `length` elements, outermost first. A rank stores what it owns, in the array's order."""

    length: Index
    cuts: tuple[Cut, ...]

    @staticmethod
    def of(length: Index, cuts: Iterable[Cut]) -> Layout | None:
        """None unless the cuts nest: each must leave whole the periods of those after it."""
        given = list(cuts)
        ordered = sorted(given, key=lambda cut: sum(other.in_steps(cut.period) is not None for other in given))
        nests = all(outer.in_steps(inner.period) is not None for outer, inner in pairwise(ordered))
        fits = not ordered or quotient(length, ordered[0].period) is not None
        return Layout(length, tuple(ordered)) if nests and fits else None

    @property
    def values(self) -> frozenset[Value]:
        return self.length.values.union(*(cut.values for cut in self.cuts))

    @property
    def steps(self) -> list[Cut]:
        """Each cut in steps of the period of the next."""
        strides = [*(cut.period for cut in self.cuts[1:]), ONE]
        return [step for cut, stride in zip(self.cuts, strides) if (step := cut.in_steps(stride)) is not None]

    @property
    def grid(self) -> tuple[Index, ...]:
        """A shape with a first axis that is not cut, and then one axis for each cut."""
        repeats = self.length.divide(self.cuts[0].period)[0] if self.cuts else self.length
        return repeats, *(step.period for step in self.steps)

    def box(self, rank: Index, of: Collection[Cut] | None = None) -> tuple[Span, ...]:
        """What a rank owns of the grid, by all the cuts or by some `of` them."""
        spans = (
            step.owned(rank) if of is None or cut in of else (ZERO, step.period)
            for cut, step in zip(self.cuts, self.steps)
        )
        return (ZERO, self.grid[0]), *spans
