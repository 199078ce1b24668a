"""A matrix product as a GPU kernel: each block computes one tile of the result, through shared memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msc.compiler.codegen.code import Reg, Regs, mlir_type
from msc.compiler.codegen.computation import Vector
from msc.compiler.codegen.gpu.threads import Thread
from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index
from msc.compiler.ir.nodes import Block, Op
from msc.compiler.ir.types import DType
from msc.compiler.ir.values import Value
from msc.compiler.primitives import memory
from msc.compiler.primitives.scalar_functions import ScalarFunction
from msc.passes.analysis.survey import indices_in

_QUAD = 4  # elements in one wide access; also the padding that spreads a tile's rows over the banks


@dataclass(frozen=True)
class Tiling:
    """A block takes `depth` terms at a time. Its threads form `slices` teams, each of which adds up some of them."""

    rows: int
    columns: int
    depth: int
    thread_rows: int
    thread_columns: int
    slices: int
    min_blocks: int  # with fewer, a smaller tile keeps more of the GPU busy

    @property
    def team(self) -> int:
        return self.rows // self.thread_rows * (self.columns // self.thread_columns)

    @property
    def threads(self) -> int:
        return self.team * self.slices

    def shared_bytes(self, dtype: DType) -> int:
        factors = self.depth * (self.rows + self.columns + 2 * _QUAD)
        return dtype.bytes * max(factors, self.slices * self.rows * (self.columns + _QUAD))

    def grid(self, product: Op) -> list[Index]:
        batch, rows, columns, _ = product.sizes
        return [batch, forms.ceildiv(rows, self.rows), forms.ceildiv(columns, self.columns)]


_TILINGS = (
    Tiling(128, 64, 16, 8, 8, 1, min_blocks=256),
    Tiling(64, 32, 32, 8, 4, 2, min_blocks=256),
    Tiling(32, 32, 128, 8, 4, 8, min_blocks=120),
    Tiling(16, 32, 128, 4, 4, 16, min_blocks=90),
    Tiling(16, 16, 128, 4, 4, 16, min_blocks=0),
)


def tilings(product: Op) -> list[Tiling]:
    """Those that may suit a product, largest first. The launch picks one by the sizes."""
    _, rows, columns, depth = (size.constant or 1 << 30 for size in product.sizes)
    found = []
    for each in _TILINGS:
        while each.depth >= 2 * depth and each.slices > 1 and each.threads > 64:
            each = replace(each, depth=each.depth // 2, slices=each.slices // 2)
        if not each.min_blocks or (each.rows < 2 * rows and each.columns < 2 * columns):
            found.append(each)
    return found


def element_type(product: Op) -> DType:
    dtype = product.regions[0].yields[0].type
    assert isinstance(dtype, DType)
    return dtype


def _quads_are_aligned(block: Block, index: Value, size: Index) -> bool:
    """Whether four points from any multiple of four on make every access one aligned vector, or one scalar."""
    simple = all(
        op.primitive in (memory.LOAD, memory.STORE) or isinstance(op.primitive, ScalarFunction) for op in block.ops
    )
    varying = {result for op in block.ops for result in op.results}
    for position in indices_in(block):
        stride = position.stride(index)
        if not varying.isdisjoint(position.values) or stride not in (0, 1):
            return False
        if stride == 1 and forms.mod(position - index, _QUAD) != 0:
            return False
    return simple and index in block.uses.union(*(op.uses for op in block.ops)) and forms.mod(size, _QUAD) == 0


@dataclass(frozen=True)
class _Factor:
    """How the threads fetch one factor's tile, which shared memory holds with the sum's index slowest."""

    region: Block
    own_axis: int  # the region's parameter that is a row or a column
    start: Index
    size: Index
    span: int
    offset: int
    along_depth: bool
    lanes: int

    @property
    def pitch(self) -> int:
        return self.span + _QUAD


class TileThread(Thread):
    def run_tile(self, tiling: Tiling) -> None:
        self._tiling, self._dtype, self._thread = tiling, element_type(self.loop), self.at("tid.x")
        self._batch, row_tile, column_tile = map(
            self.name, self.coordinates(self.at("ctaid.x"), tiling.grid(self.loop))
        )
        left = self._factor(0, row_tile * tiling.rows, tiling.rows, 0)
        right = self._factor(1, column_tile * tiling.columns, tiling.columns, tiling.depth * left.pitch)
        self._finish(self._sums(left, right), left.start, right.start)

    def _factor(self, side: int, start: Index, span: int, offset: int) -> _Factor:
        region, size, depth = self.loop.regions[side], self.loop.index(1 + side), self.loop.index(3)
        own, term = region.params[1 + side], region.params[2 - side]
        along_depth = any(position.stride(term) == 1 for position in indices_in(region))
        is_wide = _quads_are_aligned(region, *((term, depth) if along_depth else (own, size)))
        lanes = _QUAD if is_wide and span * self._tiling.depth >= _QUAD * self._tiling.threads else 1
        return _Factor(region, 1 + side, start, size, span, offset, along_depth, lanes)

    def _shared(self, position: Index) -> Reg:
        return self.code.offset(self.device.shared_memory(), self.index(position), mlir_type(self._dtype))

    def _places(self, factor: _Factor) -> list[tuple[Index, Index]]:
        """The (row or column, term) of each piece of a tile that this thread fetches."""
        places = []
        for first in range(0, factor.span * self._tiling.depth // factor.lanes, self._tiling.threads):
            piece = self._thread + first
            if factor.along_depth:  # a few neighbours read along the sum; more would collide when they store
                run = 4 if factor.lanes > 1 else 8
                term = forms.mod(piece, run) + run * forms.floordiv(piece, run * factor.span)
                places.append((forms.mod(forms.floordiv(piece, run), factor.span), term * factor.lanes))
            else:
                run = factor.span // factor.lanes
                places.append((forms.mod(piece, run) * factor.lanes, forms.floordiv(piece, run)))
        return places

    def _fetch(self, factor: _Factor, first_term: Index) -> list[Reg]:
        """A row past the end repeats the last one, and is never stored. A term past the end is 0."""
        code, depth, fetched = self.code, self.loop.index(3), list[Reg]()
        vector_axis = 3 - factor.own_axis if factor.along_depth else factor.own_axis
        for own, term in self._places(factor):
            own = forms.minimum(factor.start + own, factor.size - (1 if factor.along_depth else factor.lanes))
            pair = [self.index(own), self.index(first_term + term)]
            arguments = [self.index(self._batch), *(pair if factor.own_axis == 1 else pair[::-1])]

            def value(arguments: Regs = arguments) -> Regs:
                with self.on(Vector(factor.region.params[vector_axis], factor.lanes) if factor.lanes > 1 else None):
                    return [self.widen(self.run(factor.region, arguments)[0])]

            if forms.mod(depth, self._tiling.depth) == 0 and depth.constant:
                fetched += value()
            else:
                inside = code.compare("slt", pair[1], self.index(depth))
                fetched += code.branch(inside, value, lambda: [code.constant(0, self._dtype, factor.lanes)])
        return fetched

    def _publish(self, factor: _Factor, fetched: Regs) -> None:
        for (own, term), value in zip(self._places(factor), fetched, strict=True):
            place = factor.offset + term * factor.pitch + own
            if factor.along_depth and value.lanes > 1:
                for lane in range(value.lanes):
                    self.code.store(self._shared(place + lane * factor.pitch), self.code.shuffle(value, value, [lane]))
            else:
                self.code.store(self._shared(place), value)

    def _quads(self) -> tuple[Index, list[Index], list[Index]]:
        """This thread's team, and the first row and column of each of its groups of four."""
        tiling = self._tiling
        across, down = tiling.columns // tiling.thread_columns, tiling.rows // tiling.thread_rows
        x, y = forms.mod(self._thread, across), forms.mod(forms.floordiv(self._thread, across), down)
        rows = [_QUAD * y + start for start in range(0, tiling.rows, _QUAD * down)]
        columns = [_QUAD * x + start for start in range(0, tiling.columns, _QUAD * across)]
        return forms.floordiv(self._thread, tiling.team) if tiling.slices > 1 else ZERO, rows, columns

    def _sums(self, left: _Factor, right: _Factor) -> Regs:
        """The next tiles are on their way into registers while the current ones are multiplied."""
        code, tiling, depth = self.code, self._tiling, self.loop.index(3)
        team, rows, columns = self._quads()
        count, split = _QUAD * len(rows) * len(columns), len(self._places(left))

        def step(first: Reg, state: Regs) -> Regs:
            sums, fetched = list(state[:count]), state[count:]
            self._publish(left, fetched[:split])
            self._publish(right, fetched[split:])
            self.device.block_barrier()
            following = self.name(first) + tiling.depth
            is_more = code.compare("slt", self.index(following), self.index(depth))
            fetched = code.branch(
                is_more, lambda: self._fetch(left, following) + self._fetch(right, following), lambda: fetched
            )
            for term in (team + start for start in range(0, tiling.depth, tiling.slices)):
                sums = self._add_term(sums, self._read(left, term, rows), self._read(right, term, columns))
            self.device.block_barrier()
            return [*sums, *fetched]

        initial = [code.constant(0, self._dtype, _QUAD)] * count + self._fetch(left, ZERO) + self._fetch(right, ZERO)
        return code.count(code.constant(0), self.index(depth), tiling.depth, initial, step)[:count]

    def _read(self, factor: _Factor, term: Index, starts: Sequence[Index]) -> list[Reg]:
        return [
            self.code.load(self._shared(factor.offset + term * factor.pitch + at), self._dtype, _QUAD) for at in starts
        ]

    def _add_term(self, sums: Regs, rows: Regs, columns: Regs) -> list[Reg]:
        factors = (self.code.shuffle(quad, quad, [lane] * _QUAD) for quad in rows for lane in range(_QUAD))
        pairs = [(factor, column) for factor in factors for column in columns]
        return [self.apply("fma", *pair, total) for pair, total in zip(pairs, sums, strict=True)]

    def _finish(self, sums: Regs, top: Index, start: Index) -> None:
        """The teams' sums meet in shared memory, from where all threads finish the tile in coalesced rows."""
        code, tiling, finish = self.code, self._tiling, self.loop.regions[2]
        (team, rows, columns), pitch = self._quads(), tiling.columns + _QUAD
        places = [
            (team * tiling.rows + row + lane) * pitch + column
            for row in rows
            for lane in range(_QUAD)
            for column in columns
        ]
        for place, total in zip(places, sums, strict=True):
            code.store(self._shared(place), total)
        self.device.block_barrier()
        is_wide = _quads_are_aligned(finish, finish.params[2], self.loop.index(2))
        lanes = _QUAD if is_wide and tiling.rows * tiling.columns >= _QUAD * tiling.threads else 1

        def finish_piece(at: Regs, _: Regs) -> None:
            row, column = self.name(at[0]), self.name(at[1]) * lanes
            point = [self.index(self._batch), self.index(top + row), self.index(start + column)]
            inside = [code.compare("slt", point[axis], self.index(self.loop.index(axis))) for axis in (1, 2)]
            with code.when(self.apply("bitwise_and", *inside)):
                parts = [
                    code.load(self._shared((each * tiling.rows + row) * pitch + column), self._dtype, lanes)
                    for each in range(tiling.slices)
                ]
                while len(parts) > 1:
                    parts = [self.apply("add", a, b) for a, b in zip(parts[::2], parts[1::2], strict=True)]
                with self.on(Vector(finish.params[2], lanes) if lanes > 1 else None):
                    self.run(finish, [*point, parts[0]])

        pieces = [Index.of(tiling.rows), Index.of(tiling.columns // lanes)]
        self.stride_over(pieces, self._thread, Index.of(tiling.threads), [], finish_piece)
