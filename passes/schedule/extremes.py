"""Finds an extreme and its position in one loop, where vectors run across many such searches.

`argmax` is two reductions, which suits vectors along the search: the maximum, then the first place that has it.
"""

from collections.abc import Iterator

from msc.compiler.builder import Builder
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Function, Module, Op, Operand
from msc.compiler.ir.scope import as_operand
from msc.compiler.ir.types import I64, DType
from msc.compiler.primitives import arrays
from msc.compiler.primitives.identities import constant
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.rewriter import Operands, Rewriter, instantiate, map_functions
from msc.passes.schedule.axes import best_axis


def merge_searches(module: Module) -> Module:
    aliasing = Aliasing(module)

    def change(function: Function) -> Function:
        nests = (op for op in function.body.walk() if op.primitive is arrays.FORALL)
        searches = dict(pair for nest in nests for pair in _searches(nest, aliasing))
        return _Merger(searches).function(function) if searches and not function.gpu else function

    return map_functions(module, change, [arrays.REDUCE])


def _searches(nest: Op, aliasing: Aliasing) -> Iterator[tuple[Op, Op]]:
    """Each reduction to an extreme, with the later one to its position."""
    ops = nest.body.ops
    scans = [op for op in ops if op.primitive is arrays.REDUCE and len(op.operands) == len(op.results) == 1]
    for extreme in (op for op in scans if op.attributes["op"] in ("minimum", "maximum")):
        for place in (op for op in scans if extreme.result in op.uses and op.operands == extreme.operands):
            is_steady = not any(aliasing.may_disturb(op, extreme) for op in ops[ops.index(extreme) : ops.index(place)])
            if is_steady and _locates(place, extreme) and best_axis(nest) is not None:
                yield extreme, place
                break


def _locates(place: Op, extreme: Op) -> bool:
    """The builder shares equal operations, so the expected term is the actual one if they are the same value."""
    if place.attributes["op"] != "minimum" or place.result.type is not I64:
        return False
    builder = Builder([I64])
    (at,) = builder.scope.arguments
    (item,) = instantiate(builder, extreme.body, [at])
    is_it = builder.apply("equal", item, as_operand(extreme.result))
    is_it = builder.apply("bitwise_or", is_it, builder.apply("not_equal", item, item))
    return instantiate(builder, place.body, [at]) == [builder.apply("select", is_it, at, place.operands[0])]


class _Merger(Rewriter):
    def __init__(self, searches: dict[Op, Op]) -> None:
        super().__init__()
        self._searches = searches
        self._found: dict[Op, Operand] = {}

    def visit(self, op: Op) -> Operands:
        if op in self._found:
            return [self._found[op]]
        if op not in self._searches or not isinstance(dtype := op.result.type, DType):
            return self.copy(op)
        apply, reducer, count = self.builder.apply, op.attributes["op"], self.index(op.index(0))

        def step(at: Index, best: Operand, where: Operand) -> Operands:
            (item,) = self.inline(op.body, [at])
            is_better = apply("invert", apply("less_equal" if reducer == "maximum" else "greater_equal", item, best))
            if dtype.is_float:  # the first NaN wins, and stays
                is_better = apply("bitwise_and", is_better, apply("equal", best, best))
            return [apply("select", is_better, item, best), apply("select", is_better, at, where)]

        nowhere = apply("select", apply("less", 0, count), 0, int(arrays.identity("minimum", I64)))
        start = constant(arrays.identity(reducer, dtype), dtype)
        best, self._found[self._searches[op]] = self.builder.loop(count, [start, nowhere], step)
        return [best]
