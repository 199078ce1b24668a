"""Hands a buffer that is finished to a loop or a branch as a fresh one, which nothing writes.

Otherwise its shadow would have to be tabled. The copy costs nothing, as bufferization takes the buffer over.
"""

from msc.compiler.ir.nodes import Block, Module, Op, Operand
from msc.compiler.ir.values import Value
from msc.compiler.primitives import control, memory
from msc.passes.rewriter import Operands, Rewriter
from msc.passes.transforms import buffers
from msc.passes.transforms.activity import Activity

_ACCESSES = (memory.LOAD, memory.STORE, memory.LENGTH)
_Taker = Op | Block
"""A loop that starts from the buffer, or the buffer's own block, which yields it."""


def seal_buffers(module: Module, activity: Activity) -> Module:
    stored = {op.operands[0] for op in module.walk() if op.primitive is memory.STORE}
    written_by_other_names = {
        origin for ref in stored for origin in activity.aliasing.origins(ref) if origin is not ref
    }
    sealed: dict[Value, _Taker] = {}
    for block in (activity.segment.body, *(region for op in activity.ops for region in op.regions)):
        for ref in (op.result for op in block.ops if op.primitive in (memory.ALLOC, memory.THAW)):
            is_wanted = activity.is_tabled(ref) and ref in stored and ref not in written_by_other_names
            if is_wanted and (taker := _taker(ref, block)) is not None:
                sealed[ref] = taker
    return activity.segment.rewritten(module, {activity.makers[ref] for ref in sealed}, lambda: _Sealer(sealed))


def _taker(ref: Value, block: Block) -> _Taker | None:
    """The one place that takes the ref as a whole, if no store comes after it."""
    users = [inner for op in block.ops if ref in op.uses for inner in op.walk()]
    takers = [op for op in users if ref in op.operands[op.primitive in _ACCESSES :]]
    if any(ref in region.yields for op in users for region in op.regions) or len(takers) + (ref in block.yields) != 1:
        return None
    if not takers:
        return block
    (loop,) = takers
    is_written_later = any(op.primitive is memory.STORE and op.operands[0] is ref for op in users[users.index(loop) :])
    return loop if loop in block.ops and loop.primitive in control.LOOPS and not is_written_later else None


class _Sealer(Rewriter):
    def __init__(self, sealed: dict[Value, _Taker]) -> None:
        super().__init__()
        self._sealed = sealed

    def _seal(self, taker: _Taker) -> None:
        for ref in (ref for ref, own in self._sealed.items() if own is taker):
            self.mapping[ref] = self.builder.thaw(buffers.freeze(self.builder, self.operand(ref)))

    def inline(self, block: Block, arguments: Operands) -> list[Operand]:
        yields = super().inline(block, arguments)
        if self.builder.scope.ended:
            return yields
        self._seal(block)
        return self.operands(block.yields)

    def visit(self, op: Op) -> Operands:
        self._seal(op)
        return self.copy(op)
