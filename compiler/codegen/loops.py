"""Emits parallel regions for one CPU thread, on the vectors that scheduling chose.

A long f32 sum goes in runs that are added up in f64, so that its error does not grow with its length.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from msc.compiler.codegen.code import I32, Reg, Regs
from msc.compiler.codegen.computation import Computation, Vector
from msc.compiler.codegen.scalars import cast
from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index, product
from msc.compiler.ir.nodes import Op
from msc.compiler.ir.types import F32, F64, DType
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays
from msc.passes.schedule.axes import cuts

_RUN = 64  # terms that one lane adds up before they join the wider total


def _change(edge: Op, index: Value) -> Index:
    """The first value of the index at which a comparison has its later result."""
    step, rest = (edge.index(1) - edge.index(0) - int(edge.primitive.name == "less")).split(index)
    return -rest if step == 1 else rest + 1


class Loops(Computation):
    def emit(self, op: Op) -> Regs:
        match op.primitive:
            case arrays.FORALL if self.vector is not None:
                self.each(op.sizes, lambda at: self.run(op.body, at))
                return []
            case arrays.FORALL:
                self.each(op.sizes[:-1], lambda outer: self.row(op, outer, ZERO, op.sizes[-1]))
                return []
            case arrays.REDUCE:
                return [self._reduce_on_vectors(op) if "lanes" in op.attributes else self._reduce_in_order(op)]
        return super().emit(op)

    def nest(self, sizes: Sequence[Index], initial: Regs, body: Callable[[Regs, Regs], Regs], outer: Regs = ()) -> Regs:
        """Nested counted loops. `body(indices, carried)` gives the next carried values."""
        if not sizes:
            return body(outer, initial)

        def round_(index: Reg, *carried: Reg) -> Regs:
            return [self.code.constant(True, DType.BOOL), *self.nest(sizes[1:], carried, body, [*outer, index])]

        return self.repeat(self.index(sizes[0]), initial, round_, may_stop=False)

    def each(self, sizes: Sequence[Index], body: Callable[[Regs], object]) -> None:
        def point(at: Regs, _: Regs) -> Regs:
            body(at)
            return []

        self.nest(sizes, [], point)

    def row(self, loop: Op, outer: Regs, start: Index, stop: Index) -> None:
        """Part of the last axis of a forall, in segments within which its edge conditions don't change."""
        code, index = self.code, loop.body.params[-1]
        edges = cuts(loop, index) if "lanes" in loop.attributes else []

        def segment(first: Index, last: Index) -> None:
            self.sweep(loop, index, first, last, [], lambda at, _: self.run(loop.body, [*outer, at]))

        def next_segment(state: Regs) -> tuple[None, Regs]:
            self.bind(loop.body.params, [*outer, state[0]])
            end = self.index(stop)
            for change in (self.index(_change(edge, index)) for edge in edges):
                end = code.select(code.compare("sgt", change, state[0]), self.apply("minimum", change, end), end)
            self.settled |= {edge: self.emit(edge) for edge in edges}
            segment(self.name(state[0]), self.name(end))
            self.settled = {op: regs for op, regs in self.settled.items() if op not in edges}
            return None, [end]

        if edges:
            code.loop([self.index(start)], lambda state: code.compare("slt", state[0], self.index(stop)), next_segment)
        else:
            segment(start, stop)

    def sweep(
        self, loop: Op, index: Value, start: Index, stop: Index, initial: Regs, step: Callable[[Reg, Regs], Regs]
    ) -> Regs:
        """Runs `step(index, carried)` over a range: on whole vectors, then on the tail, as the loop's schedule says."""
        code, lanes = self.code, loop.attributes.get("lanes", 1)
        if lanes == 1:
            return code.count(self.index(start), self.index(stop), 1, initial, step)
        rest = forms.mod(stop - start, lanes)
        first, middle, end = self.index(start), self.index(stop - rest), self.index(stop)
        with self.on(Vector(index, lanes)):
            carried = code.count(first, middle, lanes, initial, step)
        if rest == 0:
            return carried
        if loop.attributes["tail"] == "scalar":
            return code.count(middle, end, 1, carried, step)
        mask = code.compare("slt", code.steps(lanes, I32), code.widen(cast(code, self.index(rest), I32), lanes))
        with self.on(Vector(index, lanes, mask, self.index(rest))):
            return code.branch(code.compare("slt", middle, end), lambda: step(middle, carried), lambda: carried)

    # Reductions

    def identity(self, op: Op, lanes: int = 1) -> Reg:
        assert isinstance(op.result.type, DType)
        return self.code.constant(arrays.identity(op.attributes["op"], op.result.type), op.result.type, lanes)

    def accumulate(self, op: Op, at: Regs, total: Reg) -> Reg:
        """A term that is a product joins a float sum with one rounding."""
        reducer, body = op.attributes["op"], op.body
        last = body.ops[-1] if body.ops and body.ops[-1].results == body.yields else None
        if reducer == "add" and op.result.type in (F32, F64) and last is not None and last.primitive.name == "multiply":
            new = self.apply("fma", *self.run(replace(body, ops=body.ops[:-1], yields=last.operands), at), total)
        else:
            new = self.apply(reducer, self.run(body, at)[0], total)
        return new if self.mask is None else self.code.select(self.mask, self.widen(new), self.widen(total))

    def _reduce_in_order(self, op: Op) -> Reg:
        def add_up(sizes: Sequence[Index], place: Callable[[Regs], Regs]) -> Reg:
            return self.nest(sizes, [self.identity(op)], lambda at, total: [self.accumulate(op, place(at), total[0])])[
                0
            ]

        terms = product(op.sizes).constant
        if op.attributes["op"] != "add" or op.result.type is not F32 or (terms is not None and terms <= 4 * _RUN):
            return add_up(op.sizes, list)
        first, *rest = op.sizes
        run = max(1, 2 * _RUN // (product(rest).constant or 2 * _RUN))

        def add_run(at: Regs, total: Regs) -> Regs:
            start = self.name(at[0]) * run
            part = add_up(
                [forms.minimum(run, first - start), *rest], lambda at: [self.index(start + self.name(at[0])), *at[1:]]
            )
            return [self.apply("add", total[0], cast(self.code, part, F64))]

        return cast(self.code, self.nest([forms.ceildiv(first, run)], [self.code.constant(0, F64)], add_run)[0], F32)

    def fold(self, reducer: str, totals: Reg, lanes: int) -> Reg:
        """Combines the halves of a vector until it has `lanes` lanes."""
        while totals.lanes > lanes:
            half = totals.lanes // 2
            totals = self.apply(reducer, *(self.code.shuffle(totals, totals, range(n, n + half)) for n in (0, half)))
        return totals

    def _reduce_on_vectors(self, op: Op) -> Reg:
        code, reducer, size, dtype = self.code, op.attributes["op"], op.sizes[-1], op.result.type
        assert isinstance(dtype, DType)
        run = _RUN * op.attributes["lanes"] * op.attributes["unroll"]
        is_short = size.constant is not None and size.constant <= run
        if reducer != "add" or dtype is not F32 or (is_short and len(op.sizes) == 1):
            rows = self.nest(
                op.sizes[:-1],
                [self.identity(op)],
                lambda outer, total: [self.apply(reducer, total[0], self._reduce_range(op, outer, ZERO, size))],
            )
            return rows[0]

        def add_row(outer: Regs, total: Regs) -> Regs:
            def add_run(first: Reg, so_far: Regs) -> Regs:
                start = self.name(first)
                part = self._reduce_range(
                    op, outer, *((ZERO, size) if is_short else (start, forms.minimum(start + run, size)))
                )
                return [self.apply("add", so_far[0], cast(code, part, F64))]

            return code.count(code.constant(0), self.index(size), run, total, add_run)

        return cast(code, self.nest(op.sizes[:-1], [code.constant(0, F64)], add_row)[0], dtype)

    def _reduce_range(self, op: Op, outer: Regs, start: Index, stop: Index) -> Reg:
        """Several vectors at a time, then one, then the tail."""
        reducer, lanes, unroll = (op.attributes[key] for key in ("op", "lanes", "unroll"))
        index, totals = op.body.params[-1], self.identity(op, lanes * unroll)

        def step(at: Reg, carried: Regs) -> Regs:
            vector, scalar = carried
            if self.vector is None:
                return [vector, self.accumulate(op, [*outer, at], scalar)]
            return [self.accumulate(op, [*outer, at], vector), scalar]

        if unroll > 1:
            first, start = self.index(start), stop - forms.mod(stop - start, lanes * unroll)
            last = self.index(start)
            with self.on(Vector(index, lanes * unroll)):
                totals = self.code.count(first, last, lanes * unroll, [totals, self.identity(op)], step)[0]
        vector, scalar = self.sweep(
            op, index, start, stop, [self.fold(reducer, totals, lanes), self.identity(op)], step
        )
        total = self.fold(reducer, vector, 1)
        return self.apply(reducer, total, scalar) if op.attributes["tail"] == "scalar" or lanes == 1 else total
