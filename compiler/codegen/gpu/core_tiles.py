"""Tiles of a product on the tensor cores, through `mma.sync` with 16 rows, 8 columns and sums in f32.

In the PTX manual's "Matrix Fragments for mma.m16n8k16" and "m16n8k8", lane 4g + t holds two words of the terms of
rows g and g + 8, and of column g. Which terms depends only on t, alike for both factors. As a sum's order is free,
lane t may hold any terms instead, so it takes four words that lie together, with one load for two instructions.
"""

from dataclasses import dataclass

from msc.compiler.codegen.code import Reg, Regs, mlir_type
from msc.compiler.codegen.gpu.device import WARP
from msc.compiler.codegen.gpu.tiles import QUAD, Factor, Tile, Tiling
from msc.compiler.codegen.scalars import cast, scalar_function
from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index
from msc.compiler.ir.types import F32, DType

_U32 = DType.U32
_ROWS, _COLUMNS = 16, 8  # of one instruction
_GROUP = 4  # lanes that share a row
_SKEW = 8  # words between one piece of all rows and the next, which spread a group's loads over the banks


@dataclass(frozen=True, kw_only=True)
class CoreTiling(Tiling):
    """The warps stand `down` in a column. A step takes `pieces` of four words along the sum, from each row."""

    down: int
    pieces: int

    def shared_bytes(self, dtype: DType) -> int:
        factors = self.pieces * (QUAD * (self.rows + self.columns) + 2 * _SKEW) * _U32.bytes
        return max(factors, super().shared_bytes(dtype))

    def add_up(self, tile: Tile) -> None:
        code, kind = tile.code, tile.product.attributes["cores"]
        left = _Panel(tile, self, tile.factors[0], self.rows, 0)
        right = _Panel(tile, self, tile.factors[1], self.columns, self.pieces * left.pitch)
        warp, member = forms.floordiv(tile.number, WARP), forms.mod(tile.number, _GROUP)
        group = forms.mod(forms.floordiv(tile.number, _GROUP), WARP // _GROUP)
        height, width = self.rows // self.down, self.columns * self.down * WARP // self.threads
        tops = [forms.mod(warp, self.down) * height + row for row in range(0, height, _ROWS)]
        starts = [forms.floordiv(warp, self.down) * width + column for column in range(0, width, _COLUMNS)]

        def publish(first: Index, fetched: Regs) -> None:
            left.publish(first, fetched[: left.registers])
            right.publish(first, fetched[left.registers :])

        def multiply(sums: Regs) -> Regs:
            blocks: list[Regs] = [sums[first : first + 4] for first in range(0, len(sums), 4)]
            for piece in (member + first for first in range(0, self.pieces, _GROUP)):
                rows = [(left.words(top + group, piece), left.words(top + group + 8, piece)) for top in tops]
                columns = [right.words(start + group, piece) for start in starts]
                for n in (0, 2):
                    fragments = (
                        ([up[n], low[n], up[n + 1], low[n + 1]], b[n : n + 2]) for up, low in rows for b in columns
                    )
                    blocks = [tile.thread.device.mma(kind, *pair, c) for pair, c in zip(fragments, blocks, strict=True)]
            return [total for block in blocks for total in block]

        corners = [(top + group, start + 2 * member) for top in tops for start in starts]
        places = [(row + below, column + beside) for row, column in corners for below in (0, 8) for beside in (0, 1)]
        zeros, step = [code.constant(0, F32)] * len(places), self.pieces * left.terms
        sums = tile.in_steps(step, zeros, lambda first: left.fetch(first) + right.fetch(first), publish, multiply)
        for place, total in zip(places, sums, strict=True):
            tile.put(ZERO, *place, total)


class _Panel:
    """A factor's `span` rows or columns, on their way through shared memory from the word `offset` on.

    Nothing is computed from a fetched element until it is published, as that would wait for it.
    """

    def __init__(self, tile: Tile, tiling: CoreTiling, factor: Factor, span: int, offset: int) -> None:
        self._tile, self._factor, self._offset, self._kind = tile, factor, offset, tile.product.attributes["cores"]
        self.pitch, self.terms = QUAD * span + _SKEW, QUAD if self._kind == "tf32" else 2 * QUAD
        self._lanes = self.terms if factor.is_wide(True, self.terms) else 1
        numbers = [tile.number + first for first in range(0, span * tiling.pieces, tiling.threads)]
        self._places = [
            (forms.floordiv(number, tiling.pieces), forms.mod(number, tiling.pieces))
            if factor.along_depth
            else (forms.mod(number, span), forms.floordiv(number, span))
            for number in numbers
        ]
        self.registers = len(numbers) * self.terms // self._lanes

    def _terms(self, first: Index, piece: Index) -> list[Index]:
        return [first + piece * self.terms + offset for offset in range(0, self.terms, self._lanes)]

    def fetch(self, first: Index) -> list[Reg]:
        tile, last = self._tile, self._tile.depth - self._lanes
        return [
            self._narrowed(tile.read(self._factor, own, forms.minimum(term, last), self._lanes))
            for own, piece in self._places
            for term in self._terms(first, piece)
        ]

    def _narrowed(self, value: Reg) -> Reg:
        """This only undoes the factor's own widening, so it leaves no instruction."""
        code = self._tile.code
        if self._kind != "bf16":
            return cast(code, value, DType.F16) if self._kind == "f16" else value
        bits = scalar_function(code, "bitcast", [value], _U32)
        return cast(code, code.op("arith.shrui", bits, code.constant(16, _U32, bits.lanes)), DType.U16)

    def _rounded(self, value: Reg) -> Reg:
        """To the nearest TF32. Its low 13 bits are cleared, as the manual doesn't say that they are ignored."""
        code = self._tile.code
        half, kept, nan = (code.constant(bits, _U32, value.lanes) for bits in (0x1000, 0xFFFFE000, 0x7FC00000))
        nudged = code.op("arith.addi", scalar_function(code, "bitcast", [value], _U32), half)
        return code.select(code.compare("uno", value, value), nan, code.op("arith.andi", nudged, kept))

    def _address(self, own: Index, piece: Index) -> Reg:
        return self._tile.shared(self._offset + piece * self.pitch + own * QUAD, _U32)

    def publish(self, first: Index, fetched: Regs) -> None:
        """A term past the end is 0."""
        tile, code, remaining = self._tile, self._tile.code, iter(fetched)
        for own, piece in self._places:
            parts = []
            for term, value in zip(self._terms(first, piece), remaining):
                value = self._rounded(value) if self._kind == "tf32" else value
                parts.append(code.select(tile.has_term(term), value, code.constant(0, value.dtype or F32, value.lanes)))
            whole, type_ = parts[0].name, mlir_type(parts[0].dtype, self.terms)
            if len(parts) > 1:
                whole = code.raw(f"llvm.mlir.poison : {type_}")
                for lane, part in enumerate(parts):
                    whole = code.raw(f"llvm.insertelement {part}, {whole}[{code.constant(lane)} : i64] : {type_}")
            words = code.value(f"llvm.bitcast {whole} : {type_} to {mlir_type(_U32, QUAD)}", _U32, QUAD)
            code.store(self._address(own, piece), words)

    def words(self, own: Index, piece: Index) -> list[Reg]:
        quad = self._tile.code.load(self._address(own, piece), _U32, QUAD)
        return [self._tile.code.shuffle(quad, quad, [lane]) for lane in range(QUAD)]
