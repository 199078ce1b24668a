"""Lays out the right factor of a product in panels as wide as a register tile, the last one padded with zeros."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msc.compiler.builder import Builder, zero
from msc.compiler.ir import forms
from msc.compiler.ir.index import Index, row_major
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import DType, Tensor
from msc.compiler.primitives import memory

Element = Callable[[Index, Index, Index], Operand]

_ROWS_AT_ONCE = 8


@dataclass(frozen=True)
class Packing:
    """`sizes` and the arguments of `element` are (batch, depth, columns). Each method gives the packed element."""

    builder: Builder
    sizes: Sequence[Index]
    width: int
    dtype: DType
    element: Element

    @property
    def _shape(self) -> list[Index]:
        batch, depth, columns = self.sizes
        return [batch, forms.ceildiv(columns, self.width), depth, Index.of(self.width)]

    def _padded(self, b: Index, panel: Index, k: Index, lane: Index) -> Operand:
        column = panel * self.width + lane
        inside = self.builder.apply("less", column, self.sizes[2])
        return self.builder.branch(inside, lambda: [self.element(b, k, column)], lambda: [zero(self.dtype)])[0]

    def _reader(self, panels: Operand) -> Element:
        def read(b: Index, k: Index, j: Index) -> Operand:
            at = [b, forms.floordiv(j, self.width), k, forms.mod(j, self.width)]
            return self.builder.load(panels, row_major(at, self._shape))

        return read

    def by_panels(self) -> Element:
        """As one build, which folds if the factor is constant."""
        return self._reader(self.builder.build(self._shape, self._padded))

    def by_rows(self, on_vectors: bool) -> Element:
        """A few rows across all the panels at a time, so that a factor whose rows are contiguous is read in order."""
        builder, (batch, depth, columns) = self.builder, self.sizes
        panels, whole = builder.alloc(self.dtype, self._shape), forms.floordiv(columns, self.width)

        def fill(b: Index, block: Index) -> None:
            first = block * _ROWS_AT_ONCE
            rows = builder.named(forms.minimum(_ROWS_AT_ONCE, depth - first))

            def put(panel: Index, row: Index, lane: Index, is_whole: bool = True) -> None:
                k = first + row
                value = self.element(b, k, panel * self.width + lane) if is_whole else self._padded(b, panel, k, lane)
                builder.store(panels, row_major([b, panel, k, lane], self._shape), value)

            def put_row(panel: Index, row: Index) -> None:
                for lane in range(self.width):
                    put(panel, row, Index.of(lane))

            if on_vectors:
                builder.forall([whole, rows, self.width], put)
            else:
                builder.in_turn(whole, lambda panel: builder.in_turn(rows, lambda row: put_row(panel, row)))
            has_rest = builder.apply("not_equal", forms.mod(columns, self.width), 0)
            builder.when(
                has_rest, lambda: builder.forall([rows, self.width], lambda row, lane: put(whole, row, lane, False))
            )

        builder.forall([batch, forms.ceildiv(depth, _ROWS_AT_ONCE)], fill)
        return self._reader(builder.emit(memory.FREEZE, [panels], [Tensor(self.dtype)])[0])
