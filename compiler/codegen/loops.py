"""Emits parallel regions for one CPU thread, on the vectors that scheduling chose.

A long f32 sum goes in runs that are added up in f64, so that its error does not grow with its length.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from msc.compiler.codegen import squares
from msc.compiler.codegen.code import I32, Reg, Regs
from msc.compiler.codegen.computation import Computation, Vector
from msc.compiler.codegen.fuel import STRETCH, Fuel, may_be_long, rounds_to_pay
from msc.compiler.codegen.scalars import cast
from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index, product
from msc.compiler.ir.nodes import Op
from msc.compiler.ir.types import F32, F64, DType
from msc.compiler.ir.values import TRUE, Value
from msc.compiler.primitives import arrays, control
from msc.passes.schedule.axes import cuts

_RUN = 64  # terms that one lane adds up before they join the wider total


def _change(edge: Op, index: Value) -> Index:
    """The first value of the index at which a comparison has its later result."""
    step, rest = (edge.index(1) - edge.index(0) - int(edge.primitive.name == "less")).split(index)
    return -rest if step == 1 else rest + 1


class Loops(Computation):
    fuel: Fuel | None = None  # without it, the loops can't be cancelled

    def emit(self, op: Op) -> Regs:
        if self.fuel is not None and op.regions:
            if op.primitive is control.WHILE:
                return self._paying_each_round(op, self.fuel)
            if self.vector is None and may_be_long(op):
                return self._in_stretches(op, self.fuel)
            if self.vector is None and (rounds := rounds_to_pay(op)) != 0:
                self.fuel.pay(self.index(rounds))
        match op.primitive:
            case arrays.FORALL if self.vector is not None:
                self.each(op.sizes, lambda at: self.run(op.body, at))
                return []
            case arrays.FORALL if "squares" in op.attributes:
                self.each(squares.bands(op), lambda at: squares.run_band(self, op, at, ZERO, op.sizes[-1]))
                return []
            case arrays.FORALL:
                self.each(op.sizes[:-1], lambda outer: self.row(op, outer, ZERO, op.sizes[-1]))
                return []
            case arrays.REDUCE:
                return self._reduce_on_vectors(op) if "lanes" in op.attributes else self._reduce_in_order(op)
        return super().emit(op)

    def _paying_each_round(self, loop: Op, fuel: Fuel) -> Regs:
        """It pays last in a round, where that keeps nothing from being hoisted."""

        def round_(_: Reg, *carried: Reg) -> Regs:
            go_on, *following = self.run(loop.body, carried)
            with self.code.when(go_on) if go_on.lanes == 1 else nullcontext(), self.holding(following):
                fuel.pay()
            return [go_on, *following]

        return self.repeat(None, self.operands(loop.operands), round_, may_stop=True)

    def _in_stretches(self, loop: Op, fuel: Fuel) -> Regs:
        code, (count, *initial) = self.code, self.operands(loop.operands)
        may_stop, true = loop.body.yields[0] != TRUE, code.constant(True, DType.BOOL)

        def stretch(state: Regs) -> tuple[Reg | None, Regs]:
            # The mask changes nothing, but tells LLVM that no index is negative.
            start, carried = code.op("arith.andi", state[0], code.constant(2**63 - 1)), state[1:]
            rounds = self.apply("minimum", code.constant(STRETCH), code.op("arith.subi", count, start))
            with self.holding(carried):
                fuel.pay(rounds)

            def round_(state: Regs) -> tuple[Reg | None, Regs]:
                go_on, *following = self.run(loop.body, [state[0], *state[2:]])
                return go_on if may_stop else None, [code.next(state[0], code.constant(1)), go_on, *following]

            end = code.next(start, rounds)
            _, go_on, *following = code.loop(
                [start, true, *carried], lambda at: code.compare("slt", at[0], end), round_
            )
            return go_on if may_stop else None, [end, *following]

        first = [code.constant(0), *self.retained(initial)]
        return code.loop(first, lambda state: code.compare("slt", state[0], count), stretch)[1:]

    def retained(self, regs: Regs) -> Regs:
        """As the first values that a loop carries."""
        return regs

    def holding(self, regs: Regs) -> AbstractContextManager[None]:
        """Within it, a way out must release these, which no block owns."""
        return nullcontext()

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
        has_vector = code.compare("slt", first, middle)
        if loop.primitive is arrays.FORALL and (wide := lanes * loop.attributes.get("unroll", 1)) > lanes:
            first, begin = self.index(stop - forms.mod(stop - start, wide)), first
            with self.on(Vector(index, wide)):
                code.count(begin, first, wide, initial, step)
        with self.on(Vector(index, lanes)):
            if "overlap" in loop.attributes and rest != 0:
                carried, middle = initial, self._overlapping(first, middle, end, has_vector, step)
            else:
                carried = code.count(first, middle, lanes, initial, step)
        if rest == 0:
            return carried
        if loop.attributes["tail"] == "scalar":
            return code.count(middle, end, 1, carried, step)

        def partly(at: Reg, so_far: Regs, width: int) -> Regs:
            count = self.apply("minimum", code.op("arith.subi", end, at), code.constant(width))
            mask = code.compare("slt", code.steps(width, I32), code.widen(cast(code, count, I32), width))
            with self.on(Vector(index, width, mask, count)):
                return step(at, so_far)

        if (narrow := loop.attributes.get("tail_lanes")) is None:
            return code.branch(
                code.compare("slt", middle, end), lambda: partly(middle, carried, lanes), lambda: carried
            )
        return code.count(middle, end, narrow, carried, lambda at, so_far: partly(at, so_far, narrow))

    def _overlapping(
        self, first: Reg, middle: Reg, end: Reg, has_vector: Reg, step: Callable[[Reg, Regs], Regs]
    ) -> Reg:
        """One copy of the loop runs the whole vectors, then one that ends at the end. Gives how far they came."""
        assert self.vector is not None
        code, lanes = self.code, self.vector.lanes
        last = code.op("arith.subi", end, code.constant(lanes))

        def run(span: Regs) -> tuple[Reg, Regs]:
            code.count(span[0], span[1], lanes, [], step)
            return code.op("arith.andi", has_vector, code.compare("slt", span[1], end)), [last, end]

        code.loop([first, middle], None, run)
        return code.select(has_vector, end, middle)

    # Reductions

    def identity(self, op: Op, lanes: int = 1) -> list[Reg]:
        dtype = _total_type(op)
        return [self.code.constant(arrays.identity(op.attributes["op"], dtype), dtype, lanes)] * len(op.results)

    def accumulate(self, op: Op, at: Regs, totals: Regs) -> list[Reg]:
        """A term that is a product joins a float sum with one rounding."""
        reducer, body = op.attributes["op"], op.body
        is_float_sum = reducer == "add" and _total_type(op) in (F32, F64)
        products = {inner.result: inner for inner in body.ops if is_float_sum and inner.primitive.name == "multiply"}
        new = [
            self.apply("fma", *self.operands(products[item].operands), total)
            if isinstance(item, Value) and item in products
            else self.apply(reducer, term, total)
            for item, term, total in zip(body.yields, self.run(body, at), totals, strict=True)
        ]
        if self.mask is None or "lanes" not in op.attributes:  # the idle lanes of a loop around it may hold anything
            return new
        return [self.code.select(self.mask, self.widen(a), self.widen(b)) for a, b in zip(new, totals, strict=True)]

    def _combined(self, reducer: str, totals: Regs, parts: Regs) -> list[Reg]:
        pairs = zip(totals, parts, strict=True)
        return [self.apply(reducer, total, cast(self.code, part, total.dtype or F64)) for total, part in pairs]

    def _in_runs(self, op: Op, sizes: Sequence[Index], add_run: Callable[[Regs], Regs]) -> list[Reg]:
        zeros = [self.code.constant(0, F64)] * len(op.results)
        totals = self.nest(sizes, zeros, lambda at, so_far: self._combined("add", so_far, add_run(at)))
        return [cast(self.code, total, F32) for total in totals]

    def _reduce_in_order(self, op: Op) -> Regs:
        def add_up(sizes: Sequence[Index], place: Callable[[Regs], Regs]) -> Regs:
            return self.nest(sizes, self.identity(op), lambda at, totals: self.accumulate(op, place(at), totals))

        terms = product(op.sizes).constant
        if not _loses_accuracy(op) or (terms is not None and terms <= 4 * _RUN):
            return add_up(op.sizes, list)
        first, *rest = op.sizes
        run = max(1, 2 * _RUN // (product(rest).constant or 2 * _RUN))

        def add_run(at: Regs) -> Regs:
            start = self.name(at[0]) * run
            return add_up(
                [forms.minimum(run, first - start), *rest], lambda at: [self.index(start + self.name(at[0])), *at[1:]]
            )

        return self._in_runs(op, [forms.ceildiv(first, run)], add_run)

    def fold(self, reducer: str, totals: Reg, lanes: int) -> Reg:
        """Combines the halves of a vector until it has `lanes` lanes."""
        while totals.lanes > lanes:
            half = totals.lanes // 2
            totals = self.apply(reducer, *(self.code.shuffle(totals, totals, range(n, n + half)) for n in (0, half)))
        return totals

    def _reduce_on_vectors(self, op: Op) -> Regs:
        (*outer, size), reducer = op.sizes, op.attributes["op"]
        run = _RUN * op.attributes["lanes"] * op.attributes["unroll"]
        is_short = size.constant is not None and size.constant <= run
        if not _loses_accuracy(op) or (is_short and not outer):
            return self.nest(
                outer,
                self.identity(op),
                lambda at, totals: self._combined(reducer, totals, self._reduce_range(op, at, ZERO, size)),
            )
        if is_short:
            return self._in_runs(op, outer, lambda at: self._reduce_range(op, at, ZERO, size))

        def add_run(at: Regs) -> Regs:
            start = self.name(at[-1]) * run
            return self._reduce_range(op, at[:-1], start, forms.minimum(start + run, size))

        return self._in_runs(op, [*outer, forms.ceildiv(size, run)], add_run)

    def _reduce_range(self, op: Op, outer: Regs, start: Index, stop: Index) -> Regs:
        """Several vectors at a time, then one, then the tail."""
        reducer, lanes, unroll = (op.attributes[key] for key in ("op", "lanes", "unroll"))
        index, count = op.body.params[-1], len(op.results)
        totals = self.identity(op, lanes * unroll)

        def step(at: Reg, carried: Regs) -> Regs:
            vectors, scalars = carried[:count], carried[count:]
            if self.vector is None:
                return [*vectors, *self.accumulate(op, [*outer, at], scalars)]
            return [*self.accumulate(op, [*outer, at], vectors), *scalars]

        if unroll > 1:
            first, start = self.index(start), stop - forms.mod(stop - start, lanes * unroll)
            last = self.index(start)
            with self.on(Vector(index, lanes * unroll)):
                totals = self.code.count(first, last, lanes * unroll, [*totals, *self.identity(op)], step)[:count]
        narrowed = [self.fold(reducer, total, lanes) for total in totals]
        final = self.sweep(op, index, start, stop, [*narrowed, *self.identity(op)], step)
        totals = [self.fold(reducer, vector, 1) for vector in final[:count]]
        has_scalars = op.attributes["tail"] == "scalar" or lanes == 1
        return self._combined(reducer, totals, final[count:]) if has_scalars else totals


def _total_type(reduction: Op) -> DType:
    dtype = reduction.results[0].type
    assert isinstance(dtype, DType)
    return dtype


def _loses_accuracy(reduction: Op) -> bool:
    return reduction.attributes["op"] == "add" and _total_type(reduction) is F32
