"""Relates the cuts of an array to the loops that access it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from msc.compiler.ir import forms
from msc.compiler.ir.facts import Facts
from msc.compiler.ir.index import ONE, ZERO, Atom, Factor, Form, Index
from msc.compiler.ir.nodes import Block, Op, Operand
from msc.compiler.ir.types import Tensor
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, memory
from msc.passes.analysis.positions import split_at, unravel, usual
from msc.passes.analysis.survey import Access, accesses, ranges, survey
from msc.passes.sharding.layouts import Cut, Layout, Span, estimate, quotient
from msc.passes.sharding.places import Place, place_of

Splits = Mapping[Value, Cut]  # the indices of which a rank runs only its part
MAX_WINDOW = 32


@dataclass(frozen=True)
class Match:
    """With `index` cut like this, an access stays on the rank: always if `exact`, or else but for a halo."""

    index: Value
    cut: Cut
    exact: bool = True

    @property
    def spreads(self) -> bool:
        """False for the likes of one row, which one rank has all of."""
        return estimate(self.cut.period) > estimate(self.cut.unit)


def _not_indexed(op: Op) -> Sequence[Operand]:
    yields = (item for region in op.regions for item in region.yields)
    return *op.operands[op.primitive in (memory.LOAD, memory.LENGTH) :], *yields


def _joined(size: Index) -> Sequence[Index]:
    """The sizes that have been broadcast to this one."""
    return size.factor.args if isinstance(size.factor, Atom) and size.factor.form is Form.JOIN else ()


class Nest:
    """One operation, with its accesses to the arrays outside it and the indices that could be split."""

    def __init__(self, op: Op, facts: Facts) -> None:
        self.op, self.facts = op, facts
        self.accesses = [access for access in accesses(op) if access.array in op.uses]
        self.by_array: dict[Operand, list[Access]] = {}
        for access in self.accesses:
            self.by_array.setdefault(access.array, []).append(access)
        mentioned = (each for inner in op.walk() for each in _not_indexed(inner))
        self.used_whole = [each for each in mentioned if isinstance(each.type, Tensor) and each in op.uses]
        self.sizes: dict[Value, Index] = {}
        self.sums: dict[Value, Op] = {}  # the reduction that an index belongs to
        if op.primitive in arrays.PARALLEL:
            inner = (each for each in op.body.ops if each.primitive is arrays.REDUCE and len(each.results) == 1)
            for each in (op, *(each for each in inner if all(size.values <= op.uses for size in each.sizes))):
                self.sizes.update(ranges(each))
                self.sums.update(dict.fromkeys(each.body.params if each.primitive is arrays.REDUCE else (), each))
        self._places: dict[Op, Place] = {}
        self._matches: dict[tuple[Op, Cut, Index], Match | None] = {}

    @cached_property
    def _survey(self) -> Mapping[Op, Facts]:
        return survey(Block((), (self.op,), ()), self.facts)

    def place(self, access: Access) -> Place:
        if access.op not in self._places:
            self._places[access.op] = place_of(access, self._survey[access.op])
        return self._places[access.op]

    def _is_fixed(self, index: Index, access: Access) -> bool:
        """Whether it is the same all through the nest."""
        return index.values.isdisjoint(self._defined) and index.values.isdisjoint(self.place(access).stand_ins)

    def _strides(self, position: Index) -> list[tuple[Value, Index]]:
        """Of the indices that walk it forwards."""
        found = ((index, position.stride(index)) for index in self.sizes if index in position.values)
        fixed = ((index, stride) for index, stride in found if stride is not None and stride.values <= self.op.uses)
        return [(index, stride) for index, stride in fixed if not self.facts.at_most(stride, 0)]

    def match(self, access: Access, cut: Cut, length: Index) -> Match | None:
        key = access.op, cut, length
        if key not in self._matches:
            self._matches[key] = self._match(access, cut, length)
        return self._matches[key]

    def _match(self, access: Access, cut: Cut, length: Index) -> Match | None:
        position, facts, _ = self.place(access)
        cut, length = cut.simplified(self.facts), self.facts.simplify(length)
        in_period = (ZERO, position) if cut.period == length else split_at(position, cut.period, facts)
        if in_period is None:
            return None
        for index, stride in sorted(self._strides(in_period[1]), key=lambda pair: -estimate(self.sizes[pair[0]])):
            steps, parts = cut.in_steps(stride), split_at(in_period[1], stride, facts)
            if steps is None or parts is None:
                continue
            offset = parts[0] - index
            centre = forms.substitute(offset, self._middles(access, offset, index).get)
            if self._is_fixed(centre, access):
                return Match(
                    index, replace(steps, period=self.sizes[index], shift=steps.shift + centre), centre == offset
                )
        return None

    @cached_property
    def _defined(self) -> frozenset[Value]:
        inner = (op for region in self.op.regions for op in region.walk())
        params = (param for op in self.op.walk() for region in op.regions for param in region.params)
        return frozenset(params).union(*(op.results for op in inner))

    def _middles(self, access: Access, offset: Index, main: Value) -> dict[Factor, Index]:
        """Of the short loops that slide a window along the main one."""
        return {
            index: Index.of(size.constant // 2)
            for index, size in access.ranges
            if index is not main and offset.stride(index) in (ONE, -ONE) and size.constant is not None
            if size.constant <= MAX_WINDOW
        }

    def suggestion(self, access: Access, cut: Cut, length: Index) -> Match | None:
        """Like `match`, for an array that every rank has all of. Nothing needs to be proved, so a view will do."""
        for index, stride in self._strides(usual(access.index)):
            if stride * self.sizes[index] == cut.period and (steps := cut.in_steps(stride)) is not None:
                return Match(index, steps)
            if cut.period in (stride * size for size in _joined(self.sizes[index])):
                return Match(index, Cut.of(cut.axis, self.sizes[index], ONE))
        return self.match(access, cut, length)

    def period_within(self, access: Access, cut: Cut) -> tuple[Value, Index] | None:
        """An index that runs over several periods of a cut, and the number of its steps in one."""
        for index, stride in self._strides(self.place(access).position):
            steps = cut.in_steps(stride)
            times = steps and quotient(self.sizes[index], steps.period)
            if steps is not None and times is not None and times != 1 and steps.period.values <= self.op.uses:
                return index, steps.period
        return None

    def stays(self, access: Access, cut: Cut, length: Index, splits: Splits) -> bool:
        """Whether each rank reaches only what it owns by this cut."""
        found = self.match(access, cut, length)
        return found is not None and found.exact and splits.get(found.index) == found.cut

    def follower(self, group: Sequence[Access], index: Value, own: Cut, length: Index) -> Cut | None:
        """A cut of an array that puts the elements of these accesses where `index` is run."""
        first = group[0]
        position, facts, _ = self.place(first)
        strides = dict(self._strides(position))
        if (stride := strides.pop(index, None)) is None:
            return None
        for period in (stride * self.sizes[index], *sorted(strides.values(), key=estimate), length):
            if quotient(length, period) is None or quotient(period, stride) is None:
                continue
            in_period = (ZERO, position) if period == length else split_at(position, period, facts)
            if in_period is None or (parts := split_at(in_period[1], stride, facts)) is None:
                continue
            cut = replace(own.scaled(stride), period=period, shift=(own.shift - parts[0] + index) * stride)
            if self._is_fixed(cut.shift, first) and all(
                self.stays(access, cut, length, {index: own}) for access in group
            ):
                return cut
        return None

    def is_indirect(self, access: Access) -> bool:
        """Whether its position depends on something that the nest computes."""
        return not (access.index.values & self._defined) <= {index for index, _ in access.ranges}

    def coordinates(self, access: Access, layout: Layout) -> list[Index]:
        grid, (position, facts, stand_ins) = layout.grid, self.place(access)
        found = [ZERO, *unravel(position, grid[1:], facts)] if grid[0] == 1 else unravel(position, grid, facts)
        return [forms.substitute(each, stand_ins.get) for each in found]

    def reach(self, access: Access, coordinate: Index, spans: Mapping[Value, Span]) -> Span | None:
        """Bounds on a coordinate, where some indices run only over `spans`. None if the data decide it."""
        facts, ends = self.place(access).facts, [coordinate, coordinate]
        for index, size in reversed(access.ranges):
            start, stop = spans.get(index, (ZERO, size))
            for side, end in enumerate(ends):
                stride = end.stride(index)
                if stride is None or not ((rises := facts.at_most(0, stride)) or facts.at_most(stride, 0)):
                    return None
                ends[side] = end.split(index)[1] + stride * (stop - 1 if bool(rises) == bool(side) else start)
        return (ends[0], ends[1] + 1) if all(end.values.isdisjoint(self._defined) for end in ends) else None
