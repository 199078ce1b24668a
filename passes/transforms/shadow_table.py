"""Emits look-ups in a table from the identity of an array or a record to its shadow, which starts as zeros."""

from dataclasses import dataclass

from msc.compiler.builder import Builder, zero
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Module, Operand
from msc.compiler.ir.types import F64, RECORD, U8, DType, Ref
from msc.compiler.primitives import memory
from msc.compiler.primitives.rules import numbers_of
from msc.passes.transforms.buffers import zeros


def new_table(builder: Builder) -> Operand:
    return builder.record([zero(Ref(RECORD)), 0])


def slot_count(module: Module) -> int:
    """Enough for the slots of any record."""
    records = (len(op.operands) for op in module.walk() if op.primitive is memory.NEW_RECORD)
    return max([len(module.state), *records])


def viewed(builder: Builder, ref: Operand, dtype: DType) -> Operand:
    return ref if ref.type == Ref(dtype) else builder.emit(memory.REINTERPRET, [ref], [Ref(dtype)])[0]


@dataclass(frozen=True)
class ShadowTable:
    """The runtime gives each key a box, which is a record of one slot. The shadow in it is made on first use."""

    builder: Builder
    table: Operand
    slots: int

    def of_array(self, ref: Operand) -> Operand:
        """Views of one buffer as complex and as real numbers share a shadow."""
        builder, dtype = self.builder, numbers_of(ref)
        length = builder.length(viewed(builder, ref, dtype.part))
        return viewed(builder, self._opened(self._box(ref), dtype.part, length), dtype)

    def forget(self, ref: Operand) -> None:
        self.builder.set_field(self._box(ref), 0, zero(Ref(numbers_of(ref).part)))

    def field(self, record: Operand, slot: int, dtype: DType) -> tuple[Operand, Index]:
        """Where the derivative of a field is, in double precision: each slot has room for a complex number."""
        (box,) = self.builder.extern("box_of_record", self.table, record)
        shadow = self._opened(box, F64, Index.of(2 * self.slots))
        if dtype.is_complex:
            return viewed(self.builder, shadow, DType.C128), Index.of(slot)
        return shadow, Index.of(2 * slot)

    def _box(self, ref: Operand) -> Operand:
        return self.builder.extern("box_of_array", self.table, viewed(self.builder, ref, U8))[0]

    def _opened(self, box: Operand, dtype: DType, length: Index) -> Operand:
        builder = self.builder

        def fill() -> tuple[()]:
            builder.set_field(box, 0, builder.thaw(zeros(builder, dtype, [length])))
            return ()

        held = builder.length(builder.get_field(box, 0, Ref(dtype)))
        builder.branch(builder.apply("less", held, length), fill, tuple)
        return builder.get_field(box, 0, Ref(dtype))
