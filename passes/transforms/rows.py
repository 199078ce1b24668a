"""The cotangent of a table as a list of rows, which costs the rows that were read and not the table."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msc.compiler.builder import Builder
from msc.compiler.ir.index import ZERO, Index, product, row_major
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import I64, DType
from msc.passes.analysis.survey import Range
from msc.passes.transforms import buffers
from msc.passes.transforms.nests import Place, sizes_of

_Part = tuple[Operand, buffers.Sizes]


def gathered(place: Place, axes: Sequence[Range], width: Index) -> tuple[Sequence[Range], Index] | None:
    """If a load's last axes run along one whole row: the other axes, and the number of that row."""
    for count in reversed(range(len(axes) + 1)):
        outer, inner = axes[:count], axes[count:]
        if product(sizes_of(inner)) == width != 0 and not place.is_guarded:
            row, rest = (place.op.index(1) - row_major(dict(inner), sizes_of(inner))).divide(width)
            if rest == 0 and not set(inner) & set(place.axes_of(row.values)):
                return outer, row
    return None


@dataclass(frozen=True)
class Rows:
    """A part for each gather. A row that comes more than once adds up."""

    numbers: list[_Part] = field(default_factory=list)
    values: list[_Part] = field(default_factory=list)

    def add(self, numbers: Operand, counts: buffers.Sizes, values: Operand, sizes: buffers.Sizes) -> None:
        self.numbers.append((numbers, counts))
        self.values.append((values, sizes))

    def joined(self, builder: Builder, dtype: DType) -> tuple[Operand, Operand]:
        return _concatenated(builder, self.numbers, I64), _concatenated(builder, self.values, dtype)


def _concatenated(builder: Builder, parts: Sequence[_Part], dtype: DType) -> Operand:
    if len(parts) < 2:
        return parts[0][0] if parts else buffers.zeros(builder, dtype, [ZERO])
    whole, start = builder.alloc(dtype, [sum((product(sizes) for _, sizes in parts), ZERO)]), ZERO
    for tensor, sizes in parts:
        buffers.copy_into(builder, whole, tensor, sizes, start)
        start += product(sizes)
    return buffers.freeze(builder, whole)
