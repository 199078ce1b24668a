"""A kernel on the CPU: its loop cut into tasks, a worker that runs a range of them, and a stub that launches it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from msc.compiler.codegen import squares
from msc.compiler.codegen.code import I32, Code, Reg, Regs, Unit, mlir_type, register_type, struct_type
from msc.compiler.codegen.computation import buffer_bytes
from msc.compiler.codegen.fuel import Fuel, may_be_long
from msc.compiler.codegen.loops import Loops
from msc.compiler.codegen.product_blocks import ProductBlocks
from msc.compiler.codegen.regions import array_regions
from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index, product
from msc.compiler.ir.nodes import Block, Function, Op
from msc.compiler.ir.types import I64, DType
from msc.compiler.primitives import arrays
from msc.passes.analysis import cost
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.machine import Machine
from msc.passes.schedule.axes import has_long_loop, is_flat

_GRAIN = 1 << 13  # the work, in instructions, that a thread takes at a time
_PIECES = 64  # enough to even out the threads' loads; more would only move data between their caches
_LONGEST_PIECE = 1 << 25  # a request to cancel is noticed between pieces
_SERIAL = 1 << 14  # less work than this is not worth a second thread
_ROW_PIECE = 2048


@dataclass(frozen=True)
class _Tasks:
    """A grid of equal pieces of work."""

    sizes: Sequence[Index]
    work: Index
    run: Callable[[Regs], object]


class _Kernel(Loops):
    def __init__(self, code: Code, function: Function, machine: Machine, arguments: Regs) -> None:
        super().__init__(code)
        self._machine = machine
        self._known = frozenset(function.body.params)
        *prologue, self.loop = function.body.ops
        self.run(Block(function.body.params, tuple(prologue), ()), arguments)
        self.scratch: dict[Op, Index] = {}
        self.scratch_bytes = ZERO
        for op in self.loop.walk():
            if op.attributes.get("place") == "scratch":
                self.scratch[op] = self.scratch_bytes
                self.scratch_bytes += forms.ceildiv(buffer_bytes(op), 64) * 64

    def emit(self, op: Op) -> Regs:
        if op.primitive is arrays.CONTRACT:
            tasks = self._product_tasks(op)
            self.each(tasks.sizes, tasks.run)
            return []
        return [] if op in self.scratch else super().emit(op)

    def tasks(self) -> _Tasks:
        return self._product_tasks(self.loop) if self.loop.primitive is arrays.CONTRACT else self._loop_tasks(self.loop)

    def _loop_tasks(self, loop: Op) -> _Tasks:
        *outer, length = loop.sizes
        work, lanes = cost.work(loop.body, self._known) + 1, loop.attributes.get("lanes", 1)
        has_inner_loop = has_long_loop(loop.body) or not is_flat(loop.body)
        piece = lanes if has_inner_loop else loop.attributes.get("strip", _ROW_PIECE)
        pieces_first = "strip" in loop.attributes
        if piece == 1:
            return _Tasks(loop.sizes, forms.ceildiv(work, 8), lambda at: self.run(loop.body, at))
        row: Callable[[Op, Regs, Index, Index], None] = self.row
        if "squares" in loop.attributes:
            outer, work, row = squares.bands(loop), work * lanes, partial(squares.run_band, self)
        if length.constant is not None and length.constant <= piece:
            return _Tasks(outer, forms.ceildiv(work * length, lanes), lambda at: row(loop, at, ZERO, length))

        def run(at: Regs) -> None:
            start = self.name(at[0 if pieces_first else -1]) * piece
            row(loop, at[1:] if pieces_first else at[:-1], start, forms.minimum(start + piece, length))

        pieces = forms.ceildiv(length, piece)
        sizes = [pieces, *outer] if pieces_first else [*outer, pieces]
        return _Tasks(sizes, forms.ceildiv(work * forms.minimum(length, piece), lanes), run)

    def _product_tasks(self, op: Op) -> _Tasks:
        blocks = ProductBlocks(self, op, self._machine)
        return _Tasks(blocks.grid, blocks.work, blocks.run)


def define_kernel(unit: Unit, function: Function, symbol: str, machine: Machine, aliasing: Aliasing) -> None:
    """Defines `symbol(context, parameters...)`, which returns a status."""
    types = [register_type(param.type) for param in function.body.params]
    _define_worker(unit, function, f"{symbol}.worker", types, machine, aliasing)
    code = Code(unit, [None, *types])
    context, *arguments = code.params
    kernel = _Kernel(code, function, machine, arguments)
    tasks = kernel.tasks()
    count, work = (kernel.name(kernel.index(each)) for each in (product(tasks.sizes), tasks.work))
    is_small = code.compare("slt", kernel.index(count * work), code.constant(_SERIAL))
    longest = forms.minimum(forms.floordiv(count, _PIECES), forms.floordiv(_LONGEST_PIECE, work))
    (grain,) = code.branch(
        is_small,
        lambda: [kernel.index(count)],
        lambda: [kernel.index(forms.maximum(forms.ceildiv(_GRAIN, work), longest))],
    )
    shared = code.stack(16 * len(arguments))
    code.line(
        f"llvm.store {code.pack(arguments)}, {shared} : {struct_type([reg.type for reg in arguments])}, !llvm.ptr"
    )
    launch = [
        context,
        code.address(f"{symbol}.worker"),
        shared,
        kernel.index(count),
        grain,
        kernel.index(kernel.scratch_bytes),
    ]
    manner = "sweep" if "unroll" in kernel.loop.attributes else "parallel"  # only a repeated loop is unrolled
    is_empty = code.compare("sle", kernel.index(count), code.constant(0))
    code.leave(
        code.branch(is_empty, lambda: [code.constant(0, I32)], lambda: [Reg(code.runtime(manner, launch, "i32"), I32)])[
            0
        ]
    )
    code.define(symbol, "i32", attributes="no_inline")


def _define_worker(
    unit: Unit, function: Function, symbol: str, types: Sequence[DType | None], machine: Machine, aliasing: Aliasing
) -> None:
    code = Code(unit, [None, I64, I64, None])
    shared, begin, end, scratch = code.params
    packed = code.raw(f"llvm.load {shared} : !llvm.ptr -> {struct_type([mlir_type(each) for each in types])}")
    kernel = _Kernel(code, function, machine, code.unpack(packed, types))
    kernel.regions = array_regions([function], aliasing)
    kernel.fuel = Fuel.of_task(code, scratch) if any(map(may_be_long, function.body.walk())) else None
    for alloc, offset in kernel.scratch.items():
        kernel.data[alloc.result] = code.offset(scratch, kernel.index(offset))
    tasks = kernel.tasks()
    sizes = [kernel.index(size) for size in tasks.sizes]

    def run(_: Reg, at: Regs) -> Regs:
        tasks.run(at)
        return _following(code, at, sizes)

    code.count(begin, end, 1, _coordinates(code, begin, sizes), run)
    code.leave()
    code.define(symbol)


def _coordinates(code: Code, position: Reg, sizes: Regs) -> list[Reg]:
    found: list[Reg] = []
    for size in reversed(sizes[1:]):
        found.insert(0, code.op("arith.remui", position, size))
        position = code.op("arith.divui", position, size)
    return [position, *found] if sizes else []


def _following(code: Code, at: Regs, sizes: Regs) -> list[Reg]:
    """The next point in row-major order, without dividing."""
    carry, following = code.constant(1), list(at)
    for axis in reversed(range(len(at))):
        following[axis] = code.op("arith.addi", at[axis], carry)
        if axis:
            wraps = code.compare("eq", following[axis], sizes[axis])
            following[axis] = code.select(wraps, code.constant(0), following[axis])
            carry = code.convert("arith.extui", wraps, I64)
    return following
