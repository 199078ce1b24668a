"""Takes a band of rows through several steps of a time loop while it is in the cache.

First each band runs alone, every sweep leaving out a little more at both edges than the one before. Then the wedges
left out around the seams are filled in. No element is computed twice, and the arithmetic is unchanged.
"""

from msc.compiler.ir import forms
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Function, Module, Op
from msc.compiler.primitives import arrays, control, memory
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.survey import survey
from msc.passes.analysis.sweeps import Stencil, Sweep, find_stencil, is_time_loop
from msc.passes.machine import Machine
from msc.passes.options import Options
from msc.passes.rewriter import Operands, Rewriter, map_functions

_BANDS = 16  # for threads to share, where the cache would hold more rows than that leaves
_MIN_BAND_BYTES = 16 << 10
_MAX_STEPS = 64


def tile_time_loops(module: Module, options: Options) -> Module:
    aliasing = Aliasing(module)

    def change(function: Function) -> Function:
        if function.gpu or not (loops := [op for op in function.body.walk() if is_time_loop(op)]):
            return function
        facts = survey(function.body)
        found = {loop: find_stencil(loop, facts, aliasing) for loop in loops}
        stencils = {loop: stencil for loop, stencil in found.items() if stencil is not None and stencil.period}
        return _Tiler(stencils, options.machine).function(function) if stencils else function

    return map_functions(module, change, [control.FOR])


class _Tiler(Rewriter):
    def __init__(self, stencils: dict[Op, Stencil], machine: Machine) -> None:
        super().__init__()
        self._stencils, self._machine = stencils, machine

    def visit(self, op: Op) -> Operands:
        if op.primitive in arrays.PARALLEL:
            return self.plainly().copy(op)
        if op not in self._stencils:
            return self.copy(op)
        steps = self.index(op.index(0))
        self.builder.when(self.builder.apply("less", 0, steps), lambda: self._tile(op, self._stencils[op], steps))
        return []

    def _band(self, stencil: Stencil, rows: Index) -> tuple[Index, Index]:
        """The rows in a band, and the steps that it can take before its two edges meet."""
        row_bytes, last = forms.maximum(1, self.index(stencil.row_bytes)), stencil.lags[-1]
        shared = forms.maximum(forms.ceildiv(rows, _BANDS), forms.floordiv(_MIN_BAND_BYTES, row_bytes))
        cached = forms.floordiv(self._machine.l2_bytes // 2, row_bytes)
        height = self.builder.named(forms.maximum(2 * (last + stencil.period), forms.minimum(shared, cached)))
        steps = forms.floordiv(forms.floordiv(height, 2) - last, stencil.period) + 1
        return height, self.builder.named(forms.minimum(_MAX_STEPS, steps))

    def _tile(self, time: Op, stencil: Stencil, steps: Index) -> None:
        builder = self.builder
        self.emit_all(op for op in time.body.ops if op.primitive is memory.ALLOC)
        top = self.builder.named(self.index(forms.minimum(*(sweep.first for sweep in stencil.sweeps))))
        rows = self.index(forms.maximum(*(sweep.first + sweep.count for sweep in stencil.sweeps))) - top
        height, at_once = self._band(stencil, rows)
        bands = self.builder.named(forms.maximum(0, forms.ceildiv(rows, height)))

        def run_band(start: Index, is_seam: Index, band: Index) -> None:
            edge = self.builder.named(top + band * height)

            def step(number: Index) -> Operands:
                self.bind(time.body.params, [start + number])
                lags = {sweep.op: (sweep, lag) for sweep, lag in zip(stencil.sweeps, stencil.lags, strict=True)}
                for op in time.body.ops:
                    if op in lags:
                        lag = self.builder.named(number * stencil.period + lags[op][1])
                        inset = self.builder.named(lag * (1 - 2 * is_seam))
                        self._emit_rows(lags[op][0], edge + inset, edge + height * (1 - is_seam) - inset)
                    elif op.primitive is not memory.ALLOC:
                        self.emit_all([op])
                return []

            builder.loop(forms.minimum(at_once, steps - start), [], step)

        def run_phase(phase: Index) -> Operands:
            start, is_seam = (
                self.builder.named(forms.floordiv(phase, 2) * at_once),
                self.builder.named(forms.mod(phase, 2)),
            )
            builder.forall([bands + is_seam], lambda band: run_band(start, is_seam, band))
            return []

        builder.loop(2 * forms.ceildiv(steps, at_once), [], run_phase)

    def _emit_rows(self, sweep: Sweep, low: Index, high: Index) -> None:
        builder, op, first = self.builder, sweep.op, self.index(sweep.first)
        start = self.builder.named(forms.maximum(0, low - first))
        count = self.builder.named(forms.maximum(0, forms.minimum(self.index(sweep.count), high - first) - start))
        builder.location = op.location
        if sweep.down_rows:
            sizes = [count, *map(self.index, op.sizes[1:])]
            builder.forall(sizes, lambda row, *rest: self.plainly().inline(op.body, [start + row, *rest]))
        else:
            builder.when(builder.apply("less", 0, count), lambda: self.plainly().copy(op))
