"""What a kernel asks of the GPU itself: where its thread stands, shared memory, barriers, shuffles and so on."""

from collections.abc import Sequence

from msc.compiler.codegen.code import I32, Code, Reg, Regs, Unit, struct_type
from msc.compiler.codegen.elements import store_elements
from msc.compiler.codegen.scalars import cast, scalar_function
from msc.compiler.ir.types import F32, I64, DType

WARP = 32
_ATOMICS = {"add": "add", "minimum": "umin", "maximum": "umax"} | {
    f"bitwise_{name}": f"_{name}" for name in ("and", "or", "xor")
}


class Device:
    """A grid is a row of blocks, and a block has two axes."""

    resident_blocks = 0  # that must fit on a multiprocessor; left to itself, ptxas may spill to fit one more

    def __init__(self, unit: Unit, params: Sequence[DType | None]) -> None:
        self.code = Code(unit, params, aligned_vectors=True)

    def define(self, symbol: str, threads: int) -> None:
        self.code.leave()
        attributes = f"gpu.kernel, nvvm.kernel, nvvm.maxntid = array<i32: {threads}, 1, 1>"
        attributes += f", nvvm.minctasm = {self.resident_blocks} : i32" if self.resident_blocks else ""
        self.code.define(symbol, linkage="external", attributes=attributes)

    def position(self, name: str) -> Reg:
        """One of "tid.x", "tid.y", "ntid.x", "ntid.y", "ctaid.x" and "nctaid.x"."""
        return self.code.convert("arith.extui", self.code.value(f"nvvm.read.ptx.sreg.{name} : i32", I32), I64)

    def shared_memory(self) -> Reg:
        code = self.code
        code.unit.items["shared"] = (
            "llvm.mlir.global external @shared() {addr_space = 3 : i32, alignment = 16} : !llvm.array<0 x i8>"
        )
        pointer = code.raw("llvm.mlir.addressof @shared : !llvm.ptr<3>")
        return code.value(f"llvm.addrspacecast {pointer} : !llvm.ptr<3> to !llvm.ptr", None)

    def block_barrier(self) -> None:
        self.code.line("gpu.barrier")

    def warp_barrier(self) -> None:
        self.code.line(f"nvvm.bar.warp.sync {self.code.constant(-1, I32)} : i32")

    def combine(self, name: str, pointer: Reg, value: Reg) -> None:
        """`combine` of the IR. Of equal stores to one place, the hardware keeps one."""
        if name == "replace":
            store_elements(self.code, pointer, value)
            return
        assert value.dtype is not None
        operation = _ATOMICS[name].removeprefix("u" * (value.dtype.kind == "i"))
        self.code.raw(f"llvm.atomicrmw {operation} {pointer}, {value} monotonic : !llvm.ptr, {value.type}")

    def mma(self, kind: str, left: Regs, right: Regs, sums: Regs) -> Regs:
        """A warp's product of 16 rows and 8 columns, from each lane's fragments: four words, two words, four f32s."""
        code, word = self.code, "vector<2xf16>" if kind == "f16" else "i32"
        a, b = (", ".join(code.raw(f"llvm.bitcast {reg} : i32 to {word}") for reg in regs) for regs in (left, right))
        attributes = [
            *("layoutA = #nvvm.mma_layout<row>", "layoutB = #nvvm.mma_layout<col>"),
            *(f"multiplicand{side}PtxType = #nvvm.mma_type<{kind}>" for side in "AB"),
            f"shape = #nvvm.shape<m = 16, n = 8, k = {8 if kind == 'tf32' else 16}>",
        ]
        operation = f"nvvm.mma.sync A[{a}] B[{b}] C[{', '.join(map(str, sums))}] {{{', '.join(attributes)}}}"
        return code.unpack(code.raw(f"{operation} : ({word}, {word}, f32) -> {struct_type(['f32'] * 4)}"), [F32] * 4)

    def _shuffle_word(self, word: Reg, distance: int) -> Reg:
        everyone, offset, last = (self.code.constant(number, I32) for number in (-1, distance, WARP - 1))
        return self.code.value(f"nvvm.shfl.sync bfly {everyone}, {word}, {offset}, {last} : i32 -> i32", I32)

    def shuffle(self, value: Reg, distance: int) -> Reg:
        """The value of the thread whose lane is this one's xor `distance`."""
        code, dtype = self.code, value.dtype
        assert dtype is not None
        unsigned = DType(f"u{dtype.bits}")
        bits = cast(code, scalar_function(code, "bitcast", [value], unsigned), DType.U64)
        moved = code.constant(0, DType.U64)
        for start in range(0, dtype.bits, 32):
            shift = code.constant(start, DType.U64)
            word = self._shuffle_word(cast(code, code.op("arith.shrui", bits, shift), I32), distance)
            moved = code.op(
                "arith.ori", moved, code.op("arith.shli", code.convert("arith.extui", word, DType.U64), shift)
            )
        return scalar_function(code, "bitcast", [cast(code, moved, unsigned)], dtype)
