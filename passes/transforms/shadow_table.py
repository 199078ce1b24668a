"""Emits look-ups in a table from the identity of an array or a record to its shadow, which starts as zeros."""

from dataclasses import dataclass

from msc.compiler.builder import Builder, zero
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import F64, RECORD, U8, DType, Ref
from msc.compiler.primitives import memory
from msc.compiler.primitives.rules import numbers_of

_SHADOW = Ref(DType.I8)  # a type that the model's own records seldom hold, so that aliasing keeps the two apart


def new_table(builder: Builder) -> Operand:
    return builder.record([zero(Ref(RECORD)), 0])


def viewed(builder: Builder, ref: Operand, dtype: DType) -> Operand:
    return ref if ref.type == Ref(dtype) else builder.emit(memory.REINTERPRET, [ref], [Ref(dtype)])[0]


@dataclass(frozen=True)
class ShadowTable:
    """The runtime gives each shadow in a box, a record of one slot, which tells aliasing that two may be the same."""

    builder: Builder
    table: Operand

    def of_array(self, ref: Operand) -> Operand:
        return self._opened(self._box(ref), numbers_of(ref))

    def forget(self, ref: Operand) -> None:
        self.builder.set_field(self._box(ref), 0, zero(_SHADOW))

    def field(self, record: Operand, slot: int, dtype: DType) -> tuple[Operand, Index]:
        """Where the derivative of a field is, in double precision: each slot has room for a complex number."""
        (box,) = self.builder.extern("box_of_record", self.table, record)
        if dtype.is_complex:
            return self._opened(box, DType.C128), Index.of(slot)
        return self._opened(box, F64), Index.of(2 * slot)

    def _box(self, ref: Operand) -> Operand:
        return self.builder.extern("box_of_array", self.table, viewed(self.builder, ref, U8))[0]

    def _opened(self, box: Operand, dtype: DType) -> Operand:
        return viewed(self.builder, self.builder.get_field(box, 0, _SHADOW), dtype)
