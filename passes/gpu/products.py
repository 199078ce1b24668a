"""Turns each matrix product of a GPU into a `contract`, whose kernels read any layout, a convolution's windows too.

Its attribute `cores` sends it to the tensor cores: "f16" or "bf16" where both factors are widened from that type, which
loses nothing, and "tf32" for any other in f32 under `--fast-math`.
Weights stay as narrow as they are, and constant folding lays them out as the kernel likes them.
"""

from dataclasses import replace

from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Module, Op, Operand
from msc.compiler.ir.types import F32, DType
from msc.compiler.primitives import arrays
from msc.compiler.primitives.identities import constant_value
from msc.passes.analysis.contraction import Factor
from msc.passes.analysis.narrow import find_narrow
from msc.passes.options import Options
from msc.passes.rewriter import Operands, map_functions
from msc.passes.schedule.packing import Element
from msc.passes.schedule.product_forms import Product, Products

_MIN_SIDE = 16  # of the right factor of a single row


def schedule_gpu_products(module: Module, options: Options) -> Module:
    return map_functions(
        module, lambda each: _GpuProducts(options.fast_math).function(each) if each.gpu else each, [arrays.REDUCE]
    )


def _widened_from(factor: Factor) -> str | None:
    if (narrow := find_narrow(factor.block)) is None or narrow.scale is not None:
        return None
    stored, steps = narrow.stored.yields[0].type, narrow.widen.ops
    names = [op.primitive.name for op in steps]
    if stored is DType.U16 and names == ["cast", "left_shift", "bitcast"]:
        return "bf16" if constant_value(steps[1].operands[1]) == 16 else None
    return "f16" if stored is DType.F16 and names == ["cast"] else None


class _GpuProducts(Products):
    def __init__(self, fast_math: bool) -> None:
        super().__init__()
        self._fast_math = fast_math

    def visit(self, op: Op) -> Operands:
        each = Product.of(op)
        if each is None or not (self.pays(each) or self._is_one_long_row(each)):
            return self.plainly().copy(op) if op.primitive in arrays.PARALLEL else self.copy(op)
        left, right = self.factors(each)
        if self.extents(each)[1] == 1:
            self.contract(each, left, right)
            return []
        cores = self._cores(each)
        if self.has_weights(each):
            each, right = self._laid_out(each, along_depth=cores is not None)
        self.contract(each, left, right, **({"cores": cores} if cores else {}))
        return []

    def _is_one_long_row(self, each: Product) -> bool:
        _, rows, *sides = self.extents(each)
        known = [side.constant for side in sides if side.constant is not None]
        return rows == 1 and min(known, default=0) >= _MIN_SIDE

    def _cores(self, each: Product) -> str | None:
        if each.dtype is not F32:
            return None
        kind = _widened_from(each.found.left)
        return kind if kind and kind == _widened_from(each.found.right) else "tf32" if self._fast_math else None

    def _laid_out(self, each: Product, along_depth: bool) -> tuple[Product, Element]:
        """The product without the weights' scale, and the weights as they are read from their copy."""
        narrow = find_narrow(each.found.right.block)
        stored = each.found.right if narrow is None else replace(each.found.right, block=narrow.stored)
        copy = self.copied(stored, each.batch, *((each.depth, each.columns)[:: -1 if along_depth else 1]))

        def weight(batch: Index, term: Index, column: Index) -> Operand:
            number = copy(batch, column, term) if along_depth else copy(batch, term, column)
            return number if narrow is None else self.inline(narrow.widen, [number])[0]

        return replace(each, scale=narrow.scale if narrow else None), weight
