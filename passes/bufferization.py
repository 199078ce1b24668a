"""Gives every tensor a buffer: a build becomes an allocation and a loop of stores."""

from collections.abc import Callable

from msc.compiler.ir.index import Index, row_major
from msc.compiler.ir.nodes import Block, Module, Op, Operand
from msc.compiler.ir.types import Ref, Tensor
from msc.compiler.primitives import arrays, memory
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.rewriter import Operands, Rewriter, map_functions


def bufferize(module: Module) -> Module:
    aliasing = Aliasing(module)
    blocks = (block for function in module.functions.values() for block in function.blocks)
    free = {thaw for block in blocks for thaw in _free_thaws(block, aliasing)}
    return map_functions(
        module, lambda function: _Bufferizer(free).function(function), [arrays.BUILD, memory.THAW, memory.FREEZE]
    )


def _free_thaws(block: Block, aliasing: Aliasing) -> list[Op]:
    """Thaws that may take over their tensor's buffer, as nothing reads the tensor once the ref is written."""
    last_use: dict[Operand, int] = {value: position for position, op in enumerate(block.ops) for value in op.uses}
    # What promotion freezes is never written and may be shared; a buffer that a pass has just filled is its own.
    filled = [op for op in block.ops if op.primitive is memory.FREEZE and aliasing.is_written(op.operands[0])]
    unclaimed: set[Operand] = {op.result for op in block.ops if op.primitive is arrays.BUILD or op in filled}
    free = []
    for position, op in enumerate(block.ops):
        if op.primitive is memory.REINTERPRET and (source := op.operands[0]) in unclaimed:
            unclaimed.remove(source)
            unclaimed.update(op.results if last_use[source] == position else ())
        if op.primitive is memory.THAW and (tensor := op.operands[0]) in unclaimed:
            between = block.ops[position + 1 : last_use[tensor] + 1]
            if not any(aliasing.may_write(later, op.result) for later in between):
                unclaimed.remove(tensor)
                free.append(op)
    return free


class _Bufferizer(Rewriter):
    def __init__(self, free: set[Op]) -> None:
        super().__init__()
        self._free = free

    def visit(self, op: Op) -> Operands:
        if op.primitive is memory.FREEZE or op in self._free:
            return [self.operand(op.operands[0])]
        if op.primitive is memory.REINTERPRET and isinstance(tensor := op.result.type, Tensor):
            source = self.operand(op.operands[0])
            return self.builder.emit(
                op.primitive, [source], [Ref(tensor.element) if isinstance(source.type, Ref) else tensor]
            )
        if op.primitive is memory.THAW:
            source = self.operand(op.operands[0])
            return [self._fill(op.operands[0], [self.builder.length(source)], lambda at: self.builder.load(source, at))]
        if op.primitive is arrays.BUILD:
            return [self._fill(op.result, [*map(self.index, op.sizes)], lambda *at: self.inline(op.body, at)[0])]
        return self.copy(op)

    def _fill(self, like: Operand, sizes: list[Index], element: Callable[..., Operand]) -> Operand:
        assert isinstance(like.type, Tensor)
        buffer = self.builder.alloc(like.type.element, sizes)
        self.builder.forall(sizes, lambda *at: self.builder.store(buffer, row_major(at, sizes), element(*at)))
        return buffer
