"""Turns each matrix product of a GPU into a `contract`. Its kernels read any layout, and weights best by rows."""

from msc.compiler.ir.nodes import Module, Op
from msc.compiler.primitives import arrays
from msc.passes.rewriter import Operands, map_functions
from msc.passes.schedule.products import Product, Products


def schedule_gpu_products(module: Module) -> Module:
    return map_functions(module, lambda each: _GpuProducts().function(each) if each.gpu else each, [arrays.REDUCE])


class _GpuProducts(Products):
    def visit(self, op: Op) -> Operands:
        each = Product.of(op)
        if each is None or not self.pays(each):
            return self.plainly().copy(op) if op.primitive in arrays.PARALLEL else self.copy(op)
        left, right = self.factors(each)
        self.contract(
            each,
            left,
            self.copied(each.found.right, each.batch, each.depth, each.columns) if self.has_weights(each) else right,
        )
        return []
