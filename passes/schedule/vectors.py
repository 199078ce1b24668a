"""Chooses the axis of each loop nest that runs on vectors, and makes it the last.

The choice is recorded as `lanes`, the number of points in a step, and `tail`, how the remainder runs:
"masked" as one partial step, or "scalar" point by point. A reduction also gets `unroll` independent totals.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from msc.compiler.ir.nodes import Block, Module, Op
from msc.compiler.ir.types import I64, DType, is_counted
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays
from msc.passes.analysis.cost import weight
from msc.passes.analysis.positions import usual
from msc.passes.analysis.survey import Access, Range, accesses, ranges
from msc.passes.machine import Machine
from msc.passes.options import Options
from msc.passes.rewriter import map_functions

_HEAVY = 16  # a body that repays gathering its operands
_LIGHT = 12  # a body small enough to unroll
_SHORT = 4  # a constant size that is not worth a vector
_INNER = 8  # how much more an access counts inside a further loop


def choose_vectors(module: Module, options: Options) -> Module:
    return map_functions(module, lambda function: replace(function, body=_block(function.body, options.machine)))


def _block(block: Block, machine: Machine) -> Block:
    return replace(block, ops=tuple(_op(op, machine) for op in block.ops))


def _op(op: Op, machine: Machine) -> Op:
    if op.primitive is arrays.CONTRACT:
        finish = op.regions[2]
        if _can_vectorize(finish):
            lanes = machine.vector_bytes // max(_widths(op))
            return replace(op, attributes=_schedule(op, finish.params[2], lanes))
    elif op.primitive in (arrays.FORALL, arrays.REDUCE) and (axis := _best_axis(op)) is not None:
        return _vectorized(op, axis, machine)
    return replace(op, regions=tuple(_block(region, machine) for region in op.regions)) if op.regions else op


def _can_vectorize(body: Block) -> bool:
    nested = (arrays.FORALL, arrays.CONTRACT)
    return not any(op.primitive in nested or any(is_counted(r.type) for r in op.results) for op in body.walk())


def _stride(access: Access, index: Value, loop: Op) -> int | None:
    """A constant stride, if the position depends on the index in no other way."""
    computed = access.index.values - loop.uses - {each for each, _ in access.ranges}
    stride = usual(access.index).stride(index)
    is_indirect = (
        any(index in op.uses and not computed.isdisjoint(op.results) for op in loop.walk()) or len(computed) > 1
    )
    return None if stride is None or is_indirect else stride.constant


def _score(loop: Op, axis: Range, among: Sequence[Access]) -> float:
    """Contiguous accesses count for an axis, and scattered ones against it."""
    index, size = axis
    if size.constant is not None and size.constant < _SHORT:
        return float("-inf")
    marks = {1: 1, 0: 0, None: -1}
    return sum(
        marks.get(_stride(access, index, loop), -1) * _INNER ** (len(access.ranges) > len(loop.operands))
        for access in among
    )


def _best_axis(loop: Op) -> int | None:
    """None if a reduction inside is the better place for vectors, or if they would only gather and scatter."""
    if not loop.operands or not _can_vectorize(loop.body):
        return None
    among = list(accesses(loop))
    best, axis = max((_score(loop, each, among), axis) for axis, each in enumerate(ranges(loop)))
    for inner in loop.body.walk():
        if inner.primitive is arrays.REDUCE:
            own = [access for access in among if any(op is inner for op, _ in access.around)]
            if any(_score(loop, each, own) > max(best, 0) for each in ranges(inner)):
                return None
    is_worth_it = best >= 0 or loop.primitive is arrays.REDUCE or weight(loop.body) > _HEAVY
    return axis if is_worth_it and best > float("-inf") else None


def _widths(loop: Op) -> list[int]:
    """The bytes of each kind of number that the loop works on. Positions, which are i64, count only if stored."""
    values = [result.type for op in loop.walk() for result in op.results if result.type is not I64]
    values += [access.op.operands[2].type for access in accesses(loop) if access.writes]
    return [dtype.part.bytes for dtype in values if isinstance(dtype, DType)] or [I64.bytes]


def _schedule(loop: Op, index: Value, lanes: int) -> dict[str, Any]:
    """Masked accesses are single instructions only when contiguous and at least 4 bytes wide."""
    among = [access for access in accesses(loop) if access.around[0][1] == len(loop.regions) - 1]
    elements = [(access.op.operands[2] if access.writes else access.op.result).type for access in among]
    is_simple = all(_stride(access, index, loop) in (0, 1) for access in among)
    is_wide = all(isinstance(dtype, DType) and dtype.bytes >= 4 and not dtype.is_complex for dtype in elements)
    is_masked = is_simple and is_wide and (loop.primitive is arrays.REDUCE or weight(loop.regions[-1]) > _LIGHT)
    return {**loop.attributes, "lanes": lanes, "tail": "masked" if is_masked else "scalar"}


def _vectorized(loop: Op, axis: int, machine: Machine) -> Op:
    order = [*(other for other in range(len(loop.operands)) if other != axis), axis]
    lanes = machine.vector_bytes // max(*_widths(loop), 2)
    has_inner_loop = any(op.primitive is arrays.REDUCE for op in loop.body.walk())
    size = loop.sizes[axis].constant
    if has_inner_loop and loop.primitive is arrays.FORALL and weight(loop.body) > _HEAVY:
        lanes *= 4  # the inner totals are a chain of dependent additions: keep several going
    while size is not None and lanes > size:
        lanes //= 2
    attributes = _schedule(loop, loop.body.params[axis], lanes)
    if loop.primitive is arrays.REDUCE:
        attributes["unroll"] = 4 if weight(loop.body) <= _LIGHT and (size is None or size >= 8 * lanes) else 1
    body = replace(loop.body, params=tuple(loop.body.params[position] for position in order))
    return replace(
        loop, operands=tuple(loop.operands[position] for position in order), regions=(body,), attributes=attributes
    )
