"""Carries the values that reverse mode keeps out of a loop, in arrays, or out of a function, in a record."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msc.compiler.builder import Builder, as_index, zero
from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index, product
from msc.compiler.ir.nodes import Block, Op, Operand
from msc.compiler.ir.scope import Scope, as_operand
from msc.compiler.ir.types import F64, SIZE, Declared, DType, Ref, Tensor, is_counted, plain
from msc.compiler.ir.values import TRUE, Value
from msc.compiler.primitives import control
from msc.compiler.primitives.rules import numbers_of
from msc.passes.transforms import buffers
from msc.passes.transforms.residuals import keep, kept_type, restore

_FIRST_CAPACITY = 16


def continuing(block: Block, more_params: Sequence[Value] = ()) -> Builder:
    """A builder that stands at the end of a block, whose values stay as they are."""
    builder = Builder()
    builder.scope = Scope(None, (*block.params, *more_params))
    builder.scope.ops = list(block.ops)
    return builder


def has_known_trips(loop: Op) -> bool:
    return loop.primitive is control.FOR and loop.body.yields[0] == TRUE


@dataclass(frozen=True)
class Column:
    """What each iteration keeps of one value: a tensor of the same `sizes` every time, or else one item."""

    value: Value
    sizes: buffers.Sizes | None

    @property
    def type(self) -> Ref:
        element = numbers_of(self.value) if self.sizes is not None else plain(kept_type(self.value))
        assert not isinstance(element, Tensor)
        return Ref(element)

    @property
    def width(self) -> Index:
        return product(self.sizes or ())

    def allocate(self, builder: Builder, rows: Index) -> Operand:
        return builder.alloc(self.type.element, [rows, self.width])

    def write(self, builder: Builder, tape: Operand, row: Index) -> None:
        if self.sizes is None:
            builder.store(tape, row, keep(builder, [self.value])[0])
        else:
            buffers.copy_into(builder, tape, self.value, self.sizes, row * self.width)

    def read(self, builder: Builder, tape: Operand, row: Index) -> Operand:
        if self.sizes is None:
            return restore(builder, [self.value], [builder.load(tape, row, kept_type(self.value))])[0]
        return buffers.copy_of(builder, tape, self.sizes, row * self.width)

    def grown(self, builder: Builder, tape: Operand, rows: Index, capacity: Index) -> Operand:
        larger = self.allocate(builder, capacity)
        if isinstance(self.type.element, DType):
            buffers.copy_into(builder, larger, tape, [rows * self.width])
        else:
            builder.in_turn(rows, lambda row: builder.store(larger, row, builder.load(tape, row)))
        return larger


@dataclass(frozen=True)
class TapedLoop:
    """The operations that replace a loop, and what they leave for its reverse."""

    ops: Sequence[Op]
    trips: Index
    tapes: Sequence[Operand]


def record_loop(loop: Op, columns: Sequence[Column]) -> TapedLoop:
    outer = Builder()
    if has_known_trips(loop):
        trips = forms.maximum(0, loop.index(0))
        tapes = [column.allocate(outer, trips) for column in columns]
        inner = continuing(loop.body)
        for column, tape in zip(columns, tapes):
            column.write(inner, tape, Index.of(loop.body.params[0]))
        outer.append(replace(loop, regions=(inner.close(inner.scope, loop.body.yields),)))
    else:
        trips, tapes = _record_growing(outer, loop, columns)
    finished = [
        buffers.freeze(outer, tape) if isinstance(c.type.element, DType) else tape for c, tape in zip(columns, tapes)
    ]
    return TapedLoop(outer.scope.ops, trips, finished)


def _record_growing(outer: Builder, loop: Op, columns: Sequence[Column]) -> tuple[Index, list[Operand]]:
    """The loop also carries how many rows the tapes hold, how many they have room for, and the tapes."""
    carried: list[Declared] = [SIZE, SIZE, *(column.type for column in columns)]
    params, results = [tuple(map(Value, carried)) for _ in range(2)]
    inner, rows, capacity = continuing(loop.body, params), Index.of(params[0]), Index.of(params[1])

    def grow() -> list[Operand]:
        doubled = forms.maximum(_FIRST_CAPACITY, 2 * capacity)
        return [doubled, *(column.grown(inner, tape, rows, doubled) for column, tape in zip(columns, params[2:]))]

    is_full = inner.apply("equal", rows, capacity)
    room, *tapes = inner.branch(is_full, grow, lambda: list(map(as_operand, params[1:])), params[1:])
    for column, tape in zip(columns, tapes):
        column.write(inner, tape, rows)
    body = inner.close(inner.scope, [*loop.body.yields, rows + 1, as_index(room), *tapes])
    operands = (*loop.operands, ZERO, ZERO, *(zero(column.type) for column in columns))
    outer.append(replace(loop, operands=operands, results=(*loop.results, *results), regions=(body,)))
    return Index.of(results[0]), list(results[2:])


# Records


def _slots(values: Sequence[Value]) -> list[tuple[int, Declared]]:
    """The number and type of each slot that the values take, in their order. A c128 takes two."""
    types = [part for value in values for part in ([F64, F64] if value.type is DType.C128 else [kept_type(value)])]
    order = sorted(range(len(types)), key=lambda at: not is_counted(types[at]))
    return [(order.index(at), declared) for at, declared in enumerate(types)]


def pack(builder: Builder, values: Sequence[Value]) -> Operand:
    fields = []
    for kept in keep(builder, values):
        fields += [builder.apply(part, kept) for part in ("real", "imag")] if kept.type is DType.C128 else [kept]
    by_slot = {slot: field for (slot, _), field in zip(_slots(values), fields)}
    return builder.record([by_slot[slot] for slot in sorted(by_slot)])


def unpack(builder: Builder, values: Sequence[Value], record: Operand) -> list[Operand]:
    fields = iter([builder.get_field(record, slot, declared) for slot, declared in _slots(values)])
    kept = (
        builder.apply("complex", next(fields), next(fields)) if v.type is DType.C128 else next(fields) for v in values
    )
    return restore(builder, values, kept)
