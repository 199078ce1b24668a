"""A kernel in which each block takes a band of rows through products and the work between them, as in attention."""

from collections.abc import Callable

from msc.compiler.codegen.code import Regs
from msc.compiler.codegen.gpu.device import WARP
from msc.compiler.codegen.gpu.threads import BAND, EXCHANGE_BYTES, GroupThread, is_for_warps
from msc.compiler.codegen.gpu.tiles import Tiling, element_type
from msc.compiler.codegen.gpu.tilings import band_tilings
from msc.compiler.ir import forms
from msc.compiler.ir.index import ONE, ZERO, Index
from msc.compiler.ir.nodes import Op
from msc.compiler.ir.types import BOOL
from msc.compiler.primitives import arrays


def reserved_bytes(loop: Op) -> int:
    """The shared memory that comes before the temporaries."""
    products = [op for op in loop.body.ops if op.primitive is arrays.CONTRACT]
    return EXCHANGE_BYTES + max(each.shared_bytes(element_type(op)) for op in products for each in band_tilings(op))


class BandThread(GroupThread):
    """The group is the block. It computes a product tile by tile, and gives each row of other work to a warp."""

    def emit(self, op: Op) -> Regs:
        if op not in self.loop.body.ops or not (op.primitive is arrays.CONTRACT or is_for_warps(op)):
            return super().emit(op)
        self.device.block_barrier()
        (self._multiply if op.primitive is arrays.CONTRACT else self._by_warps)(op)
        self.device.block_barrier()
        return []

    def _multiply(self, product: Op) -> None:
        code, rows = self.code, product.index(1)
        shared = code.offset(self.device.shared_memory(), EXCHANGE_BYTES)

        def all_tiles(tiling: Tiling) -> Callable[[], Regs]:
            def tile(at: Regs, _: Regs) -> None:
                tiling.run(self, product, shared, at)
                self.device.block_barrier()

            return lambda: self.stride_over(tiling.grid(product), ZERO, ONE, [], tile)

        single, several = map(all_tiles, band_tilings(product))
        with self.alone():
            if rows.constant is None:
                code.branch(code.compare("eq", self.index(rows), code.constant(1)), single, several)
            else:
                (single if rows == 1 else several)()

    def _by_warps(self, loop: Op) -> None:
        def row(at: Regs, _: Regs) -> None:
            self.run(loop.body, at)
            self.device.warp_barrier()

        block = number, _, _ = self.member, self.members, self.is_block
        self.member, self.members, self.is_block = forms.mod(number, WARP), Index.of(WARP), self.code.constant(0, BOOL)
        self.stride_over(loop.sizes, forms.floordiv(number, WARP), Index.of(BAND // WARP), [], row)
        self.member, self.members, self.is_block = block
