"""Kernels for the CPU, which ask the runtime's emulator for all that a GPU would do, and report each access to it.

runtime/c/cuda/emulator/abi.h is the other side.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from msc.compiler.codegen.code import I32, Code, Reg, Regs, Unit
from msc.compiler.codegen.gpu.device import Device
from msc.compiler.codegen.gpu.launches import DeviceUnit
from msc.compiler.codegen.scalars import cast, scalar_function
from msc.compiler.ir.types import BOOL, F32, I64, U8, DType

_POSITIONS = ("tid.x", "tid.y", "ntid.x", "ntid.y", "ctaid.x", "nctaid.x")
_FORMATS = ("f16", "bf16", "tf32")


class _ReportingCode(Code):
    def line(self, text: str) -> None:
        if "llvm.intr.masked" in text or "nvvm." in text:
            raise NotImplementedError(f"the emulator has no stand-in for {text}")
        super().line(text)

    def checked(self, access: str, pointer: Reg, dtype: DType | None, lanes: int) -> Reg:
        size = lanes * (dtype or I64).bytes
        arguments = [pointer, self.constant(size), self.constant(self.alignment(dtype, lanes))]
        return Reg(self.runtime(f"emulated_{access}", arguments, "!llvm.ptr"), None)

    def load(self, pointer: Reg, dtype: DType | None, lanes: int = 1) -> Reg:
        return super().load(self.checked("read", pointer, dtype, lanes), dtype, lanes)

    def store(self, pointer: Reg, value: Reg) -> None:
        super().store(self.checked("write", pointer, value.dtype, value.lanes), value)


class EmulatedDevice(Device):
    def __init__(self, unit: Unit, params: Sequence[DType | None]) -> None:
        self.code = _ReportingCode(unit, params, aligned_vectors=True)
        self._sites = count()
        self._fragments: Reg | None = None
        self.threads = 0

    def define(self, symbol: str, threads: int) -> None:
        """`symbol` takes a pointer to each argument, as the driver does."""
        self.threads = threads
        self.code.leave()
        # Its time goes to the emulator's checks, so optimising it would only double the time of a build.
        self.code.define(f"{symbol}.thread", attributes="no_inline, optimize_none")
        entry = Code(self.code.unit, [None])
        arguments = [
            entry.load(entry.load(entry.offset(entry.params[0], 8 * position), None), param.dtype)
            for position, param in enumerate(self.code.params)
        ]
        entry.call(f"{symbol}.thread", arguments)
        entry.leave()
        entry.define(symbol)

    def position(self, name: str) -> Reg:
        return Reg(self.code.runtime("emulated_position", [self.code.constant(_POSITIONS.index(name))], "i64"), I64)

    def shared_memory(self) -> Reg:
        return Reg(self.code.runtime("emulated_shared", [], "!llvm.ptr"), None)

    def _site(self) -> Reg:
        return self.code.constant(next(self._sites))

    def block_barrier(self) -> None:
        self.code.runtime("emulated_block_barrier", [self._site()])

    def warp_barrier(self) -> None:
        self.code.runtime("emulated_warp_barrier", [self._site()])

    def combine(self, name: str, pointer: Reg, value: Reg) -> None:
        code = self.code
        assert isinstance(code, _ReportingCode)
        value = cast(code, value, U8) if value.dtype is BOOL else value
        real = code.checked("replace" if name == "replace" else "combine", pointer, value.dtype, 1)
        if name != "replace":
            value = scalar_function(code, name, [Code.load(code, real, value.dtype), value], value.dtype or I64)
        Code.store(code, real, value)

    def mma(self, kind: str, left: Regs, right: Regs, sums: Regs) -> Regs:
        code, words = self.code, [*left, *right, *sums]
        self._fragments = self._fragments or code.stack(4 * len(words))
        slots = [code.offset(self._fragments, 4 * position) for position in range(len(words))]
        for slot, word in zip(slots, words, strict=True):
            Code.store(code, slot, word)
        code.runtime("emulated_mma", [self._site(), code.constant(_FORMATS.index(kind)), self._fragments])
        return [Code.load(code, slot, F32) for slot in slots[-len(sums) :]]

    def _shuffle_word(self, word: Reg, distance: int) -> Reg:
        arguments = [self._site(), word, self.code.constant(distance)]
        return Reg(self.code.runtime("emulated_shuffle", arguments, "i32"), I32)


@dataclass
class EmulatedUnit(DeviceUnit):
    """Its `unit` is the host's."""

    _devices: list[EmulatedDevice] = field(default_factory=list)

    def new_device(self, params: Sequence[DType | None]) -> Device:
        self._devices.append(EmulatedDevice(self.unit, params))
        return self._devices[-1]

    def define_directory(self) -> None:
        """The function through which the stand-in driver finds kernels."""
        code = Code(self.unit, [I64, None])
        wanted, found = code.params
        for number, device in enumerate(self._devices):
            with code.when(code.compare("eq", wanted, code.constant(number))):
                limits = map(code.constant, (device.threads, len(device.code.params)))
                for position, value in enumerate([code.address(f"k{number}"), *limits]):
                    code.store(code.offset(found, 8 * position), value)
        code.leave()
        code.define("msc_emulated_kernel", linkage="hidden")
