"""Runs on the device the loops that carry one running total, as `cumsum` does: alone, or one for each row.

Threads total short runs of terms, then runs of those totals, and then what is left. A round's total is
`outer + (middle + inner)`, each of which was added up in order, so sums of terms that aren't negative never decrease.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msc.compiler.builder import Builder, as_index, zero
from msc.compiler.ir import forms
from msc.compiler.ir.index import Index, row_major
from msc.compiler.ir.nodes import Block, Effect, Function, Module, Op, Operand, values_of
from msc.compiler.ir.scope import as_operand
from msc.compiler.ir.types import F32, F64, DType
from msc.compiler.ir.values import TRUE
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.identities import constant
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.contraction import slice_of
from msc.passes.analysis.dependence import is_independent
from msc.passes.analysis.survey import Survey, accesses, survey
from msc.passes.gpu.launchers import HostRewriter, launch, rewrite_launchers
from msc.passes.options import Options
from msc.passes.parallelizing import fits_in_a_kernel
from msc.passes.rewriter import Operands, Rewriter

_INNER_RUN, _MIDDLE_RUN = 32, 128
_SHORT = 256  # rounds that one thread may as well run in order


@dataclass(frozen=True)
class Scan:
    """`term` computes what a round adds from its index. `update` is None where the total is an index."""

    loop: Op
    reducer: str
    term: Block
    update: Op | None


def find_scan(loop: Op, facts: Callable[[], Survey], aliasing: Aliasing, fast_math: bool) -> Scan | None:
    if loop.primitive is not control.FOR or len(loop.results) != 1 or loop.body.yields[0] != TRUE:
        return None
    if loop.effects & ~Effect.READ != Effect.WRITE or loop.index(0).constant in range(_SHORT):
        return None
    body, (index, total), following = loop.body, loop.body.params, loop.body.yields[1]
    update = next((op for op in body.ops if [*map(as_operand, op.results)] == [following]), None)
    if update is not None and update.primitive.name in arrays.REDUCERS and update.operands[0] == as_operand(total):
        reducer, term = update.primitive.name, update.operands[1]
    elif isinstance(following, Index):
        reducer, term, update = "add", following - total, None
    else:
        return None
    computed = slice_of(Block((index,), body.ops, (term,)))
    if total in computed.uses or computed.effects & Effect.WRITE or not _may_regroup(loop, reducer, fast_math):
        return None
    for op in computed.ops:
        if any(aliasing.may_disturb(earlier, op) for earlier in body.ops[: body.ops.index(op)]):
            return None
    is_parallel = fits_in_a_kernel(loop) and is_independent(loop, facts(), aliasing.may_overlap)
    return Scan(loop, reducer, computed, update) if is_parallel else None


def _may_regroup(loop: Op, reducer: str, fast_math: bool) -> bool:
    """A sum of floats keeps its order if it is the model's own."""
    dtype = loop.result.type
    if not isinstance(dtype, DType) or dtype.is_complex:
        return False
    if not dtype.is_float or reducer not in ("add", "multiply"):
        return True
    is_numpys = any("running" in op.attributes for op in loop.body.ops)
    return reducer == "add" and dtype in (F32, F64) and (is_numpys or fast_math)


def scan_on_device(module: Module, options: Options) -> Module:
    return rewrite_launchers(module, lambda each, aliasing: _Scanner(each, aliasing, options.fast_math), control.FOR)


class _Around(Rewriter):
    """Copies what leads up to a loop, and calls `instead` in its place."""

    def __init__(self, outer: Rewriter, loop: Op, instead: Callable[[], object]) -> None:
        super().__init__(outer.builder)
        self.mapping, self._loop, self._instead = outer.mapping, loop, instead

    def visit(self, op: Op) -> Operands:
        if op is not self._loop:
            return self.copy(op)
        self._instead()
        return [zero(op.result.type)]


class _Scanner(HostRewriter):
    def __init__(self, function: Function, aliasing: Aliasing, fast_math: bool) -> None:
        super().__init__()
        self._facts, self._aliasing, self._fast_math = survey(function.body), aliasing, fast_math

    def _find(self, loop: Op) -> Scan | None:
        return find_scan(loop, lambda: self._facts, self._aliasing, self._fast_math)

    def visit(self, op: Op) -> Operands:
        if scan := self._find(op):
            return [self._emit(scan, Block((), (op,), ()), [])]
        if op.primitive is arrays.FORALL and (scan := self._in_rows(op)):
            self._emit(scan, op.body, list(map(self.index, op.sizes)))
            return []
        return self.copy(op)

    def _in_rows(self, rows: Op) -> Scan | None:
        """The scan that does all of a forall's writing, if only its first total comes from what it overwrites."""
        paths = {access.around[1:] for access in accesses(rows) if access.writes}
        loops = {next((op for op, _ in path if op.primitive is not control.IF), None) for path in paths}
        if len(loops) != 1 or (loop := loops.pop()) is None or not (scan := self._find(loop)):
            return None
        inside = set(loop.walk())
        others = [op for op in rows.body.walk() if op not in inside]
        if rows.effects & Effect.ALLOCATE or not rows.uses >= loop.index(0).values:
            return None
        stale = {loop.result}.union(
            op.result for op in others if op.primitive is memory.LOAD and self._aliasing.may_disturb(loop, op)
        )
        mentioned = (item for op in others for item in (*op.operands, *(y for each in op.regions for y in each.yields)))
        return scan if stale.isdisjoint(loop.body.uses.union(values_of(mentioned))) else None

    def _emit(self, scan: Scan, around: Block, rows: Sequence[Index]) -> Operand:
        """Gives the first row's final total."""
        builder, loop, dtype = self.builder, scan.loop, scan.loop.result.type
        assert isinstance(dtype, DType)
        count = builder.facts.simplify(forms.maximum(0, self.index(loop.index(0))))
        runs = builder.named(forms.ceildiv(count, _INNER_RUN))
        spans = builder.named(forms.ceildiv(runs, _MIDDLE_RUN))
        inner, middle, outer = (_Totals(builder, scan.reducer, dtype, rows, n) for n in (count, runs, spans + 1))

        def kernel(sizes: Sequence[Index], step: Callable[..., object]) -> None:
            def point(*at: Index) -> None:
                row, own = at[: len(rows)], at[len(rows) :]
                _Around(self, loop, lambda: step(row, *own)).inline(around, row)

            launch(builder, [*rows, *sizes], point)

        def total_run(row: Sequence[Index], run: Index) -> None:
            def add(offset: Index, total: Operand) -> Operands:
                total = inner.join(total, self.plainly().inline(scan.term, [run * _INNER_RUN + offset])[0])
                inner.put(row, run * _INNER_RUN + offset, total)
                return [total]

            length = forms.minimum(_INNER_RUN, count - run * _INNER_RUN)
            middle.put(row, run, builder.loop(length, [inner.nothing], add)[0])

        def total_span(row: Sequence[Index], span: Index) -> None:
            length = forms.minimum(_MIDDLE_RUN, runs - span * _MIDDLE_RUN)
            outer.put(row, span, middle.to_prefixes(row, span * _MIDDLE_RUN, length, middle.nothing))

        def total_row(row: Sequence[Index]) -> None:
            outer.put(row, spans, outer.to_prefixes(row, Index.of(0), spans, self.operand(loop.operands[1])))

        def run_round(row: Sequence[Index], index: Index) -> None:
            def total(own: Operand) -> Operand:
                own = inner.join(middle.get(row, forms.floordiv(index, _INNER_RUN)), own)
                return inner.join(outer.get(row, forms.floordiv(index, _INNER_RUN * _MIDDLE_RUN)), own)

            is_first = builder.apply("equal", forms.mod(index, _INNER_RUN), 0)
            (before,) = builder.branch(is_first, lambda: [inner.nothing], lambda: [inner.get(row, index - 1)])
            self.bind(loop.body.params, [index, total(before)])
            for op in loop.body.ops:
                if op is scan.update:
                    self.bind(op.results, [total(inner.get(row, index))])
                else:
                    self.plainly().emit_all([op])

        kernel([runs], total_run)
        kernel([spans], total_span)
        kernel([], total_row)
        kernel([count], run_round)
        return outer.get([Index.of(0)] * len(rows), spans)


class _Totals:
    """One level's running totals, for each row."""

    def __init__(self, builder: Builder, reducer: str, dtype: DType, rows: Sequence[Index], length: Index) -> None:
        self._builder, self._reducer, self._sizes = builder, reducer, [*rows, length]
        self._buffer = builder.alloc(dtype, self._sizes)
        self.nothing = constant(-0.0 if reducer == "add" and dtype.is_float else arrays.identity(reducer, dtype), dtype)

    def join(self, total: Operand, term: Operand) -> Operand:
        return self._builder.apply(self._reducer, total, term)

    def get(self, row: Sequence[Index], at: Index) -> Operand:
        return self._builder.load(self._buffer, row_major([*row, at], self._sizes))

    def put(self, row: Sequence[Index], at: Index, value: Operand) -> None:
        self._builder.store(self._buffer, row_major([*row, at], self._sizes), value)

    def to_prefixes(self, row: Sequence[Index], start: Index, length: Index, initial: Operand) -> Operand:
        """Replaces each of a range by the total of those before it, and gives the total of all."""

        def step(offset: Operand, total: Operand) -> Operands:
            term = self.get(row, start + as_index(offset))
            self.put(row, start + as_index(offset), total)
            return [self.join(total, term)]

        return self._builder.loop(length, [initial], step)[0]
