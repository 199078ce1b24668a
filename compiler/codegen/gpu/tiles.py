"""What all kernels of matrix products share: a block computes one tile of the result, and finishes it together."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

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
from msc.passes.analysis.positions import usual
from msc.passes.analysis.survey import indices_in

QUAD = 4  # elements in one wide access; also the padding that spreads a tile's rows over the banks


def element_type(product: Op) -> DType:
    dtype = product.regions[0].yields[0].type
    assert isinstance(dtype, DType)
    return dtype


def are_aligned(block: Block, index: Value, size: Index, lanes: int = QUAD) -> bool:
    """Whether so many points, from any multiple of that on, make every access one aligned vector, or one scalar."""
    simple = all(
        op.primitive in (memory.LOAD, memory.STORE) or isinstance(op.primitive, ScalarFunction) for op in block.ops
    )
    varying = {result for op in block.ops for result in op.results}
    for position in indices_in(block):
        stride = position.stride(index)
        if not varying.isdisjoint(position.values) or stride not in (0, 1):
            return False
        if stride == 1 and forms.mod(position - index, lanes) != 0:
            return False
    return simple and index in block.uses.union(*(op.uses for op in block.ops)) and forms.mod(size, lanes) == 0


@dataclass(frozen=True)
class Factor:
    """One side of a product: 0 is the left. Its own index is the row or the column."""

    product: Op
    side: int

    @property
    def region(self) -> Block:
        return self.product.regions[self.side]

    @property
    def size(self) -> Index:
        return self.product.index(1 + self.side)

    def index(self, along_depth: bool) -> Value:
        return self.region.params[2 - self.side if along_depth else 1 + self.side]

    @property
    def along_depth(self) -> bool:
        """Whether neighbours in the sum are neighbours in memory. In a convolution's windows, most of them may be."""
        term, own, positions = self.index(True), self.index(False), list(map(usual, indices_in(self.region)))
        return any(at.stride(term) == 1 or (at.split(term)[0] == 1 != at.split(own)[0]) for at in positions)

    def is_wide(self, along_depth: bool, lanes: int = QUAD) -> bool:
        size = self.product.index(3) if along_depth else self.size
        return are_aligned(self.region, self.index(along_depth), size, lanes)


def _needs_few_registers(product: Op) -> bool:
    """Three blocks of 128 threads leave each 168: too few for long numbers, or for an address for each element."""
    are_wide = all(each.is_wide(each.along_depth) for each in (Factor(product, 0), Factor(product, 1)))
    return are_wide and element_type(product).bytes <= 4 and "cores" not in product.attributes


@dataclass(frozen=True, kw_only=True)
class Tiling(ABC):
    """A way to compute a tile. It leaves `slices` partial sums for each element in shared memory."""

    rows: int
    columns: int
    threads: int
    slices: int = 1
    min_blocks: int = 0  # with fewer, a smaller tile keeps more of the GPU busy

    def grid(self, product: Op) -> list[Index]:
        batch, rows, columns, _ = product.sizes
        return [batch, forms.ceildiv(rows, self.rows), forms.ceildiv(columns, self.columns)]

    def shared_bytes(self, dtype: DType) -> int:
        return dtype.bytes * self.slices * self.rows * (self.columns + QUAD)

    @abstractmethod
    def add_up(self, tile: "Tile") -> None: ...

    def run(self, thread: Thread, product: Op, shared: Reg, at: Regs) -> None:
        """Computes the tile at a point of the grid."""
        if self.rows > 1 and not _needs_few_registers(product):
            thread.device.resident_blocks = max(1, 256 // self.threads)  # each thread may have all 255 registers
        elif self.threads == 128:
            thread.device.resident_blocks = 3
        batch, row, column = map(thread.name, at)
        tile = Tile(self, thread, product, shared, batch, (row * self.rows, column * self.columns))
        self.add_up(tile)
        thread.device.block_barrier()
        tile.finish()


class Tile:
    """One thread's part in one tile, whose first row and column are `starts`."""

    def __init__(
        self, tiling: Tiling, thread: Thread, product: Op, shared: Reg, batch: Index, starts: tuple[Index, Index]
    ) -> None:
        self._tiling, self._shared, self._batch, self._starts = tiling, shared, batch, starts
        self.thread, self.code, self.number = thread, thread.code, thread.at("tid.x")
        self.product, self.depth, self.dtype = product, product.index(3), element_type(product)
        self.factors = Factor(product, 0), Factor(product, 1)

    def shared(self, position: Index, dtype: DType | None = None) -> Reg:
        return self.code.offset(self._shared, self.thread.index(position), mlir_type(dtype or self.dtype))

    def has_term(self, term: Index) -> Reg:
        return self.code.compare("slt", self.thread.index(term), self.thread.index(self.depth))

    def read(self, factor: Factor, own: Index, term: Index, lanes: int = 1, along_depth: bool = True) -> Reg:
        """Elements of a factor. A row or column past the end repeats the last one, and is never stored."""
        thread = self.thread
        own = forms.minimum(self._starts[factor.side] + own, factor.size - (1 if along_depth else lanes))
        arguments = thread.operands((self._batch, term, own) if factor.side else (self._batch, own, term))
        with thread.on(Vector(factor.index(along_depth), lanes) if lanes > 1 else None):
            return thread.widen(thread.run(factor.region, arguments)[0])

    def in_steps(
        self,
        step: int,
        sums: Regs,
        fetch: Callable[[Index], Regs],
        publish: Callable[[Index, Regs], None],
        multiply: Callable[[Regs], Regs],
    ) -> Regs:
        """Goes along the sum. The next terms are on their way into registers while those in shared memory are used."""
        code, count, barrier = self.code, len(sums), self.thread.device.block_barrier

        def run(first: Reg, state: Regs) -> Regs:
            start, fetched = self.thread.name(first), state[count:]
            publish(start, fetched)
            barrier()
            following = code.branch(self.has_term(start + step), lambda: fetch(start + step), lambda: fetched)
            added = multiply(state[:count])
            barrier()
            return [*added, *following]

        def run_all() -> Regs:
            return code.count(code.constant(0), self.thread.index(self.depth), step, [*sums, *fetch(ZERO)], run)[:count]

        return code.branch(self.has_term(ZERO), run_all, lambda: sums)

    def _place(self, part: Index | int, row: Index, column: Index) -> Reg:
        return self.shared((row + part * self._tiling.rows) * (self._tiling.columns + QUAD) + column)

    def put(self, part: Index, row: Index, column: Index, sums: Reg) -> None:
        """Hands in partial sums, once the factors are no longer needed in shared memory."""
        self.code.store(self._place(part, row, column), sums)

    def finish(self) -> None:
        """All threads finish the tile, in coalesced rows."""
        code, thread, tiling, finish = self.code, self.thread, self._tiling, self.product.regions[2]
        is_wide = are_aligned(finish, finish.params[2], self.product.index(2))
        lanes = QUAD if is_wide and tiling.rows * tiling.columns >= QUAD * tiling.threads else 1

        def finish_piece(at: Regs, _: Regs) -> None:
            row, column = thread.name(at[0]), thread.name(at[1]) * lanes
            point = thread.operands((self._batch, self._starts[0] + row, self._starts[1] + column))
            inside = [code.compare("slt", point[axis], thread.index(self.product.index(axis))) for axis in (1, 2)]
            with code.when(thread.apply("bitwise_and", *inside)):
                parts = [code.load(self._place(part, row, column), self.dtype, lanes) for part in range(tiling.slices)]
                while len(parts) > 1:
                    parts = [thread.apply("add", a, b) for a, b in zip(parts[::2], parts[1::2], strict=True)]
                with thread.on(Vector(finish.params[2], lanes) if lanes > 1 else None):
                    thread.run(finish, [*point, parts[0]])

        pieces = [Index.of(tiling.rows), Index.of(tiling.columns // lanes)]
        thread.stride_over(pieces, self.number, Index.of(tiling.threads), [], finish_piece)
