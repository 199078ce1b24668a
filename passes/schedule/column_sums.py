"""Sums the columns of a large matrix in the order in which it lies in memory.

Vectors across the columns would go down the whole matrix one narrow strip at a time, which no prefetcher follows.
Instead each part of the rows is added, a few rows at once, into a row of totals of its own.
"""

from msc.compiler.builder import zero
from msc.compiler.ir import forms
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Effect, Function, Module, Op, Operand
from msc.compiler.ir.types import F32, F64, I64, DType
from msc.compiler.primitives import arrays, memory
from msc.passes.analysis.positions import part_of, usual
from msc.passes.options import Options
from msc.passes.rewriter import Operands, Rewriter, map_functions

_PARTS = 32
_ROWS_AT_ONCE = 8
_MIN_ROWS = 512
_MIN_TERMS = 1 << 19
_MAX_LOOP_DEPTH = 1


def stream_column_sums(module: Module, options: Options) -> Module:
    def change(function: Function) -> Function:
        constants = frozenset(op.result for op in function.body.walk() if op.primitive is memory.CONSTANT)
        sums = {op: total for op in function.body.walk() if (total := _column_sum(op, constants)) is not None}
        return _Streamer(sums).function(function) if sums else function

    return module if options.machine.gpu else map_functions(module, change, [arrays.REDUCE])


def _column_sum(nest: Op, constants: frozenset[Operand]) -> Op | None:
    """The sum in a loop over columns. One over constant weights is left to be a packed product."""
    if nest.primitive is not arrays.FORALL or len(nest.operands) != 1:
        return None
    ops, (column,) = nest.body.ops, nest.body.params
    loops = [op for op in ops if op.regions]
    if len(loops) != 1 or (total := loops[0]).primitive is not arrays.REDUCE or total.attributes["op"] != "add":
        return None
    if len(total.operands) != 1 or [each.type for each in total.results] not in ([F32], [F64], [I64]):
        return None
    if not total.index(0).values <= nest.uses or any(op.effects & Effect.WRITE for op in ops[: ops.index(total)]):
        return None
    loads = [op for op in total.body.ops if op.primitive is memory.LOAD and {column, *total.body.params} <= op.uses]
    is_across = all(usual(op.index(1)).stride(column) == 1 and op.operands[0] not in constants for op in loads)
    return total if loads and is_across else None


class _Streamer(Rewriter):
    def __init__(self, sums: dict[Op, Op]) -> None:
        super().__init__()
        self._sums = sums

    def visit(self, op: Op) -> Operands:
        builder = self.builder
        if op not in self._sums or self.loop_depth > _MAX_LOOP_DEPTH:
            return self.plainly().copy(op) if op.primitive in arrays.PARALLEL else self.copy(op)
        total = self._sums[op]
        rows, columns = self.index(total.index(0)), self.index(op.index(0))
        tests = (builder.apply("less_equal", _MIN_ROWS, rows), builder.apply("less_equal", _MIN_TERMS, rows * columns))
        return builder.branch(
            builder.all_of(tests), lambda: self._streaming(op, total), lambda: self.plainly().copy(op)
        )

    def _streaming(self, nest: Op, total: Op) -> Operands:
        builder, dtype = self.builder, total.result.type
        assert isinstance(dtype, DType)
        rows, columns = self.index(total.index(0)), self.index(nest.index(0))
        totals = builder.alloc(dtype, [_PARTS, columns])

        def add_part(part: Index) -> None:
            first, count = map(builder.named, part_of(rows, _PARTS, part))

            def add_rows(number: Index) -> Operands:
                start = number * _ROWS_AT_ONCE
                size = builder.named(forms.minimum(_ROWS_AT_ONCE, count - start))
                builder.forall([columns], lambda at: self._add(nest, totals, part * columns, at, first + start, size))
                return []

            builder.forall([columns], lambda at: builder.store(totals, part * columns + at, zero(dtype)))
            builder.loop(forms.ceildiv(count, _ROWS_AT_ONCE), [], add_rows)

        builder.forall([_PARTS], add_part)

        def finish(at: Index) -> None:
            self.bind(nest.body.params, [at])
            self.bind(
                total.results, [builder.reduce("add", [_PARTS], lambda n: builder.load(totals, n * columns + at))]
            )
            self.emit_all(op for op in nest.body.ops if op is not total)

        builder.forall([columns], finish)
        return []

    def _add(self, nest: Op, totals: Operand, offset: Index, column: Index, first: Index, count: Index) -> None:
        builder, total, plain = self.builder, self._sums[nest], self.forked()
        plain.bind(nest.body.params, [column])
        plain.emit_all(nest.body.ops[: nest.body.ops.index(total)])
        term = builder.reduce("add", [count], lambda row: plain.inline(total.body, [first + row])[0])
        builder.store(totals, offset + column, builder.apply("add", builder.load(totals, offset + column), term))
