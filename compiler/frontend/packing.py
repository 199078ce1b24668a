"""Converts between an abstract value and the flat list of operands that its kind lays out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from msc.compiler.builder import as_index, zero
from msc.compiler.frontend import boxes, kinds
from msc.compiler.frontend.kinds import ArrayKind, BoxKind, Choice, Composite, Fixed, HeapKind, Kind, Number, TextKind
from msc.compiler.frontend.values import (
    NOTHING,
    UNBOUND,
    Abstract,
    Array,
    Boxed,
    Heap,
    Known,
    Scalar,
    Site,
    Slice,
    Struct,
    Text,
    Tuple,
    Union,
    tuple_items,
)
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import BOOL, F64, I64, RECORD, SIZE, U8, Declared, DType, Ref
from msc.compiler.ir.values import TRUE
from msc.compiler.primitives.identities import constant

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

Leaves = list[Operand | None]
"""None stands for an operand that no run reads."""


def code_type(cls: type) -> DType:
    """The element of the buffer behind a `Text`."""
    return DType.U32 if cls is str else U8 if cls is bytes else I64


def leaf_types(kind: Kind) -> list[Declared]:
    match kind:
        case Number(dtype):
            return [F64, F64] if dtype is DType.C128 else [dtype]  # a record's slot holds 8 bytes
        case ArrayKind(dtype, ndim, contiguous, _, from_caller):
            return [Ref(dtype), I64, *[SIZE] * ndim, *[I64] * (0 if contiguous else ndim), *[BOOL] * from_caller]
        case TextKind(cls):
            return [Ref(code_type(cls))]
        case HeapKind() | BoxKind():
            return [RECORD]
        case Composite(_, _, items):
            return [leaf for item in items for leaf in leaf_types(item)]
        case Choice(options):
            return [I64, *(leaf for option in options for leaf in leaf_types(option))]
    return []


def pack(cx: Interpreter, value: Abstract, kind: Kind) -> Leaves:
    """The operands of `value` as a member of `kind`, which must hold it. May emit conversions."""
    if isinstance(kind, Fixed):
        return []
    if value is NOTHING:
        return [None] * len(leaf_types(kind))
    if isinstance(value, Union):
        return _pack_union(cx, value, kind)
    match kind:
        case Choice(options):
            (own,) = kinds.options_of(kinds.kind_of(cx, value))
            tag = options.index(own) if own in options else _holder(cx, options, own)
            payloads = (pack(cx, value if at == tag else NOTHING, option) for at, option in enumerate(options))
            return [Index.of(tag), *(leaf for payload in payloads for leaf in payload)]
        case Number(dtype):
            number = _number(cx, value, dtype)
            return [cx.builder.apply(part, number) for part in ("real", "imag")] if dtype is DType.C128 else [number]
        case ArrayKind(_, _, contiguous, _, from_caller):
            array = cx.capture(value.value) if isinstance(value, Known) else value
            assert isinstance(array, Array)
            cx.arrays.lose(array)
            flags = [TRUE if array.c_known is None else array.c_known] * from_caller
            return [array.ref, array.offset, *array.shape, *(() if contiguous else array.strides), *flags]
        case TextKind():
            return [cx.text(value).ref]
        case BoxKind():
            return [value.record if isinstance(value, Boxed) else _box(cx, value, kind)]
        case HeapKind(_, site):
            items = tuple_items(value)
            heap = cx.heap.resolve(cx, value) if items is None else cx.heap_tuple(site, items)
            assert isinstance(heap, Heap)
            return [heap.record]
    found = kinds.parts(value)
    assert found is not None and isinstance(kind, Composite)
    return [leaf for item, part in zip(found[2], kind.items) for leaf in pack(cx, item, part)]


def _box(cx: Interpreter, value: Abstract, kind: BoxKind) -> Operand:
    found = kinds.parts(value)
    assert found is not None
    fields: dict[int, Operand] = {}
    for at, item in enumerate(found[2]):
        operands = pack_filled(cx, item, boxes.widen(cx, kind, at, kinds.kind_of(cx, item)))
        fields.update(zip((slot for slot, _ in cx.heap.layout(kind.site).slots().get(str(at), ())), operands))
    return cx.builder.record([fields[slot] for slot in sorted(fields)])


def opened(cx: Interpreter, box: Boxed) -> Abstract:
    """The composite that a box holds. This reads the record, so the box must be the option that the run has."""
    items = tuple(read_field(cx, box.record, box.site, str(at)) for at in range(box.size))
    return _composite(box.cls, box.names, items)


def read_field(cx: Interpreter, record: Operand, site: Site, name: str) -> Abstract:
    layout = cx.heap.layout(site)
    if name not in layout.kinds:
        return UNBOUND
    operands = [cx.builder.get_field(record, slot, declared) for slot, declared in layout.slots()[name]]
    return unpack(cx, layout.kinds[name], iter(operands))


def _composite(cls: type, names: tuple[str, ...] | None, items: tuple[Abstract, ...]) -> Abstract:
    return Slice(*items) if cls is slice else Tuple(items, cls) if names is None else Struct(cls, names, items)


def _holder(cx: Interpreter, options: Sequence[Kind], own: Kind) -> int:
    if (looser := kinds.loosened(cx, own)) in options:
        return options.index(looser)
    merged = [kinds.merge(cx, option, own) for option in options]
    exact = (at for at, option in enumerate(options) if merged[at] == option)
    return next(exact, next(at for at, both in enumerate(merged) if both is not None))


def filled(leaves: Leaves, types: Sequence[Declared]) -> list[Operand]:
    return [zero(declared) if leaf is None else leaf for leaf, declared in zip(leaves, types)]


def pack_filled(cx: Interpreter, value: Abstract, kind: Kind) -> list[Operand]:
    return filled(pack(cx, value, kind), leaf_types(kind))


def _number(cx: Interpreter, value: Abstract, dtype: DType) -> Operand:
    if isinstance(value, Scalar):
        return value.operand if value.dtype is dtype else cx.builder.cast(value.operand, dtype)
    assert isinstance(value, Known)
    if dtype is I64 and not -(2**63) <= value.value < 2**63:
        cx.error(f"the int {value.value} is needed at run time, where an int has 64 bits")
    return constant(value.value, dtype)


def _pack_union(cx: Interpreter, value: Union, kind: Kind) -> Leaves:
    packed = {at: pack(cx, option, kind) for at, option in enumerate(value.options) if option is not NOTHING}
    leaves: Leaves = []
    for column in zip(*packed.values()):
        given = {at: leaf for at, leaf in zip(packed, column) if leaf is not None}
        if len(set(given.values())) > 1 and all(isinstance(x, Index) and x == at for at, x in given.items()):
            leaves.append(value.tag)
            continue
        chosen = given.popitem()[1] if given else None
        for at, leaf in given.items():
            assert chosen is not None
            chosen = select(cx, cx.builder.apply("equal", value.tag, at), leaf, chosen)
        leaves.append(chosen)
    return leaves


def select(cx: Interpreter, condition: Operand, chosen: Operand, other: Operand) -> Operand:
    if chosen == other:
        return chosen
    if isinstance(chosen.type, DType):
        return cx.builder.apply("select", condition, chosen, other)
    return cx.builder.branch(condition, lambda: [chosen], lambda: [other])[0]


def unpack(cx: Interpreter, kind: Kind, operands: Iterator[Operand]) -> Abstract:
    """The value that the next operands stand for."""
    match kind:
        case Number(dtype, python, promoted):
            operand = next(operands)
            if dtype is DType.C128:
                operand = cx.builder.apply("complex", operand, next(operands))
            if promoted:
                cx.promoted[operand] = promoted
            return Scalar(operand, dtype, python)
        case ArrayKind(dtype, ndim, contiguous, writeable, from_caller):
            ref, offset = next(operands), as_index(next(operands))
            shape = tuple(as_index(next(operands)) for _ in range(ndim))
            strides = kinds.contiguous_strides(shape) if contiguous else tuple(as_index(next(operands)) for _ in shape)
            return cx.arrays.lose(
                Array(ref, dtype, offset, shape, strides, writeable, next(operands) if from_caller else None)
            )
        case TextKind(cls):
            return Text(next(operands), cls)
        case HeapKind(cls, site):
            return Heap(next(operands), cls, site)
        case Composite(cls, names, parts):
            return _composite(cls, names, tuple(unpack(cx, part, operands) for part in parts))
        case BoxKind(shape, site):
            return Boxed(next(operands), *shape, site)
        case Choice(options):
            tag = as_index(next(operands))
            values = tuple(unpack(cx, option, operands) for option in options)
            is_settled = tag.constant is not None and not isinstance(values[tag.constant], Boxed)
            return values[tag.constant or 0] if is_settled else Union(tag, values)
    assert isinstance(kind, Fixed)
    return kind.value
