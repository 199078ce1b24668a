"""Transposes a table that every row of a loop nest reduces against, as in distances between all pairs of points.

Short rows leave vectors little to do along the reduction. With the table transposed they run across the pairs instead.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from msc.compiler.ir.index import Index, IndexLike
from msc.compiler.ir.nodes import Function, Module, Op
from msc.compiler.primitives import arrays
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.survey import Range, accesses, ranges
from msc.passes.load_copies import LoadCopier
from msc.passes.rewriter import Operands, map_functions

_MIN_DEPTH, _MAX_DEPTH = 5, 96
_MIN_COLUMNS = 8
_MIN_ROWS = 16


@dataclass(frozen=True)
class _Table:
    load: Op
    rows: Index  # how often it is read through
    depth: Range
    columns: Range


def transpose_tables(module: Module) -> Module:
    aliasing = Aliasing(module)

    def transposed(function: Function) -> Function:
        if function.gpu:
            return function
        tables = {op: found for op in function.body.walk() if (found := list(_tables(op, aliasing)))}
        return _Transposer(tables).function(function) if tables else function

    return map_functions(module, transposed, [arrays.REDUCE])


def _tables(nest: Op, aliasing: Aliasing) -> Iterator[_Table]:
    if nest.primitive is not arrays.FORALL:
        return
    for access in accesses(nest):
        around = [op for op, _ in access.around]
        kinds = [op.primitive for op in around]
        if kinds != [arrays.FORALL] * (len(around) - 1) + [arrays.REDUCE] or len(around[-1].operands) > 1:
            continue
        (depth,), columns, (row, rows) = ranges(around[-1]), ranges(around[-2])[-1], ranges(nest)[0]
        own = access.op.uses - nest.uses
        is_table = own == {depth[0], columns[0]} and row not in own and access.index.stride(depth[0]) == 1
        if is_table and (depth[1] + columns[1]).values <= nest.uses and not aliasing.may_write(nest, access.array):
            yield _Table(access.op, rows, depth, columns)


class _Transposer(LoadCopier):
    def __init__(self, tables: dict[Op, list[_Table]]) -> None:
        super().__init__()
        self._tables = tables

    def visit(self, op: Op) -> Operands:
        if op not in self._tables or self.copies:
            return super().visit(op)
        pairs: list[tuple[IndexLike, IndexLike]] = []
        for table in self._tables[op]:
            depth, columns, rows = map(self.index, (table.depth[1], table.columns[1], table.rows))
            pairs += [(_MIN_DEPTH, depth), (depth, _MAX_DEPTH), (_MIN_COLUMNS, columns), (_MIN_ROWS, rows)]
        pays = self.builder.all_of(self.builder.apply("less_equal", *pair) for pair in pairs)
        loads = {table.load: [table.depth, table.columns] for table in self._tables[op]}
        return self.builder.branch(pays, lambda: self.with_copies(op, loads), lambda: self.plainly().copy(op))
