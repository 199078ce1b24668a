"""Finds the axis of a loop nest along which memory is contiguous: the one for vector lanes, or for a warp's threads."""

from collections.abc import Sequence
from dataclasses import replace

from msc.compiler.ir.index import Atom, product
from msc.compiler.ir.nodes import Block, Op, values_of
from msc.compiler.ir.types import I64, DType, is_counted
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory
from msc.passes.analysis.cost import weight
from msc.passes.analysis.positions import usual
from msc.passes.analysis.survey import Access, Range, accesses, ranges

HEAVY = 16  # a body that repays gathering its operands
_SHORT = 4  # a constant size that is not worth a vector
_GATHER = -3  # an access at a position that the data gives, which each lane makes by itself
_MAX_CUTS = 6
SHUFFLED = (-1, 2, 3, 4)  # strides that one wide load and a shuffle serve
_INNER = 8  # how much more an access counts inside a further loop


def can_vectorize(body: Block) -> bool:
    return not any(op.primitive is arrays.CONTRACT or any(is_counted(r.type) for r in op.results) for op in body.walk())


def is_flat(body: Block) -> bool:
    """Whether it can run on vectors and has no parallel loop of its own."""
    return can_vectorize(body) and not any(op.primitive is arrays.FORALL for op in body.walk())


def has_long_loop(body: Block) -> bool:
    def is_long(op: Op) -> bool:
        points = product(size for _, size in ranges(op)).constant
        return op.primitive is control.WHILE or points is None or points > _INNER

    return any(is_long(op) for op in body.walk() if op.regions)


def cuts(loop: Op, index: Value) -> list[Op]:
    """The comparisons that change at most once along an index, as at the edge of a padded or rolled array.

    Between the points where they change they are the same for all lanes, so a row runs in segments.
    """
    if loop.primitive is not arrays.FORALL:
        return []
    known, found = loop.uses.union(loop.body.params), []
    for op in loop.body.walk():
        if op.primitive.name in ("less", "less_equal") and op.operands[0].type is I64 and op.uses <= known:
            found += [op] if (op.index(0) - op.index(1)).stride(index) in (1, -1) else []
    return found if len(found) <= _MAX_CUTS else []


def dependents(loop: Op, index: Value) -> frozenset[Value]:
    """The values of a loop that may differ between the lanes of a vector along one of its indices."""
    found, even = {index}, cuts(loop, index)

    def visit(block: Block) -> bool:
        """Whether what the block yields may differ."""
        for op in block.ops:
            if op.primitive in control.LOOPS and not found.isdisjoint(op.uses):
                found.update(op.body.params[op.primitive is control.FOR :])
            inner = [visit(region) for region in op.regions]
            if any(inner) or (op not in even and not found.isdisjoint(values_of(op.operands))):
                found.update(op.results)
        return not found.isdisjoint(values_of(block.yields))

    for region in loop.regions:
        visit(region)
    return frozenset(found - {index})


def constant_stride(access: Access, index: Value, varying: frozenset[Value]) -> int | None:
    stride = usual(access.index).stride(index)
    return None if stride is None or not varying.isdisjoint(access.index.values) else stride.constant


def _long_axes(loop: Op) -> dict[int, Range]:
    """A reduction on vectors ends in shuffles, which take longer than a few terms would in turn."""
    least = _SHORT + (loop.primitive is arrays.REDUCE)
    return {axis: each for axis, each in enumerate(ranges(loop)) if each[1].constant not in range(least)}


def _score(loop: Op, axis: Range, among: Sequence[Access]) -> float:
    """Contiguous accesses count for an axis, and scattered ones against it."""
    index = axis[0]
    varying = dependents(loop, index)

    def mark(access: Access) -> float:
        stride = constant_stride(access, index, varying)
        if not varying.isdisjoint(access.index.values):
            return _GATHER
        return 1 if stride == 1 else 0 if stride == 0 else 0.25 if stride in SHUFFLED and not access.writes else -1

    return sum(mark(access) * (_INNER if len(access.ranges) > len(loop.operands) else 1) for access in among)


def _repayment(loop: Op) -> int:
    """The work that makes up for one scattered access. In a plain map, vectors also overlap the cache misses."""
    return HEAVY if has_long_loop(loop.body) or loop.primitive is arrays.REDUCE else 3


def _wanders(loop: Op, axis: int, among: Sequence[Access]) -> bool:
    """Whether each lane would go its own way through memory, in an inner loop."""
    varying = dependents(loop, loop.body.params[axis])
    inner = (access for access in among if len(access.ranges) > len(loop.operands))
    return any(not varying.isdisjoint(access.index.values) for access in inner)


def best_axis(loop: Op) -> int | None:
    """None if a loop inside is the better place for vectors, or if they would only gather and scatter."""
    if not _long_axes(loop) or "rare" in loop.attributes or not can_vectorize(loop.body):
        return None
    among = list(accesses(loop))
    best, axis = max((_score(loop, each, among), axis) for axis, each in _long_axes(loop).items())
    for inner in loop.body.walk():
        if inner.primitive in (arrays.REDUCE, arrays.FORALL) and "rare" not in inner.attributes:
            own = [access for access in among if any(op is inner for op, _ in access.around)]
            to_beat = max(best, 0) if inner.primitive is arrays.REDUCE else -0.5
            if any(_score(loop, each, own) > to_beat for each in _long_axes(inner).values()):
                return None
    atoms = {factor for access in among for factor in access.index.factors if isinstance(factor, Atom)}
    work = weight(loop.body) + 2 * sum(not atom.values <= loop.uses for atom in atoms)
    is_worth_it = best >= 0 or (work > max(HEAVY, -best * _repayment(loop)) and not _wanders(loop, axis, among))
    # Even strided, a reduction gains from having several totals in flight.
    is_worth_it |= loop.primitive is arrays.REDUCE and all(
        access.index.values <= loop.uses.union(loop.body.params) for access in among
    )
    return axis if is_worth_it else None


def crosswise_loads(loop: Op) -> list[Op]:
    """The loads of a loop without branches that jump along its last axis, and are contiguous along the one before."""
    *_, row, column = loop.body.params
    known = loop.uses.union(loop.body.params)
    if any(op.regions for op in loop.body.ops):
        return []
    return [
        op
        for op in loop.body.ops
        if op.primitive is memory.LOAD and op.uses <= known and op.index(1).stride(row) == 1
        if usual(op.index(1)).stride(column) not in (0, 1, *SHUFFLED)
        if isinstance(op.result.type, DType) and op.result.type.kind in "iuf"
    ]


def with_last_axis(loop: Op, axis: int) -> Op:
    order = [*(other for other in range(len(loop.operands)) if other != axis), axis]
    body = replace(loop.body, params=tuple(loop.body.params[position] for position in order))
    return replace(loop, operands=tuple(loop.operands[position] for position in order), regions=(body,))
