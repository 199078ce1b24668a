"""For each GPU kernel, its device functions and the host stub that sizes a grid and launches one of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msc.compiler.codegen.code import I32, Code, Reg, Regs, Unit, register_type
from msc.compiler.codegen.computation import Computation
from msc.compiler.codegen.elements import store_elements
from msc.compiler.codegen.gpu.bands import BandThread, reserved_bytes
from msc.compiler.codegen.gpu.device import WARP, Device
from msc.compiler.codegen.gpu.threads import BAND, BLOCK, EXCHANGE_BYTES, GroupThread, Thread, scratch_layout
from msc.compiler.codegen.gpu.tiles import Tiling, element_type
from msc.compiler.codegen.gpu.tilings import FEW_ROWS, few_rows_tiling, tilings
from msc.compiler.codegen.scalars import cast
from msc.compiler.ir import forms
from msc.compiler.ir.index import Index, IndexLike, product
from msc.compiler.ir.nodes import Block, Function
from msc.compiler.ir.types import BOOL, I64, U8, DType
from msc.compiler.primitives import arrays
from msc.passes.analysis.cost import trips

SLOT_BYTES = 16  # of each argument, as runtime/c/cuda/abi.h has it
_MAX_BLOCKS = 1 << 16  # threads loop over the points that are left
_FEW_POINTS = 1 << 13  # with fewer, sharing out each one's reduction gains more than coalescing does
_BUSY_THREADS = 1 << 17
_SHARED_BYTES, _BAND_SHARED_BYTES = 32 << 10, 48 << 10
_SPILL_BYTES = 256 << 20


@dataclass
class DeviceUnit:
    """A module's device functions. The runtime knows the nth as `k<n>`."""

    unit: Unit = field(default_factory=Unit)
    count: int = 0

    def new_device(self, params: Sequence[DType | None]) -> Device:
        return Device(self.unit, params)

    def define(self, function: Function, threads: int, emit: Callable[[Device, Reg, Regs], None]) -> int:
        """`emit(device, spill, arguments)` writes the body. A bool travels as a byte."""
        types = [register_type(param.type) for param in function.body.params]
        device = self.new_device([None, *(U8 if dtype is BOOL else dtype for dtype in types)])
        spill, *params = device.code.params
        emit(
            device,
            spill,
            [cast(device.code, param, BOOL) if dtype is BOOL else param for param, dtype in zip(params, types)],
        )
        device.define(f"k{self.count}", threads)
        self.count += 1
        return self.count - 1


class Stub(Computation):
    """`symbol(context, parameters...)`, which returns a status. Its arrays are on the device already."""

    def __init__(self, unit: Unit, devices: DeviceUnit, function: Function) -> None:
        super().__init__(Code(unit, [None, *(register_type(param.type) for param in function.body.params)]))
        self._devices, self._function, self._loop = devices, function, function.body.ops[-1]

    def define(self, symbol: str) -> None:
        code, body = self.code, self._function.body
        self.run(Block(body.params, body.ops[:-1], ()), code.params[1:])
        self._slots = code.stack(SLOT_BYTES * len(code.params))
        for position, argument in enumerate(code.params[1:], start=1):
            slot = code.offset(self._slots, SLOT_BYTES * position)
            code.store(slot, code.constant(0, I64, SLOT_BYTES // 8))
            is_array = argument.dtype is None
            store_elements(
                code, slot, Reg(code.runtime("device_address", [argument], "i64"), I64) if is_array else argument
            )
        if self._loop.primitive is arrays.CONTRACT:
            code.leave(self._product())
        elif self._loop.attributes["threads"] == "band":
            code.leave(self._bands())
        elif self._loop.attributes["threads"] == "group":
            code.leave(self._groups())
        elif any(
            op.primitive is arrays.REDUCE and product(op.sizes).constant not in range(WARP)
            for op in self._loop.body.ops
        ):
            is_few = code.compare("slt", self.index(product(self._loop.sizes)), code.constant(_FEW_POINTS))
            code.leave(code.branch(is_few, lambda: [self._groups()], lambda: [self._points()])[0])
        else:
            code.leave(self._points())
        code.define(symbol, "i32", attributes="no_inline")

    def _launch(
        self,
        kernel: int,
        blocks: Index,
        threads: tuple[IndexLike, IndexLike],
        shared: IndexLike = 0,
        spill: IndexLike = 0,
    ) -> Reg:
        numbers = map(self.index, (kernel, blocks, *threads, shared, spill, len(self.code.params)))
        return Reg(self.code.runtime("launch", [self.code.params[0], *numbers, self._slots], "i32"), I32)

    def _points(self) -> Reg:
        def emit(device: Device, _: Reg, arguments: Regs) -> None:
            Thread(device, self._function, arguments).run_points()

        blocks = forms.minimum(forms.ceildiv(product(self._loop.sizes), BLOCK), _MAX_BLOCKS)
        return self._launch(self._devices.define(self._function, BLOCK, emit), blocks, (BLOCK, 1))

    def _choose(self, low: IndexLike, high: IndexLike, then: IndexLike, otherwise: IndexLike) -> Index:
        """`then` if low <= high."""
        holds = self.code.compare("sle", self.index(low), self.index(high))
        return self.name(self.code.select(holds, self.index(then), self.index(otherwise)))

    def _groups(self) -> Reg:
        """A group grows while its loops have work for more threads and the GPU has room for them."""

        def emit(device: Device, spill: Reg, arguments: Regs) -> None:
            GroupThread(device, self._function, arguments).run_groups(spill, EXCHANGE_BYTES)

        loop, members = self._loop, Index.of(WARP)
        points = product(loop.sizes)
        inner = (
            product(trips(size, loop.uses) for size in op.sizes)
            for op in loop.body.walk()
            if op.primitive in arrays.PARALLEL
        )
        longest = self.name(self.index(forms.maximum(0, *inner)))
        for wider in (128, BLOCK):
            has_room = self._choose(
                points * wider, _BUSY_THREADS, wider, self._choose(16 * wider, longest, wider, members)
            )
            members = self._choose(2 * wider, longest, has_room, members)
        kernel, groups = self._devices.define(self._function, BLOCK, emit), self._choose(members, WARP, 4, 1)
        return self._with_scratch(kernel, (members, groups), EXCHANGE_BYTES, _SHARED_BYTES)

    def _bands(self) -> Reg:
        reserved = reserved_bytes(self._loop)

        def emit(device: Device, spill: Reg, arguments: Regs) -> None:
            BandThread(device, self._function, arguments).run_groups(spill, reserved)

        kernel = self._devices.define(self._function, BAND, emit)
        return self._with_scratch(kernel, (BAND, 1), reserved, _BAND_SHARED_BYTES - reserved)

    def _with_scratch(self, kernel: int, threads: tuple[IndexLike, IndexLike], reserved: int, room: int) -> Reg:
        """Launches groups whose temporaries lie in shared memory if there is room, and otherwise in device memory."""
        groups = threads[1]
        scratch = self.name(self.index(scratch_layout(self._loop)[1] * groups))
        spill = self._choose(scratch, room, 0, scratch)
        most = self._choose(
            spill, 0, _MAX_BLOCKS, forms.maximum(1, forms.minimum(forms.floordiv(_SPILL_BYTES, spill), 1024))
        )
        blocks = self.name(self.index(forms.minimum(forms.ceildiv(product(self._loop.sizes), groups), most)))
        return self._launch(kernel, blocks, threads, reserved + scratch - spill, blocks * spill)

    def _product(self) -> Reg:
        code, thin, choices = self.code, few_rows_tiling(self._loop), tilings(self._loop)
        if thin is None or not choices:
            return self._tiles(thin) if thin else self._largest(choices)
        is_few = code.compare("sle", self.index(self._loop.index(1)), code.constant(FEW_ROWS))
        return code.branch(is_few, lambda: [self._tiles(thin)], lambda: [self._largest(choices)])[0]

    def _largest(self, choices: Sequence[Tiling]) -> Reg:
        """Launches the first tiling whose tiles are half full and keep the GPU busy."""
        code, (tiling, *others) = self.code, choices
        if not others:
            return self._tiles(tiling)
        rows, blocks = self._loop.index(1), product(tiling.grid(self._loop))
        if blocks.constant is not None:
            is_right = rows.constant_term >= tiling.rows // 2 and blocks.constant >= tiling.min_blocks
            return self._tiles(tiling) if is_right else self._largest(others)
        is_full = code.compare("sle", code.constant(tiling.rows // 2), self.index(rows))
        is_busy = code.compare("sle", code.constant(tiling.min_blocks), self.index(blocks))
        suits = self.apply("bitwise_and", is_full, is_busy)
        return code.branch(suits, lambda: [self._tiles(tiling)], lambda: [self._largest(others)])[0]

    def _tiles(self, tiling: Tiling) -> Reg:
        grid = tiling.grid(self._loop)

        def emit(device: Device, _: Reg, arguments: Regs) -> None:
            thread = Thread(device, self._function, arguments)
            tiling.run(thread, self._loop, device.shared_memory(), thread.coordinates(thread.at("ctaid.x"), grid))

        kernel = self._devices.define(self._function, tiling.threads, emit)
        return self._launch(kernel, product(grid), (tiling.threads, 1), tiling.shared_bytes(element_type(self._loop)))
