"""The places inside a parallel operation, and how to emit the code that reaches one at a given point."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msc.compiler.builder import Builder, as_index
from msc.compiler.ir.index import ZERO, Index
from msc.compiler.ir.nodes import Block, Op, Operand, values_of
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory
from msc.passes.analysis.survey import Range, ranges
from msc.passes.rewriter import Rewriter, instantiate

Point = Mapping[Value, Index]
Step = tuple[Op, int]
"""An operation, and the number of the region that is entered."""


@dataclass(frozen=True)
class Place:
    """An operation, under the parallel operations and branches that lead to it from the outermost on."""

    op: Op
    path: tuple[Step, ...]

    @property
    def axes(self) -> list[Range]:
        return [axis for op, region in self.path for axis in ranges(op, region)]

    @property
    def is_guarded(self) -> bool:
        return any(op.primitive is control.IF for op, _ in self.path)

    def axes_of(self, values: Iterable[Value]) -> list[Range]:
        """The axes on which some values depend, or whether this place is reached."""
        needed = {*values, *values_of(op.operands[0] for op, _ in self.path if op.primitive is control.IF)}
        for holder, region in reversed(self.path):
            for op in reversed(holder.regions[region].ops):
                if not needed.isdisjoint(op.results):
                    needed |= op.uses
        return [axis for axis in self.axes if axis[0] in needed]


def places_in(nest: Op, enters: Callable[[Op], bool], path: tuple[Step, ...] = ()) -> Iterator[Place]:
    """In order, each before those inside it."""
    for number, region in enumerate(nest.regions):
        for op in region.ops:
            yield Place(op, (*path, (nest, number)))
            if op.regions and enters(op):
                yield from places_in(op, enters, (*path, (nest, number)))


def point_of(axes: Sequence[Range], indices: Sequence[Index]) -> Point:
    return dict(zip((index for index, _ in axes), indices, strict=True))


def sizes_of(axes: Iterable[Range]) -> list[Index]:
    return [size for _, size in axes]


def reading_part(block: Block) -> tuple[Op, ...]:
    """A parallel body but for its stores."""
    return tuple(op for op in block.ops if op.primitive is not memory.STORE)


def stored_at(builder: Builder, assignment: Op, indices: Sequence[Index]) -> Index:
    """Where a `forall` that ends in its only store makes it, at one point."""
    body = assignment.body
    addressing = Block(body.params, reading_part(body), body.ops[-1].operands[1:2])
    return as_index(instantiate(builder, addressing, indices)[0])


def is_product(op: Op) -> bool:
    """Whether it sums a product, which must stay a plain one to be scheduled as a contraction."""
    if op.primitive is not arrays.REDUCE or op.attributes["op"] != "add" or not op.body.ops:
        return False
    return op.body.ops[-1].primitive.name == "multiply" and op.body.ops[-1].results == op.body.yields


def reach(
    rewriter: Rewriter,
    path: Sequence[Step],
    point: Point,
    there: Callable[[], Sequence[Operand]],
    elsewhere: Sequence[Operand] = (),
    on_entry: Callable[[Op, Block], None] = lambda holder, block: None,
) -> Sequence[Operand]:
    """Replays each region of `path`, and gives `there()`, or `elsewhere` where a branch goes the other way.

    An index that `point` lacks is taken as 0, so what depends on it must be left unused.
    """
    if not path:
        return there()
    (holder, number), *rest = path
    block = holder.regions[number]

    def enter() -> Sequence[Operand]:
        rewriter.bind(block.params, [point.get(param, ZERO) for param in block.params])
        rewriter.emit_all(reading_part(block))
        on_entry(holder, block)
        return reach(rewriter, rest, point, there, elsewhere, on_entry)

    if holder.primitive is not control.IF:
        return enter()
    then, otherwise = (lambda: elsewhere, enter) if number else (enter, lambda: elsewhere)
    return rewriter.builder.branch(rewriter.operand(holder.operands[0]), then, otherwise)
