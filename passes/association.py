"""Regroups a sum over a product of three or more factors into one over two, where that makes it a contraction.

`(u[:, :, None] * v[:, None, :] * w[:, None, None]).sum(0)` is `(u * w[:, None]).T @ v`, but for rounding.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand
from msc.compiler.ir.types import F32, F64
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays
from msc.passes.analysis.contraction import slice_of
from msc.passes.options import Options
from msc.passes.rewriter import Operands, Rewriter, map_functions

_Sides = tuple[Sequence[Operand], Sequence[Operand]]


def associate_products(module: Module, options: Options) -> Module:
    def change(function: Function) -> Function:
        nests = (op for op in function.body.walk() if op.primitive in (arrays.BUILD, arrays.FORALL))
        found = {op.body: sides for nest in nests for op in nest.body.ops if (sides := _sides(op, nest)) is not None}
        return _Regrouper(found).function(function) if found else function

    return module if options.strict else map_functions(module, change, [arrays.REDUCE])


def _factors(term: Block, operand: Operand) -> list[Operand]:
    product = next((op for op in term.ops if op.results == (operand,) and op.primitive.name == "multiply"), None)
    return [operand] if product is None else [each for side in product.operands for each in _factors(term, side)]


def _sides(total: Op, nest: Op) -> _Sides | None:
    """The factors of each side, if as written one side depends on every index of the nest, and neither need."""
    is_sum = total.primitive is arrays.REDUCE and total.attributes["op"] == "add"
    if not is_sum or [result.type for result in total.results] not in ([F32], [F64]):
        return None
    term, domain = total.body, frozenset(nest.body.params)
    if len(factors := _factors(term, term.yields[0])) < 3:
        return None

    def indices(operands: Operands) -> frozenset[Value]:
        return slice_of(replace(term, yields=tuple(operands))).uses & domain

    written = next(op for op in term.ops if op.results == term.yields).operands
    if all(indices([side]) != domain for side in written):
        return None
    widest = max((indices([factor]) for factor in factors), key=len)
    left = [factor for factor in factors if indices([factor]) <= widest]
    right = [factor for factor in factors if not indices([factor]) <= widest]
    return (left, right) if right and indices(right) != domain and indices(factors) == domain else None


class _Regrouper(Rewriter):
    def __init__(self, found: dict[Block, _Sides]) -> None:
        super().__init__()
        self._found = found

    def inline(self, block: Block, arguments: Operands) -> list[Operand]:
        yields = super().inline(block, arguments)
        if block not in self._found:
            return yields

        def times(a: Operand, b: Operand) -> Operand:
            return self.builder.apply("multiply", a, b)

        return [times(*(reduce(times, self.operands(side)) for side in self._found[block]))]
