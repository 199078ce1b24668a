"""Arguments and results of which a process has only its part: all of one, where the ranks are its threads."""

from dataclasses import replace

from msc.compiler.builder import as_index
from msc.compiler.ir import forms
from msc.compiler.ir.index import ONE, ZERO, Index, product, row_major
from msc.compiler.ir.nodes import Op, Operand
from msc.compiler.ir.types import I64
from msc.compiler.primitives.externs import RANKS_ARE_THREADS
from msc.passes.sharding.layouts import Cut, Layout, width
from msc.passes.sharding.moves import Mover, position_in

_WRONG_PART = "this process has passed {} elements of an array, but its part, as np.array_split cuts them, has {}"


def _threaded(mover: Mover) -> Index:
    """1 or 0."""
    return as_index(mover.builder.cast(mover.builder.extern(RANKS_ARE_THREADS)[0], I64))


def whole_size(mover: Mover, op: Op) -> Index:
    own, threaded = mover.index(op.index(0)), _threaded(mover)
    total = as_index(mover.total(own, ONE, [mover.everyone], "add"))
    whole = forms.floordiv(total, mover.everyone.parts // op.attributes["parts"])
    return mover.builder.named(threaded * own + (1 - threaded) * whole)


def from_part(mover: Mover, part: Operand, layout: Layout) -> Operand:
    builder, threaded, box = mover.builder, _threaded(mover), layout.box(mover.rank)
    sizes, length = [mover.index(width(span)) for span in box], builder.length(part)
    due = threaded * length + (1 - threaded) * product(sizes)
    builder.check(builder.apply("equal", length, due), "ValueError", _WRONG_PART, length, due)

    def element(*at: Index) -> Operand:
        coordinates = [each + start for each, (start, _) in zip(at, box)]
        position = threaded * row_major(coordinates, layout.grid) + (1 - threaded) * position_in(box, coordinates)
        return builder.load(part, mover.index(position))

    return builder.build(sizes, element)


def to_part(mover: Mover, op: Op, own: Operand, layout: Layout) -> list[Operand]:
    threaded, move = _threaded(mover), mover.between(layout, layout.cuts, ())

    def either(whole: Index, part: Index) -> Index:
        return threaded * whole + (1 - threaded) * part

    wanted = tuple((either(ZERO, start), either(size, stop)) for size, (start, stop) in zip(move.grid, move.held))
    axes = ((op.index(2 + 2 * at), cut.axis) for at, cut in enumerate(layout.cuts))
    sizes = (either(size, width(Cut.of(axis, size, ONE).owned(mover.rank))) for size, axis in axes)
    part = mover.emit(replace(move, wanted=wanted), own)
    return [part, *(mover.builder.named(mover.index(size)) for size in sizes)]
