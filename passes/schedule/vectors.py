"""Chooses the axis of each loop nest that runs on vectors, and makes it the last.

The choice is recorded as `lanes`, the number of points in a step, and `tail`, how the remainder runs:
"masked" in steps of `tail_lanes`, or "scalar" point by point. A loop that may `overlap` needs neither unless it is
shorter than a vector: its last step starts early. A reduction also gets `unroll` independent totals, and a light loop
that is repeated takes that many vectors in a step.
A loop that transposes goes down one `strip` of columns after another, so that the lines it gathers from stay in cache.
A light one gathers nothing: it loads `squares`, as many rows of its last axis but one as it has lanes, and turns them.
"""

from dataclasses import dataclass, replace
from typing import Any

from msc.compiler.ir.nodes import Block, Function, Module, Op
from msc.compiler.ir.types import I64, DType
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.rules import types_of
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.cost import weight
from msc.passes.analysis.positions import usual
from msc.passes.analysis.survey import accesses
from msc.passes.gpu.threads import choose_threads
from msc.passes.machine import Machine
from msc.passes.options import Options
from msc.passes.rewriter import map_functions
from msc.passes.schedule.axes import (
    HEAVY,
    SHUFFLED,
    best_axis,
    constant_stride,
    crosswise_loads,
    dependents,
    has_long_loop,
    is_flat,
    with_last_axis,
)

_STRIP = 128
_LONG_CHAIN, _MAX_DOUBLED = 18, 200
_LIGHT = 12  # a body small enough to unroll


def choose_vectors(module: Module, options: Options) -> Module:
    scheduler = _Scheduler(options.machine, Aliasing(module))

    def schedule(function: Function) -> Function:
        return replace(function, body=scheduler.block(choose_threads(function.body) if function.gpu else function.body))

    return map_functions(module, schedule)


@dataclass(frozen=True)
class _Scheduler:
    machine: Machine
    aliasing: Aliasing

    def block(self, block: Block, is_repeated: bool = False) -> Block:
        return replace(block, ops=tuple(self._op(op, is_repeated) for op in block.ops))

    def _op(self, op: Op, is_repeated: bool) -> Op:
        if "threads" in op.attributes:
            return op
        if op.primitive is arrays.CONTRACT:
            finish = op.regions[2]
            if is_flat(finish):
                lanes = self.machine.vector_bytes // max(_widths(op))
                return replace(op, attributes=_schedule(op, finish.params[2], lanes))
        elif op.primitive in (arrays.FORALL, arrays.REDUCE) and (axis := best_axis(op)) is not None:
            loop = self._in_squares(_vectorized(op, axis, self.machine))
            more: dict[str, Any] = {"overlap": True} if self._may_repeat(loop) else {}
            if is_repeated and (unroll := _unrolling(loop)) > 1:
                more["unroll"] = unroll
            return replace(loop, attributes={**loop.attributes, **more})
        is_repeated |= op.primitive in control.LOOPS
        return replace(op, regions=tuple(self.block(each, is_repeated) for each in op.regions)) if op.regions else op

    def _in_squares(self, loop: Op) -> Op:
        lanes, (*outer, last) = loop.attributes["lanes"], range(len(loop.operands))
        if loop.primitive is not arrays.FORALL or not 4 <= lanes <= 16 or weight(loop.body) > _LIGHT:
            return loop
        for axis in reversed(outer):
            turned = with_last_axis(with_last_axis(loop, axis), last - 1)
            loads = crosswise_loads(turned)
            is_safe = not any(self.aliasing.may_write(loop, load.operands[0]) for load in loads)
            if loads and is_safe and loop.sizes[axis].constant not in range(lanes):
                return replace(turned, attributes={**loop.attributes, "strip": _STRIP, "squares": True})
        return loop

    def _may_repeat(self, loop: Op) -> bool:
        """Whether running a point twice does no harm, and a remainder is likely."""
        size = loop.sizes[-1].constant
        if loop.primitive is not arrays.FORALL or (size is not None and size % loop.attributes["lanes"] == 0):
            return False
        return not any(self.aliasing.may_write(loop, each.array) for each in accesses(loop) if not each.writes)


def _widths(loop: Op) -> list[int]:
    """The bytes of each kind of number that the loop works on. An i64 that is only part of a position doesn't count."""
    counted = (
        op for op in loop.walk() if op.primitive in (memory.LOAD, arrays.REDUCE) or I64 not in types_of(op.results)
    )
    values = [result.type for op in counted for result in op.results]
    values += [access.op.operands[2].type for access in accesses(loop) if access.writes]
    return [dtype.part.bytes for dtype in values if isinstance(dtype, DType)] or [I64.bytes]


def _schedule(loop: Op, index: Value, lanes: int) -> dict[str, Any]:
    """Masked accesses are single instructions only when contiguous and at least 4 bytes wide."""
    among = [access for access in accesses(loop) if access.around[0][1] == len(loop.regions) - 1]
    elements = [(access.op.operands[2] if access.writes else access.op.result).type for access in among]
    is_simple = all(constant_stride(access, index, dependents(loop, index)) in (0, 1) for access in among)
    is_wide = all(isinstance(dtype, DType) and dtype.bytes >= 4 and not dtype.is_complex for dtype in elements)
    has_loop = any(len(access.around) > 1 and access.around[1][0].primitive.name != "if" for access in among)
    is_masked = (
        is_wide and (is_simple or has_loop) and (loop.primitive is arrays.REDUCE or weight(loop.regions[-1]) > _LIGHT)
    )
    return {**loop.attributes, "lanes": lanes, "tail": "masked" if is_masked else "scalar"}


def _transposes(loop: Op, axis: int) -> bool:
    """Whether some access jumps along the vector axis, and is contiguous along another."""
    index, others = loop.body.params[axis], loop.body.params[:axis] + loop.body.params[axis + 1 :]
    jumps = (
        access.index for access in accesses(loop) if usual(access.index).stride(index) not in (None, 0, 1, *SHUFFLED)
    )
    return any(position.stride(other) == 1 for position in jumps for other in others)


def _is_straight(loop: Op, index: Value) -> bool:
    """Whether its body has no branch or loop, and its accesses are contiguous."""
    if loop.primitive is not arrays.FORALL or any(op.regions for op in loop.body.ops):
        return False
    varying = dependents(loop, index)
    return all(constant_stride(access, index, varying) in (0, 1) for access in accesses(loop))


def _is_a_long_chain(loop: Op, index: Value) -> bool:
    """One vector's polynomials fill the processor's window with dependent steps, and leave most of its units idle."""
    return _LONG_CHAIN < weight(loop.body) < _MAX_DOUBLED and _is_straight(loop, index)


def _unrolling(loop: Op) -> int:
    """Data that is used again is in the cache, and then counting the steps is much of a light loop's work."""
    if loop.sizes[-1].constant is not None or not _is_straight(loop, loop.body.params[-1]):
        return 1
    return 4 if weight(loop.body) <= _LIGHT else 2 if weight(loop.body) <= _LONG_CHAIN else 1


def _vectorized(loop: Op, axis: int, machine: Machine) -> Op:
    lanes = machine.vector_bytes // max(_widths(loop))
    has_inner_loop = has_long_loop(loop.body)
    size = loop.sizes[axis].constant
    if has_inner_loop and loop.primitive is arrays.FORALL and weight(loop.body) > HEAVY:
        lanes *= 4  # the inner totals are a chain of dependent additions: keep several going
    narrow = lanes
    if _is_a_long_chain(loop, loop.body.params[axis]):
        lanes *= 2
    while size is not None and lanes > size:
        lanes //= 2
    attributes = _schedule(loop, loop.body.params[axis], lanes)
    if narrow < lanes:
        attributes["tail_lanes"] = narrow
    if loop.primitive is arrays.FORALL and not has_inner_loop and _transposes(loop, axis):
        attributes["strip"] = _STRIP
    if loop.primitive is arrays.REDUCE:
        attributes["unroll"] = 4 if weight(loop.body) <= _LIGHT and (size is None or size >= 8 * lanes) else 1
    return replace(with_last_axis(loop, axis), attributes=attributes)
