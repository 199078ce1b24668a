"""Adds tensors to windows of a buffer. Windows that differ only by a shift, as a stencil's do, take one pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from msc.compiler.builder import Builder, zero
from msc.compiler.ir.facts import Facts
from msc.compiler.ir.index import Index, row_major
from msc.compiler.ir.nodes import Operand
from msc.compiler.primitives.rules import numbers_of
from msc.passes.transforms import buffers
from msc.passes.transforms.chain_rule import total

_MAX_SHIFT = 8
_Shift = tuple[int, ...]


@dataclass(frozen=True)
class Window:
    """Distinct positions of a buffer, the strides falling."""

    sizes: tuple[Index, ...]
    strides: tuple[Index, ...]
    offset: Index

    def position(self, indices: Sequence[Index | int]) -> Index:
        return sum((stride * index for stride, index in zip(self.strides, indices, strict=True)), self.offset)

    def shift_to(self, other: "Window") -> _Shift | None:
        """The small step along each axis that makes this the other window."""
        if (self.sizes, self.strides) != (other.sizes, other.strides):
            return None
        steps, rest = [], other.offset - self.offset
        for stride in self.strides:
            is_fixed = stride.constant is not None and rest.constant is not None
            step = round(rest.constant_term / stride.constant_term) if is_fixed else rest.divide(stride)[0].constant
            if step is None or abs(step) > _MAX_SHIFT:
                return None
            steps.append(step)
            rest -= stride * step
        return tuple(steps) if rest == 0 else None

    def lies_in(self, length: Index, facts: Facts) -> bool:
        """Whether its positions are distinct, and all inside a buffer."""
        span = Index.of(0)
        for size, stride in reversed(list(zip(self.sizes, self.strides))):
            if not facts.less(span, stride):
                return False
            span += stride * (size - 1)
        return bool(facts.at_most(0, self.offset) and facts.less(self.offset + span, length))


@dataclass(frozen=True, eq=False)
class Patch:
    tensor: Operand
    window: Window
    facts: Facts


def add_patches(builder: Builder, buffer: Operand, length: Index, patches: Sequence[Patch]) -> None:
    while patches:
        shifts = {patch: patches[0].window.shift_to(patch.window) for patch in patches}
        group = {patch: shift for patch, shift in shifts.items() if shift is not None}
        if len(group) == 1 or not _gather(builder, buffer, length, group):
            for patch in group:
                _add(builder, buffer, patch)
        patches = [patch for patch in patches if patch not in group]


def _add(builder: Builder, buffer: Operand, patch: Patch) -> None:
    def add(*at: Index) -> None:
        addend = builder.load(patch.tensor, row_major(at, patch.window.sizes))
        buffers.add_at(builder, buffer, patch.window.position(at), addend)

    builder.forall(patch.window.sizes, add)


def _gather(builder: Builder, buffer: Operand, length: Index, group: dict[Patch, _Shift]) -> bool:
    """Each position of the window around them all takes what they have for it. Gives whether that window is valid."""
    first = next(iter(group))
    sizes, lows, highs = first.window.sizes, *([pick(axis) for axis in zip(*group.values())] for pick in (min, max))
    extents = tuple(size + high - low for size, low, high in zip(sizes, lows, highs))
    around, facts = Window(extents, first.window.strides, first.window.position(lows)), first.facts.child()
    for size in sizes:
        facts.assume_le(1, size)
    if not around.lies_in(length, facts):
        return False

    def part(patch: Patch, at: Sequence[Index]) -> Operand:
        own = [index + low - step for index, low, step in zip(at, lows, group[patch])]
        tests = [builder.apply("less_equal", 0, index) for index in own]
        tests += [builder.apply("less", index, size) for index, size in zip(own, sizes)]
        nothing = [zero(numbers_of(buffer))]
        return builder.branch(
            builder.all_of(tests), lambda: [builder.load(patch.tensor, row_major(own, sizes))], lambda: nothing
        )[0]

    def add(*at: Index) -> None:
        addend = total(builder, [part(patch, at) for patch in group])
        assert addend is not None
        buffers.add_at(builder, buffer, around.position(at), addend)

    builder.when(builder.all_of(builder.apply("less", 0, size) for size in sizes), lambda: builder.forall(extents, add))
    return True
