"""Stores once a constant matrix that is both the weights of a product and a table, as tied embeddings are.

Whatever else reads the matrix reads it from the product's panels, which is slower but rare.
"""

from msc.compiler.ir import forms
from msc.compiler.ir.index import row_major
from msc.compiler.ir.nodes import Function, Module, Op, Operand
from msc.compiler.ir.values import Global, Value
from msc.compiler.primitives import arrays, memory
from msc.passes.analysis.positions import unravel
from msc.passes.analysis.survey import accesses
from msc.passes.folding import only_moves
from msc.passes.rewriter import Operands, Rewriter, map_functions

_MIN_BYTES = 1 << 20


def tie_tables(module: Module) -> Module:
    def change(function: Function) -> Function:
        large = {
            op.result: array
            for op in function.body.ops
            if op.primitive is memory.CONSTANT and (array := op.attributes["array"]).data.nbytes >= _MIN_BYTES
        }
        packings = {op: table for op in function.body.walk() if (table := _packed_table(op, large)) is not None}
        read_by_products = {
            op.regions[1].ops[0].operands[0] for op in function.body.walk() if op.primitive is arrays.CONTRACT
        }
        lookups = {
            access.op: packing
            for packing, table in packings.items()
            if packing.result in read_by_products
            for op in function.body.ops
            if table in op.uses
            for access in accesses(op)
            if access.array is table and not access.index.values <= {index for index, _ in access.ranges}
        }
        return _Tier(lookups).function(function) if lookups else function

    return map_functions(module, lambda function: function if function.gpu else change(function), [arrays.CONTRACT])


def _packed_table(op: Op, constants: dict[Value, Global]) -> Operand | None:
    """The constant whose rows all become columns of panels, if that is what a build does."""
    if (
        op.primitive is not arrays.BUILD
        or len(op.operands) != 3
        or len(op.uses) != 1
        or not op.uses <= constants.keys()
    ):
        return None
    (table,), (panel, step, lane), (panels, depth, width) = op.uses, op.body.params, op.sizes
    loads = [access.index for access in accesses(op)]
    is_whole = forms.ceildiv(constants[table].data.size, depth * width) == panels
    is_rows = loads == [(width * panel + lane) * depth + step] and constants[table].data.size % depth.constant_term == 0
    return table if is_whole and is_rows and only_moves(op.body) else None


class _Tier(Rewriter):
    def __init__(self, lookups: dict[Op, Op]) -> None:
        super().__init__()
        self._lookups = lookups
        self._panels: dict[Op, Operand] = {}

    def visit(self, op: Op) -> Operands:
        if (packing := self._lookups.get(op)) is None:
            return self.copy(op)
        if packing not in self._panels:  # folding makes one array of this build and the product's own
            self._panels[packing] = self.at_top(lambda: self.plainly().copy(packing)[0])
        panels, depth, width = packing.sizes
        row, step = unravel(self.index(op.index(1)), [panels * width, depth], self.builder.facts)
        position = row_major([forms.floordiv(row, width), step, forms.mod(row, width)], packing.sizes)
        return [self.builder.load(self._panels[packing], position)]
