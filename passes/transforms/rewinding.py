"""Takes a copy of an array back through its earlier states, so that reverse mode reads it as the forward run did.

Each method emits into the reverse, and gives the operations that the forward run must add.
"""

from collections.abc import Sequence

from msc.compiler.builder import Builder
from msc.compiler.ir.index import Index, row_major
from msc.compiler.ir.nodes import Op, Operand
from msc.passes.transforms import buffers
from msc.passes.transforms.nests import stored_at


class Rewinder:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self.copies: dict[Operand, Operand] = {}

    def start(self, ref: Operand, sizes: buffers.Sizes) -> Sequence[Op]:
        """From the array as it is at the end of its block."""
        forward = Builder()
        self.copies[ref] = self._builder.thaw(buffers.copy_of(forward, ref, sizes))
        return forward.scope.ops

    def undo(self, write: Op) -> Sequence[Op]:
        """Of a store or a `forall`, before which the forward run keeps what it overwrites."""
        builder, forward, store = self._builder, Builder(), write.body.ops[-1] if write.regions else write
        if (copy := self.copies.get(ref := store.operands[0])) is None:
            return ()
        if write is store:
            builder.store(copy, store.index(1), forward.load(ref, store.index(1)))
        else:
            old = forward.build(write.sizes, lambda *at: forward.load(ref, stored_at(forward, write, at)))

            def put_back(*at: Index) -> None:
                builder.store(copy, stored_at(builder, write, at), builder.load(old, row_major(at, write.sizes)))

            builder.forall(write.sizes, put_back)
        return forward.scope.ops
