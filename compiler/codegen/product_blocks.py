"""Cuts a product into tasks: each is one panel of the right factor times a block of rows that stays in the cache."""

from msc.compiler.codegen.code import Reg, Regs
from msc.compiler.codegen.elements import element_address, load_elements
from msc.compiler.codegen.loops import Loops
from msc.compiler.codegen.microkernel import ROW_PANELS, Microkernel
from msc.compiler.ir import forms
from msc.compiler.ir.index import ONE, ZERO, Index, IndexLike
from msc.compiler.ir.nodes import Block, Op
from msc.compiler.ir.types import I64, DType
from msc.compiler.primitives import memory
from msc.passes.analysis import cost
from msc.passes.machine import Machine
from msc.passes.schedule.products import MAX_RUNS, panel_width

_MAX_ROWS = 192


class ProductBlocks:
    """`run` takes a point of the `grid`: the batch, the block and the panel, or for one row a few panels."""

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
        self._is_row, self._panels = self._if_one_row(), forms.ceildiv(columns, self._width)
        self._group = ONE  # the panels of a task
        if self._is_row is not None:
            self._group = loops.name(self._code.select(self._is_row, *map(self._code.constant, (ROW_PANELS, 1))))
        self.grid = [batch, blocks, forms.ceildiv(self._panels, self._group)]
        self.work = self._rows * (depth + 2 * cost.weight(finish))
        self._starts, self._shifts = self._code.stack(8 * _MAX_ROWS), self._code.stack(8 * MAX_RUNS)
        self._tabled = self._code.stack(8)  # the number of the block that those two describe
        self._code.store(self._tabled, self._code.constant(-1))

    def _if_one_row(self) -> Reg | None:
        rows = self._op.sizes[1]
        if (rows.constant or 1) > 1 or self._op.attributes.keys() & {"run", "upper"}:
            return None
        return self._code.compare("eq", self._loops.index(rows), self._code.constant(1))

    def run(self, at: Regs) -> None:
        loops, code, rows = self._loops, self._code, self._op.sizes[1]
        batch, block, group = map(loops.name, at)
        top, panel = block * self._rows, loops.name(loops.index(group * self._group))
        start, height = panel * self._width, forms.minimum(self._rows, rows - top)
        number = loops.index(batch * self.grid[1] + block)
        with code.when(code.compare("ne", code.load(self._tabled, I64), number)):
            self._tabulate(batch, top, height)
            code.store(self._tabled, number)
        is_upper, finish = "upper" in self._op.attributes, self._op.regions[2]
        count = loops.index(forms.minimum(height, start + self._width - top) if is_upper else height)
        self._bind(finish, batch, top, start)
        if (stride := self._direct_stride()) is not None:
            self._multiply(batch, panel, count, loops.address(finish.ops[0]), stride)
            return
        sums = code.stack(_MAX_ROWS * self._width * self._microkernel.dtype.bytes)
        self._multiply(batch, panel, count, sums, Index.of(self._width))
        # One row's panels lie in the sums like the rows of one panel, and either way a piece is one panel wide.
        pieces = forms.minimum(self._group, self._panels - panel) * loops.name(count)
        across = forms.minimum(1, self._group - 1)

        def finish_piece(piece: Reg, _: Regs) -> None:
            n = loops.name(piece)
            row, first = (
                loops.name(loops.index(each)) for each in (top + n * (1 - across), start + n * across * self._width)
            )
            self._finish(
                at[0], row, first, element_address(code, sums, loops.index(n * self._width), self._microkernel.dtype)
            )

        code.count(code.constant(0), loops.index(pieces), 1, [], finish_piece)

    def _multiply(self, batch: Index, panel: Index, count: Reg, sums: Reg, stride: Index) -> None:
        loops, code, (left, right, _) = self._loops, self._code, self._op.regions
        self._bind(right, batch, ZERO, panel * self._width)
        rows, panels = loops.data_of(left.ops[0].operands[0]), loops.address(right.ops[0])
        run, depth = loops.index(self._op.attributes.get("run", 0)), loops.index(self._op.sizes[3])

        def one_row() -> Regs:
            row = element_address(code, rows, code.load(self._starts, I64), self._microkernel.dtype)
            some = loops.index(forms.minimum(ROW_PANELS, self._panels - panel))
            code.call(self._microkernel.row(code.unit), [row, panels, depth, some, sums])
            return []

        def many_rows() -> Regs:
            with code.when(code.compare("slt", code.constant(0), count)):
                arguments = [rows, self._starts, count, self._shifts, run, panels, depth, sums, loops.index(stride)]
                code.call(self._microkernel.strip(code.unit), arguments)
            return []

        if self._is_row is None or self._op.sizes[1] == 1:
            (many_rows if self._is_row is None else one_row)()
        else:
            code.branch(self._is_row, one_row, many_rows)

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

    def _finish(self, batch: Reg, row: Index, start: Index, sums: Reg) -> None:
        loops, finish, dtype, columns = self._loops, self._op.regions[2], self._microkernel.dtype, self._op.sizes[2]
        stop = start + self._width

        def step(column: Reg, _: Regs) -> Regs:
            place = element_address(self._code, sums, loops.index(loops.name(column) - start), dtype)
            total = load_elements(self._code, place, dtype, loops.vector.lanes if loops.vector else 1)
            return loops.run(finish, [batch, loops.index(row), column, total])

        is_whole = forms.mod(columns, self._width) == 0
        loops.sweep(self._op, finish.params[2], start, stop if is_whole else forms.minimum(stop, columns), [], step)
