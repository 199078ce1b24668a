"""What the VM works out once about a block or an operation, rather than each time that it runs."""

from dataclasses import dataclass

from msc.compiler.ir.nodes import Block, Op, values_of
from msc.compiler.ir.scope import as_operand
from msc.compiler.ir.types import is_counted
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.vm.grids import fits_grid


@dataclass(frozen=True, slots=True)
class Step:
    op: Op
    is_last: bool  # its results are the block's, and nothing is left to do after it
    on_grid: bool
    dead: tuple[Value, ...]  # the block's own buffers that nothing uses after it


class Plans(dict[Block, tuple[Step, ...]]):
    def __missing__(self, block: Block) -> tuple[Step, ...]:
        own = {value for op in block.ops for value in op.results if is_counted(value.type)}
        own.difference_update(values_of(block.yields))
        last = _last_op(block)
        steps = []
        for op in reversed(block.ops):
            dead = tuple(value for value in (*op.uses, *op.results) if value in own)
            own.difference_update(dead)
            steps.append(Step(op, op is last, op.primitive in arrays.PARALLEL and fits_grid(op), dead))
        plan = self[block] = tuple(reversed(steps))
        return plan


def _last_op(block: Block) -> Op | None:
    last = next((op for op in reversed(block.ops) if op.primitive is not memory.RELEASE), None)
    if last is None or last.primitive not in (control.CALL, control.IF):
        return None
    return last if tuple(map(as_operand, last.results)) == block.yields else None
