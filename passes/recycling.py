"""Writes a new array over one that dies in the same loop, if each point reads only the element that it replaces.

That saves the memory, and the new array's lines are already in the cache.
"""

from collections.abc import Iterator

from msc.compiler.ir.index import product
from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory
from msc.passes.analysis.privacy import private_buffers
from msc.passes.analysis.survey import Access, accesses
from msc.passes.rewriter import Operands, Rewriter, map_functions

_MIN_ELEMENTS = 4096  # smaller buffers go on the stack


def recycle_buffers(module: Module) -> Module:
    def change(function: Function) -> Function:
        private = private_buffers(function)
        donors = dict(pair for block in _sequential_blocks(function.body) for pair in _donations(block, private))
        return _Recycler(donors).function(function) if donors else function

    return map_functions(module, lambda each: each if each.gpu else change(each), [memory.ALLOC])


def _sequential_blocks(block: Block) -> Iterator[Block]:
    yield block
    for op in block.ops:
        if op.primitive in (control.IF, control.FOR, control.WHILE):
            for region in op.regions:
                yield from _sequential_blocks(region)


def _donations(block: Block, private: frozenset[Operand]) -> Iterator[tuple[Op, Value]]:
    """Each allocation that can do without memory, and the buffer whose memory it takes."""
    allocs = {op.result: op for op in block.ops if op.primitive is memory.ALLOC and _is_large(op)}
    last = {value: op for op in block.ops for value in op.uses & allocs.keys()}
    order, touched = {op: at for at, op in enumerate(block.ops)}, set[Value]()
    for loop in block.ops:
        own = loop.uses & allocs.keys()
        dying = [each for each in own & touched if last[each] is loop and each in private]
        if dying and loop.primitive in (arrays.FORALL, arrays.CONTRACT):
            among = list(accesses(loop))
            for new in sorted(own - touched, key=lambda each: each.serial):
                for old in sorted(dying, key=lambda each: each.serial):
                    if order[allocs[old]] < order[allocs[new]] and _can_replace(allocs[new], allocs[old], among):
                        dying.remove(old)
                        yield allocs[new], old
                        break
        touched |= own


def _is_large(alloc: Op) -> bool:
    count = product(alloc.sizes).constant
    return not alloc.attributes and (count is None or count >= _MIN_ELEMENTS)


def _can_replace(new: Op, old: Op, among: list[Access]) -> bool:
    if new.result.type != old.result.type or product(new.sizes) != product(old.sizes):
        return False
    *reads, write = [each for each in among if each.array in (new.result, old.result)]
    is_once = all(op.primitive in (arrays.FORALL, arrays.CONTRACT) for op, _ in write.around)
    return (
        write.op.primitive is memory.STORE
        and write.array is new.result
        and is_once
        and all(
            read.array is old.result
            and not read.writes
            and read.index == write.index
            and read.around[: len(write.around)] == write.around
            for read in reads
        )
    )


class _Recycler(Rewriter):
    def __init__(self, donors: dict[Op, Value]) -> None:
        super().__init__()
        self._donors = donors

    def visit(self, op: Op) -> Operands:
        return [self.operand(self._donors[op])] if op in self._donors else self.copy(op)
