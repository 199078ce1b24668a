"""A parallel loop as a GPU kernel: a thread for each point, or a group of threads for each."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msc.compiler.codegen.code import Reg, Regs
from msc.compiler.codegen.computation import buffer_bytes
from msc.compiler.codegen.elements import load_elements, store_elements
from msc.compiler.codegen.gpu.device import WARP, Device
from msc.compiler.codegen.loops import Loops
from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index, product
from msc.compiler.ir.nodes import Block, Function, Op
from msc.compiler.ir.values import TRUE
from msc.compiler.primitives import arrays, memory

BLOCK, BAND = 256, 128  # threads
EXCHANGE_BYTES = 8 * BLOCK // WARP  # the start of shared memory, where the warps of a group meet


def _raises_a_flag(op: Op, kernel: Op) -> bool:
    """Whether it is a store that many points of a forall may make."""
    is_store = op.primitive is memory.STORE and op.operands[0] in kernel.uses
    return is_store and op.index(1).constant is not None and op.operands[2] == TRUE


class Thread(Loops):
    """One thread's view of a kernel. Arrays arrive as device addresses."""

    def __init__(self, device: Device, function: Function, arguments: Regs) -> None:
        super().__init__(device.code)
        self.device = device
        for param, argument in zip(function.body.params, arguments, strict=True):
            self.values[param] = self.data[param] = argument
        *prologue, self.loop = function.body.ops
        Loops.run(self, Block((), tuple(prologue), ()), [])

    def emit(self, op: Op) -> Regs:
        if op.primitive is memory.COMBINE or _raises_a_flag(op, self.loop):
            self.device.combine(op.attributes.get("op", "replace"), self.address(op), self.operand(op.operands[2]))
            return []
        return super().emit(op)

    def at(self, name: str) -> Index:
        return self.name(self.device.position(name))

    def coordinates(self, position: Index, sizes: Sequence[Index]) -> list[Reg]:
        found: list[Reg] = []
        for size in (self.name(self.index(size)) if size.constant is None else size for size in reversed(sizes[1:])):
            whole = self.name(self.index(forms.floordiv(position, size)))
            found.insert(0, self.index(position - whole * size))
            position = whole
        return [self.index(position), *found] if sizes else []

    def stride_over(
        self,
        sizes: Sequence[Index],
        first: Index,
        step: Index,
        initial: Regs,
        body: Callable[[Regs, Regs], Regs | None],
    ) -> Regs:
        """Runs `body(point, carried)` on every `step`-th point of a domain."""

        def round_(position: Reg, carried: Regs) -> Regs | None:
            return body(self.coordinates(self.name(position), sizes), carried)

        return self.code.count(self.index(first), self.index(product(sizes)), self.index(step), initial, round_)

    def run_points(self) -> None:
        first, step = self.at("ctaid.x") * BLOCK + self.at("tid.x"), self.at("nctaid.x") * BLOCK
        self.stride_over(self.loop.sizes, first, step, [], lambda point, _: self.run(self.loop.body, point))


def is_for_warps(op: Op) -> bool:
    """Whether a loop in a band has loops of its own, which the lanes of a warp then share."""
    nested = (arrays.FORALL, arrays.REDUCE, memory.ALLOC)
    return op.primitive is arrays.FORALL and any(inner.primitive in nested for inner in op.body.walk())


def scratch_layout(loop: Op) -> tuple[dict[Op, tuple[Index, Index, int]], Index]:
    """For each temporary of a group, its offset, its size and how many threads share a copy; and the bytes of all."""
    is_band = loop.attributes["threads"] == "band"
    threads = BAND if is_band else BLOCK
    layout, total = {}, ZERO

    def place(block: Block, sharers: int) -> None:
        nonlocal total
        for op in block.ops:
            if op.primitive is memory.ALLOC:
                size = forms.ceildiv(buffer_bytes(op), 16) * 16
                layout[op] = total, size, sharers
                total += size * (threads // sharers)
            is_rows = is_band and block is loop.body and is_for_warps(op)
            for region in op.regions:
                place(region, WARP if is_rows else 1 if op.primitive in arrays.PARALLEL else sharers)

    place(loop.body, threads)
    return layout, total


class GroupThread(Thread):
    """All threads of a group run its point's body in step, and share out each loop that they meet in it.

    A group is a block's first axis: one warp among several, or the whole block.
    """

    def __init__(self, device: Device, function: Function, arguments: Regs) -> None:
        self._is_alone = True
        super().__init__(device, function, arguments)
        self.member, self.members = self.at("tid.x"), self.at("ntid.x")
        self.is_block = self.code.compare("ugt", self.index(self.members), self.code.constant(WARP))

    def run_groups(self, spill: Reg, reserved: int) -> None:
        """Temporaries lie in shared memory after the `reserved` bytes, unless the launch has memory to `spill` to."""
        code, own = self.code, self.at("tid.y")
        group = self.at("ctaid.x") * self.at("ntid.y") + own
        layout, total = scratch_layout(self.loop)
        in_shared = code.offset(self.device.shared_memory(), self.index(reserved + own * total))
        scratch = code.select(code.is_null(spill), in_shared, code.offset(spill, self.index(group * total)))
        for alloc, (offset, size, sharers) in layout.items():
            copy = forms.floordiv(self.member, sharers)
            self.data[alloc.result] = code.offset(scratch, self.index(offset + size * copy))

        def point(at: Regs, _: Regs) -> None:
            self.run(self.loop.body, at)
            if layout:
                self._barrier()

        self._is_alone = False
        self.stride_over(self.loop.sizes, group, self.at("nctaid.x") * self.at("ntid.y"), [], point)

    def emit(self, op: Op) -> Regs:
        if op.primitive is memory.ALLOC:
            return []
        if self._is_alone or op.primitive not in (arrays.FORALL, arrays.REDUCE, *memory.WRITES):
            return super().emit(op)
        with self.alone():
            return [self._reduce(op)] if op.primitive is arrays.REDUCE else self._write(op)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """While each thread runs what it meets by itself."""
        self._is_alone = True
        yield
        self._is_alone = False

    def _barrier(self) -> None:
        with self.code.when(self.is_block):
            self.device.block_barrier()
        self.device.warp_barrier()

    def _write(self, op: Op) -> Regs:
        """Others may still be reading what this overwrites, and go on to read what it writes."""
        self._barrier()
        if op.primitive is arrays.FORALL:
            self.stride_over(op.sizes, self.member, self.members, [], lambda at, _: self.run(op.body, at))
        else:
            with self.code.when(self.code.compare("eq", self.index(self.member), self.code.constant(0))):
                self.emit(op)
        self._barrier()
        return []

    def _reduce(self, op: Op) -> Reg:
        """Every thread ends with the same bits."""
        code, reducer = self.code, op.attributes["op"]
        (total,) = self.stride_over(
            op.sizes,
            self.member,
            self.members,
            self.identity(op),
            lambda at, so_far: self.accumulate(op, at, so_far),
        )
        for distance in (16, 8, 4, 2, 1):
            other = self.device.shuffle(total, distance)
            is_low = code.compare(
                "eq", self.index(forms.mod(forms.floordiv(self.member, distance), 2)), code.constant(0)
            )
            pair = (
                (total, other)
                if reducer == "add"
                else (code.select(is_low, total, other), code.select(is_low, other, total))
            )
            total = self.apply(reducer, *pair)

        def across_warps() -> Regs:
            def slot(warp: Index) -> Reg:
                return code.offset(self.device.shared_memory(), self.index(8 * warp))

            def add_warp(warp: Reg, so_far: Regs) -> Regs:
                return [self.apply(reducer, so_far[0], load_elements(code, slot(self.name(warp)), total.dtype))]

            with code.when(code.compare("eq", self.index(forms.mod(self.member, WARP)), code.constant(0))):
                store_elements(code, slot(forms.floordiv(self.member, WARP)), total)
            self.device.block_barrier()
            whole = code.count(
                code.constant(0), self.index(forms.floordiv(self.members, WARP)), 1, self.identity(op), add_warp
            )
            self.device.block_barrier()
            return whole

        return code.branch(self.is_block, across_warps, lambda: [total])[0]
