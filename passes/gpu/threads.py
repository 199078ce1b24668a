"""Maps each parallel loop to threads, as its attribute `threads` records.

"point" gives each point a thread, with the axis of contiguous accesses last so that they coalesce. "group" gives each
point a warp or a block, whose threads share the loops and reductions directly inside it.
A product is cut into tiles, unless it is in a "band", which gives each point a block.
"""

from dataclasses import replace

from msc.compiler.ir.nodes import Block, Op
from msc.compiler.primitives import arrays, memory
from msc.passes.schedule.axes import best_axis, is_flat, with_last_axis


def choose_threads(block: Block) -> Block:
    return replace(block, ops=tuple(map(_op, block.ops)))


def _op(op: Op) -> Op:
    if op.primitive is arrays.CONTRACT:
        return replace(op, attributes={**op.attributes, "threads": "tile"})
    if op.primitive is not arrays.FORALL:
        is_parallel = op.primitive in arrays.PARALLEL
        return op if is_parallel or not op.regions else replace(op, regions=tuple(map(choose_threads, op.regions)))
    if is_flat(op.body) and (axis := best_axis(op)) is not None:
        return replace(with_last_axis(op, axis), attributes={"threads": "point"})
    if not any(inner.primitive in (arrays.FORALL, arrays.REDUCE, memory.ALLOC) for inner in op.body.walk()):
        return replace(op, attributes={"threads": "point"})
    threads = "band" if any(inner.primitive is arrays.CONTRACT for inner in op.body.ops) else "group"
    body = replace(op.body, ops=tuple(map(_coalesced, op.body.ops)))
    return replace(op, regions=(body,), attributes={"threads": threads})


def _coalesced(op: Op) -> Op:
    axis = best_axis(op) if op.primitive in (arrays.FORALL, arrays.REDUCE) else None
    return op if axis is None else with_last_axis(op, axis)
