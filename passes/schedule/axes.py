"""Finds the axis of a loop nest along which memory is contiguous: the one for vector lanes, or for a warp's threads."""

from collections.abc import Sequence
from dataclasses import replace

from msc.compiler.ir.nodes import Block, Op
from msc.compiler.ir.types import is_counted
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays
from msc.passes.analysis.cost import weight
from msc.passes.analysis.positions import usual
from msc.passes.analysis.survey import Access, Range, accesses, ranges

HEAVY = 16  # a body that repays gathering its operands
_SHORT = 4  # a constant size that is not worth a vector
_INNER = 8  # how much more an access counts inside a further loop


def can_vectorize(body: Block) -> bool:
    nested = (arrays.FORALL, arrays.CONTRACT)
    return not any(op.primitive in nested or any(is_counted(r.type) for r in op.results) for op in body.walk())


def dependents(loop: Op, index: Value) -> frozenset[Value]:
    """The values of a loop that may differ with one of its indices."""
    found = {index}
    for op in list(loop.walk())[1:]:
        if not found.isdisjoint(op.uses):
            found.update(
                op.results,
                *(
                    region.params[op.primitive.name == "for" :]
                    for region in op.regions
                    if op.primitive not in arrays.PARALLEL
                ),
            )
    return frozenset(found - {index})


def constant_stride(access: Access, index: Value, varying: frozenset[Value]) -> int | None:
    stride = usual(access.index).stride(index)
    return None if stride is None or not varying.isdisjoint(access.index.values) else stride.constant


def _score(loop: Op, axis: Range, among: Sequence[Access]) -> float:
    """Contiguous accesses count for an axis, and scattered ones against it."""
    index, size = axis
    if size.constant is not None and size.constant < _SHORT:
        return float("-inf")
    marks, varying = {1: 1, 0: 0, None: -1}, dependents(loop, index)
    weights: list[int] = [_INNER if len(access.ranges) > len(loop.operands) else 1 for access in among]
    return sum(marks.get(constant_stride(access, index, varying), -1) * times for access, times in zip(among, weights))


def best_axis(loop: Op) -> int | None:
    """None if a reduction inside is the better place for vectors, or if they would only gather and scatter."""
    if not loop.operands or not can_vectorize(loop.body):
        return None
    among = list(accesses(loop))
    best, axis = max((_score(loop, each, among), axis) for axis, each in enumerate(ranges(loop)))
    for inner in loop.body.walk():
        if inner.primitive is arrays.REDUCE:
            own = [access for access in among if any(op is inner for op, _ in access.around)]
            if any(_score(loop, each, own) > max(best, 0) for each in ranges(inner)):
                return None
    is_worth_it = best >= 0 or loop.primitive is arrays.REDUCE or weight(loop.body) > HEAVY
    return axis if is_worth_it and best > float("-inf") else None


def with_last_axis(loop: Op, axis: int) -> Op:
    order = [*(other for other in range(len(loop.operands)) if other != axis), axis]
    body = replace(loop.body, params=tuple(loop.body.params[position] for position in order))
    return replace(loop, operands=tuple(loop.operands[position] for position in order), regions=(body,))
