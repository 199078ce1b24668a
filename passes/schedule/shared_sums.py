"""Computes in one pass the sums over one domain that read a common array, as the moments of a sample do."""

from msc.compiler.ir.index import product
from msc.compiler.ir.nodes import Block, Effect, Function, Module, Op
from msc.compiler.ir.types import F32, F64, is_counted
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays
from msc.passes.rewriter import Operands, Rewriter, map_functions

_MAX_TOTALS = 6
_MIN_TERMS = 64


def share_passes(module: Module) -> Module:
    def change(function: Function) -> Function:
        groups = [group for block in function.blocks for group in _groups(block) if len(group) > 1]
        return _Sharer(groups).function(function) if groups and not function.gpu else function

    return map_functions(module, change, [arrays.REDUCE])


def _is_plain_sum(op: Op) -> bool:
    if op.primitive is not arrays.REDUCE or op.attributes != {"op": "add"} or len(op.results) > 1:
        return False
    is_long = product(op.sizes).constant not in range(_MIN_TERMS)
    return is_long and op.result.type in (F32, F64) and not any(inner.regions for inner in op.body.ops)


def _groups(block: Block) -> list[list[Op]]:
    """A later sum joins a group if it could have run where the group's first one does."""
    found: list[list[Op]] = []
    open_: list[tuple[list[Op], set[Value]]] = []  # each with the values defined since its start
    for op in block.ops:
        if op.effects & Effect.OBSERVABLE:
            open_ = []
        elif _is_plain_sum(op):
            if group := next((group for group, later in open_ if later.isdisjoint(op.uses) and _fits(op, group)), None):
                group.append(op)
            else:
                open_ = [*open_[-_MAX_TOTALS:], ([op], set())]
                found.append(open_[-1][0])
        for _, later in open_:
            later.update(op.results)
    return found


def _fits(op: Op, group: list[Op]) -> bool:
    if len(group) == _MAX_TOTALS or (op.operands, op.result.type) != (group[0].operands, group[0].result.type):
        return False
    return any(is_counted(value.type) for other in group for value in other.uses & op.uses)


class _Sharer(Rewriter):
    def __init__(self, groups: list[list[Op]]) -> None:
        super().__init__()
        self._groups = {op: group for group in groups for op in group}

    def visit(self, op: Op) -> Operands:
        if (group := self._groups.get(op)) is None:
            return self.copy(op)
        if op is group[0]:
            sizes = [*map(self.index, op.sizes)]
            totals = self.builder.reduce_together("add", sizes, lambda *at: [self.inline(o.body, at)[0] for o in group])
            self.bind((each.result for each in group), totals)
        return [self.mapping[op.result]]
