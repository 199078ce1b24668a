"""The innermost code of a matrix product: rows of the left factor times one packed panel of the right."""

import functools
import zlib
from dataclasses import dataclass

from msc.compiler.codegen.code import Code, Reg, Regs, Unit, mlir_type
from msc.compiler.codegen.computation import Computation
from msc.compiler.ir.nodes import Block
from msc.compiler.ir.printer import print_op
from msc.compiler.ir.types import BOOL, I64, DType
from msc.passes.machine import Machine

_UNROLL = 4
_LINE = 64
ROW_PANELS = 4


@dataclass(frozen=True)
class Microkernel:
    """`widen` makes a number of `dtype` from an element as the panel stores it.

    With `has_runs`, a row of the left factor is contiguous only for so many elements at a time, as a window is.
    """

    machine: Machine
    dtype: DType
    widen: Block
    has_runs: bool

    @property
    def _stored(self) -> DType:
        stored = self.widen.params[0].type
        assert isinstance(stored, DType)
        return stored

    @property
    def _lanes(self) -> int:
        return self.machine.vector_bytes // self.dtype.bytes

    @property
    def _row_bytes(self) -> int:
        """Of the panel."""
        return self.machine.tile[1] * self._lanes * self._stored.bytes

    @property
    def _chunk(self) -> int:
        return 3 * self.machine.l1_bytes // 4 // self._row_bytes

    @property
    def _name(self) -> str:
        steps = "".join(print_op(op, locations=False) for op in self.widen.ops)
        narrow = f".{self._stored}.{zlib.crc32(steps.encode()):x}" if steps else ""
        return f"{self.dtype}{narrow}{'.runs' * self.has_runs}"

    def strip(self, unit: Unit) -> str:
        """Defines strip(left, starts, rows, shifts, run, panel, depth, sums, sums_stride), and gives its symbol.

        Element k of row i is left[starts[i] + shifts[k // run] + k % run], or without runs left[starts[i] + k].
        The depth goes in chunks of which the panel's part stays in the first-level cache while all rows pass.
        That also adds long sums in blocks. Meanwhile the tiles share the fetching of the next chunk.
        """
        symbol = f"strip.{self._name}"
        if symbol in unit.items:
            return symbol
        code, height = Code(unit, [None, None, I64, None, I64, None, I64, None, I64]), self.machine.tile[0]
        left, starts, rows, shifts, run, panel, depth, sums, sums_stride = code.params
        element, row_bytes = mlir_type(self.dtype), self._row_bytes
        chunk = self._chunk
        add, sub, mul = (functools.partial(code.op, f"arith.{name}i") for name in ("add", "sub", "mul"))
        number = code.constant
        tiles = code.op("arith.divui", add(rows, number(height - 1)), number(height))
        # Bytes that a tile fetches in each unrolled round, so that all tiles together cover a chunk.
        pace = code.op("arith.ceildivui", number(row_bytes * _UNROLL), tiles)

        def run_chunk(first: Reg, _: Regs) -> None:
            steps = code.op("arith.minsi", sub(depth, first), number(chunk))
            part = code.offset(panel, mul(first, number(row_bytes)))
            is_first = code.compare("eq", first, number(0))
            share = mul(code.op("arith.divui", steps, number(_UNROLL)), pace)
            passed, start = (
                (code.op(f"arith.{name}ui", first, run) for name in ("div", "rem"))
                if self.has_runs
                else (
                    number(0),
                    first,
                )
            )
            runs = [code.offset(shifts, passed, "i64"), run, start]

            def run_tile(state: Regs) -> tuple[None, Regs]:
                row, ahead = state
                count = _tile_height(code, sub(rows, row), height)
                own = [code.offset(sums, mul(row, sums_stride), element), sums_stride, is_first]
                arguments = [left, code.offset(starts, row, "i64"), *runs, part, steps, *own, ahead, pace]
                for each in range(height, 0, -1):
                    with code.when(code.compare("eq", count, number(each))):
                        code.call(self._tile(unit, each), arguments)
                return None, [add(row, count), code.offset(ahead, share)]

            following = code.offset(part, mul(steps, number(row_bytes)))
            code.loop([number(0), following], lambda state: code.compare("slt", state[0], rows), run_tile)

        code.count(number(0), code.op("arith.maxsi", depth, number(1)), chunk, [], run_chunk)
        code.leave()
        code.define(symbol, attributes="no_inline")
        return symbol

    def row(self, unit: Unit) -> str:
        """Defines row(left, panel, depth, count, sums), for one contiguous row and up to `ROW_PANELS` panels.

        It waits for memory, which serves several streams a third faster than one. The sums are those of `strip`.
        """
        symbol = f"row.{self._name}"
        if symbol in unit.items:
            return symbol
        code, element = Code(unit, [None, None, I64, I64, None]), mlir_type(self.dtype)
        left, panel, depth, count, sums = code.params
        mul, number, vectors = functools.partial(code.op, "arith.muli"), code.constant, self.machine.tile[1]
        last, panel_bytes = code.op("arith.subi", count, number(1)), mul(depth, number(self._row_bytes))
        numbers = [code.op("arith.minsi", number(n), last) for n in range(ROW_PANELS)]  # too few: the last again
        panels = [code.offset(panel, mul(n, panel_bytes)) for n in numbers]
        for each in panels:  # starts the streams of the next call
            for line in range(_UNROLL):
                code.prefetch(code.offset(code.offset(each, mul(panel_bytes, count)), line * _LINE))
        zeros = [number(0, self.dtype, self._lanes)] * (ROW_PANELS * vectors)

        def run_chunk(first: Reg, totals: Regs) -> Regs:
            stop = code.op("arith.minsi", depth, code.op("arith.addi", first, number(self._chunk)))
            parts = code.count(first, stop, 1, zeros, lambda k, so_far: self._step(code, [left], panels, k, 0, so_far))
            return [code.op("arith.addf", total, part) for total, part in zip(totals, parts, strict=True)]

        for at, total in enumerate(code.count(number(0), depth, self._chunk, zeros, run_chunk)):
            own = code.offset(sums, mul(numbers[at // vectors], number(vectors * self._lanes)), element)
            code.store(code.offset(own, at % vectors * self._lanes, element), total)
        code.leave()
        code.define(symbol, attributes="no_inline")
        return symbol

    def _tile(self, unit: Unit, height: int) -> str:
        """A tile of sums that stays in registers."""
        symbol = f"tile.{self._name}.{height}"
        if symbol in unit.items:
            return symbol
        code = Code(unit, [None, None, None, I64, I64, None, I64, None, I64, BOOL, None, I64])
        left, starts, shifts, run, start, panel, depth, sums, sums_stride, is_first, ahead, pace = code.params
        dtype, element, vectors, lanes = self.dtype, mlir_type(self.dtype), self.machine.tile[1], self._lanes
        offsets = [code.load(code.offset(starts, row, "i64"), I64) for row in range(height)]
        state = [ahead, *[code.constant(0, dtype, lanes)] * (height * vectors)]

        def along(source: Reg, part: Reg, steps: Reg, so_far: Regs) -> Regs:
            return self._run(
                code, [code.offset(source, offset, element) for offset in offsets], part, steps, pace, so_far
            )

        def next_run(before: Regs) -> tuple[None, Regs]:
            remaining, shift, first, part, *so_far = before
            steps = code.op("arith.minsi", remaining, code.op("arith.subi", run, first))
            source = code.offset(left, code.op("arith.addi", code.load(shift, I64), first), element)
            so_far = list(along(source, part, steps, so_far))
            part = code.offset(part, code.op("arith.muli", steps, code.constant(self._row_bytes)))
            remaining = code.op("arith.subi", remaining, steps)
            return None, [remaining, code.offset(shift, 1, "i64"), code.constant(0), part, *so_far]

        if self.has_runs:
            initial = [depth, shifts, start, panel, *state]
            totals = code.loop(initial, lambda now: code.compare("sgt", now[0], code.constant(0)), next_run)[5:]
        else:
            totals = list(along(code.offset(left, start, element), panel, depth, state)[1:])
        add = functools.partial(code.op, "arith.addf")
        rows = [code.offset(sums, code.op("arith.muli", sums_stride, code.constant(n)), element) for n in range(height)]
        places = [code.offset(row, n * lanes, element) for row in rows for n in range(vectors)]
        added = code.branch(
            is_first,
            lambda: totals,
            lambda: [add(code.load(place, dtype, lanes), total) for place, total in zip(places, totals)],
        )
        for place, total in zip(places, added, strict=True):
            code.store(place, total)
        code.leave()
        code.define(symbol, attributes="no_inline")
        return symbol

    def _run(self, code: Code, rows: Regs, panel: Reg, depth: Reg, pace: Reg, state: Regs) -> Regs:
        """Adds the products of contiguous elements. The state is the address to fetch next, then the sums."""
        lines = self._row_bytes * _UNROLL // _LINE
        fetches = max(1, lines // 2 if len(rows) > 2 else lines)  # a high tile is seldom alone
        stride = code.op("arith.divui", pace, code.constant(fetches))

        def unrolled(k: Reg, before: Regs) -> Regs:
            fetched, *totals = before
            for shift in range(_UNROLL):
                for _ in range((shift + 1) * fetches // _UNROLL - shift * fetches // _UNROLL):
                    code.prefetch(fetched)
                    fetched = code.offset(fetched, stride)
                totals = self._step(code, rows, [panel], k, shift, totals)
            return [fetched, *totals]

        whole = code.op("arith.andi", depth, code.constant(-_UNROLL))
        fetched, *totals = code.count(code.constant(0), whole, _UNROLL, state, unrolled)
        rest = code.count(whole, depth, 1, totals, lambda k, so_far: self._step(code, rows, [panel], k, 0, so_far))
        return [fetched, *rest]

    def _step(self, code: Code, rows: Regs, panels: Regs, k: Reg, shift: int, totals: Regs) -> list[Reg]:
        """Adds the products of step `k + shift`."""
        element, stored, lanes = mlir_type(self.dtype), self._stored, self._lanes
        skipped = code.op("arith.muli", k, code.constant(self._row_bytes))
        places = [
            code.offset(code.offset(panel, skipped), shift * self._row_bytes + n * lanes * stored.bytes)
            for panel in panels
            for n in range(self.machine.tile[1])
        ]
        right = [Computation(code).run(self.widen, [code.load(place, stored, lanes)])[0] for place in places]
        following: list[Reg] = []
        for row in rows:
            factor = code.load(code.offset(code.offset(row, k, element), shift, element), self.dtype)
            following += [
                code.intrinsic("fma", code.widen(factor, lanes), each, totals[len(following) + n])
                for n, each in enumerate(right)
            ]
        return following


def _tile_height(code: Code, rows: Reg, height: int) -> Reg:
    """The last two tiles share their rows evenly: a low tile loads more for each product that it makes."""
    half = code.op("arith.shrui", code.op("arith.addi", rows, code.constant(1)), code.constant(1))
    shared = code.op("arith.minsi", half, code.constant(height))
    return code.select(code.compare("sle", rows, code.constant(height)), rows, shared)
