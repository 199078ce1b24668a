"""Cuts a product into tasks: each is one panel of the right factor times a block of rows that stays in the cache."""

from msc.compiler.codegen.code import Reg, Regs
from msc.compiler.codegen.elements import element_address, load_elements
from msc.compiler.codegen.loops import Loops
from msc.compiler.codegen.microkernel import Microkernel
from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index, IndexLike
from msc.compiler.ir.nodes import Block, Op
from msc.compiler.ir.types import I64, DType
from msc.compiler.primitives import memory
from msc.passes.analysis import cost
from msc.passes.machine import Machine
from msc.passes.schedule.products import MAX_RUNS, panel_width

_MAX_ROWS = 192


class ProductBlocks:
    """`run` takes a point of the `grid`: the batch, the block and the panel."""

    def __init__(self, loops: Loops, op: Op, machine: Machine) -> None:
        self._loops, self._op, self._code = loops, op, loops.code
        batch, rows, columns, depth = op.sizes
        left, right, finish = op.regions
        dtype, height = left.yields[0].type, machine.tile[0]
        assert isinstance(dtype, DType)
        widen = Block(right.ops[0].results, right.ops[1:], right.yields)
        self._microkernel = Microkernel(machine, dtype, widen, "run" in op.attributes)
        self._width = panel_width(machine, dtype)
        # Windows overlap, so a row of them adds only about one run to what the block reads.
        row_length = op.attributes.get("run", forms.maximum(depth, 1))
        fitting = forms.floordiv(machine.l2_bytes // 2 // dtype.bytes // height, row_length) * height
        most = forms.maximum(8 * height, forms.minimum(fitting, _MAX_ROWS // height * height))
        blocks = loops.name(loops.index(forms.ceildiv(rows, most)))
        self._rows = loops.name(loops.index(forms.ceildiv(forms.ceildiv(rows, blocks), height) * height))
        self.grid = [batch, blocks, forms.ceildiv(columns, self._width)]
        self.work = self._rows * (depth + 2 * cost.weight(finish))
        self._starts, self._shifts = self._code.stack(8 * _MAX_ROWS), self._code.stack(8 * MAX_RUNS)
        self._tabled = self._code.stack(8)  # the number of the block that those two describe
        self._code.store(self._tabled, self._code.constant(-1))

    def run(self, at: Regs) -> None:
        loops, code, (_, rows, columns, depth) = self._loops, self._code, self._op.sizes
        left, right, finish = self._op.regions
        batch, block, panel = map(loops.name, at)
        top, start = block * self._rows, panel * self._width
        height = forms.minimum(self._rows, rows - top)
        number = loops.index(batch * self.grid[1] + block)
        with code.when(code.compare("ne", code.load(self._tabled, I64), number)):
            self._tabulate(batch, top, height)
            code.store(self._tabled, number)
        count = loops.index(
            forms.minimum(height, start + self._width - top) if "upper" in self._op.attributes else height
        )
        self._bind(right, batch, ZERO, start)
        factors = [loops.data_of(left.ops[0].operands[0]), self._starts, count, self._shifts]
        factors += [loops.index(self._op.attributes.get("run", 0)), loops.address(right.ops[0]), loops.index(depth)]
        stride = self._direct_stride()
        self._bind(finish, batch, top, start)
        dtype = self._microkernel.dtype
        sums = code.stack(_MAX_ROWS * self._width * dtype.bytes) if stride is None else loops.address(finish.ops[0])
        with code.when(code.compare("slt", code.constant(0), count)):
            code.call(self._microkernel.strip(code.unit), [*factors, sums, loops.index(stride or self._width)])
        if stride is None:
            whole = forms.mod(columns, self._width) == 0
            stop = start + self._width if whole else forms.minimum(start + self._width, columns)
            code.count(code.constant(0), count, 1, [], lambda row, _: self._finish(at[0], top, row, start, stop, sums))

    def _bind(self, region: Block, *at: IndexLike) -> None:
        self._loops.bind(region.params[:3], [*map(self._loops.index, at)])

    def _tabulate(self, batch: Index, top: Index, height: Index) -> None:
        """Where each row of the block starts, and where each run starts within a row."""
        loops, code, left = self._loops, self._code, self._op.regions[0]

        def position(row: Index, step: IndexLike) -> Reg:
            self._bind(left, batch, row, step)
            return loops.index(left.ops[0].index(1))

        def put_start(row: Reg, _: Regs) -> None:
            code.store(code.offset(self._starts, row, "i64"), position(top + loops.name(row), 0))

        code.count(code.constant(0), loops.index(height), 1, [], put_start)
        if (run := self._op.attributes.get("run")) is not None:
            first = position(ZERO, 0)

            def put_shift(number: Reg, _: Regs) -> None:
                shift = code.op("arith.subi", position(ZERO, loops.name(number) * run), first)
                code.store(code.offset(self._shifts, number, "i64"), shift)

            code.count(code.constant(0), loops.index(forms.floordiv(self._op.sizes[3], run)), 1, [], put_shift)

    def _direct_stride(self) -> Index | None:
        """The distance between the output's rows, if the sums can go straight there."""
        finish = self._op.regions[2]
        (_, row, column, total), is_whole = finish.params, forms.mod(self._op.sizes[2], self._width) == 0
        if not is_whole or [op.primitive for op in finish.ops] != [memory.STORE]:
            return None
        position = finish.ops[0].index(1)
        stride = position.stride(row)
        is_plain = finish.ops[0].operands[2] is total and position.stride(column) == 1
        return stride if is_plain and stride is not None and stride.values.isdisjoint(finish.params) else None

    def _finish(self, batch: Reg, top: Index, row: Reg, start: Index, stop: Index, sums: Reg) -> None:
        loops, finish, dtype = self._loops, self._op.regions[2], self._microkernel.dtype

        def step(column: Reg, _: Regs) -> Regs:
            place = loops.index(loops.name(row) * self._width + loops.name(column) - start)
            lanes = loops.vector.lanes if loops.vector else 1
            total = load_elements(self._code, element_address(self._code, sums, place, dtype), dtype, lanes)
            return loops.run(finish, [batch, loops.index(top + loops.name(row)), column, total])

        loops.sweep(self._op, finish.params[2], start, stop, [], step)
