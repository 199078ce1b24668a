"""The intrinsics under every container: rows of typed columns, dissolved or on the heap. None checks its indices."""

from __future__ import annotations

import collections
import itertools
import types
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from msc.compiler.builder import as_index
from msc.compiler.frontend import buffers, classes, folding, kinds, loops, objects, tables
from msc.compiler.frontend.buffers import index_of
from msc.compiler.frontend.classes import MISSING
from msc.compiler.frontend.context import Intrinsic, UnsplitIntrinsic
from msc.compiler.frontend.heap import COLUMN
from msc.compiler.frontend.packing import leaf_types, pack_filled, unpack
from msc.compiler.frontend.unions import narrow, split
from msc.compiler.frontend.values import (
    FALSE,
    NONE,
    NOTHING,
    TRUE,
    Abstract,
    Heap,
    Known,
    Scalar,
    Site,
    Static,
    Struct,
    Text,
    Tuple,
    Union,
    make_tuple,
    python_int,
    tuple_items,
)
from msc.compiler.ir.index import ZERO, Index
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import I64, SIZE, Ref

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

MAX_DISSOLVED = 32
"""A container that is sized in one step to more rows than this goes on the heap."""
_MAX_SWITCH = 8


def _resolve(cx: Interpreter, owner: Abstract) -> Abstract:
    owner = cx.heap.resolve(cx, owner)
    if isinstance(owner, Known) and isinstance(owner.value, collections.deque):
        cx.move_to_heap(owner)
    return owner


def static_rows(cx: Interpreter, owner: Abstract, column: str) -> tuple[Abstract, ...] | None:
    """One column of a container that is not on the heap."""
    owner = _resolve(cx, owner)
    if isinstance(owner, Static):
        return tuple_items(cx.store.get(owner.key, column))
    if isinstance(owner, Known):
        return tuple(map(Known, owner.value.values() if column == "#values" else owner.value))
    return tuple_items(owner)


def count_of(cx: Interpreter, owner: Abstract) -> Index:
    owner = _resolve(cx, owner)
    if isinstance(owner, Heap):
        slots = cx.heap.layout(owner.site).slots().get("_count")
        return as_index(cx.builder.get_field(owner.record, slots[0][0], SIZE)) if slots else ZERO
    if isinstance(owner, Known):
        return Index.of(len(owner.value))
    return Index.of(len(static_rows(cx, owner, objects.columns_of(cx.type_of(owner))[0]) or ()))


def _buffers(cx: Interpreter, owner: Heap, column: str) -> list[Operand]:
    slots = cx.heap.layout(owner.site).slots().get(column, ())
    return [cx.builder.get_field(owner.record, slot, declared) for slot, declared in slots]


def _never_stored(cx: Interpreter) -> NoReturn:
    """Analysis has seen nothing stored here: it will, and then comes back, or else no run gets this far."""
    cx.throw(SystemError, "read from a container that is always empty")


def row_of(cx: Interpreter, owner: Abstract, column: str, index: Index) -> Abstract:
    owner = _resolve(cx, owner)
    if isinstance(owner, Heap):
        if (kind := cx.heap.layout(owner.site).kinds.get(column)) is None:
            _never_stored(cx)
        refs = zip(_buffers(cx, owner, column), leaf_types(kind))
        return unpack(cx, kind, iter([cx.builder.load(ref, index, declared) for ref, declared in refs]))
    items, at = static_rows(cx, owner, column) or (), cx.builder.facts.simplify(index).constant
    if not items or (at is not None and not 0 <= at < len(items)):
        _never_stored(cx)
    if at is not None:
        return items[at]
    if tables.is_tabular(items):
        loops.prefer_unrolled(cx, 0 if isinstance(items[0], Known) and classes.is_number(items[0].value) else 8, index)
        return tables.look_up(cx, items, index)
    if not all(isinstance(item, Scalar | Text) or tables.is_tabular([item]) for item in items):
        loops.prefer_unrolled(cx, 256, index)
    if len(items) > _MAX_SWITCH and not isinstance(owner, Tuple):
        loops.prefer_unrolled(cx, MAX_DISSOLVED, index)
        cx.move_to_heap(owner)
    return tables.switch(cx, items, index)


def set_row(cx: Interpreter, owner: Abstract, column: str, index: Index, value: Abstract) -> None:
    owner = objects.writable(cx, owner)
    if isinstance(owner, Heap):
        value = narrow(cx, value)
        operands = pack_filled(cx, value, objects.make_room(cx, owner, column, value))
        for ref, operand in zip(_buffers(cx, owner, column), operands):
            cx.builder.store(ref, index, operand)
        return
    if index.constant is None:
        loops.prefer_unrolled(cx, 8, index)
        cx.move_to_heap(owner)
    items = list(static_rows(cx, owner, column) or ())
    items[index.constant] = value
    cx.store.set(owner.key, column, Tuple(tuple(items)))


def heap_tuple(cx: Interpreter, site: Site, items: Sequence[Abstract]) -> Heap:
    made = objects.allocate(cx, tuple, site)
    reallocate.run(cx, made, Known(len(items)))
    objects.write(cx, made, "_count", Known(len(items)))
    for at, item in enumerate(items):
        set_row(cx, made, "#items", Index.of(at), item)
    return made


def _constant_key(cx: Interpreter, key: Abstract) -> Any:
    item = folding.constant(cx, key)
    return item if item is not MISSING and folding.evaluate(cx, lambda: hash(item)) is not None else MISSING


def constant_item(cx: Interpreter, owner: Abstract, key: Abstract) -> Abstract | None:
    """`owner[key]` for a constant key that a built-in container surely has, without the library's help."""
    cls = cx.type_of(owner)
    method = classes.class_attribute(cls, "__getitem__")
    if isinstance(_resolve(cx, owner), Heap) or (item := folding.constant(cx, key)) is MISSING:
        return None
    if method is vars(dict)["__getitem__"] and _constant_key(cx, key) is not MISSING:
        if isinstance(owner, Known):
            return Known(owner.value[item]) if item in owner.value else None
        row = _static_row(cx, owner, item)
        return None if row < 0 else row_of(cx, owner, "#values", Index.of(row))
    if method not in (list.__getitem__, tuple.__getitem__) or not folding.is_plain(item):
        return None
    items = static_rows(cx, owner, "#items") or ()
    if isinstance(item, slice):
        chosen = folding.evaluate(cx, lambda: items[item])
        return make_tuple(chosen) if issubclass(cls, tuple) else cx.new_list(chosen)
    return items[item] if isinstance(item, int | np.integer) and -len(items) <= item < len(items) else None


def _static_row(cx: Interpreter, owner: Abstract, item: Any) -> int:
    keys = (key.value for key in static_rows(cx, owner, "#keys") or () if isinstance(key, Known))
    return {key: row for row, key in enumerate(keys)}.get(item, -1)


@Intrinsic
def new(cx: Interpreter, cls: Known) -> Abstract:
    """An empty container, which starts on the heap if the method that asks for it belongs to one that is there."""
    owners = (
        frame.arguments[0] for frame in itertools.islice(cx.frame.chain(), 2) if frame.in_library and frame.arguments
    )
    return objects.create(cx, cls.value, on_heap=any(isinstance(o, Heap) and o.cls is cls.value for o in owners))


@UnsplitIntrinsic
def is_static(cx: Interpreter, owner: Abstract) -> Abstract:
    return split(cx, [owner], lambda one: Known(not isinstance(_resolve(cx, one), Heap)))


@UnsplitIntrinsic
def size(cx: Interpreter, owner: Abstract) -> Abstract:
    return split(cx, [owner], lambda one: python_int(count_of(cx, one)))


@UnsplitIntrinsic
def fetch(cx: Interpreter, owner: Abstract, column: Known, row: Abstract) -> Abstract:
    return split(cx, [owner, row], lambda one, at: row_of(cx, one, COLUMN + column.value, index_of(cx, at)))


@UnsplitIntrinsic
def put(cx: Interpreter, owner: Abstract, column: Known, row: Abstract, value: Abstract) -> Abstract:
    return split(cx, [owner, row], lambda one, at: set_row(cx, one, COLUMN + column.value, index_of(cx, at), value))


@UnsplitIntrinsic
def append_static(cx: Interpreter, owner: Abstract, item: Abstract) -> Abstract:
    """Appends if the list is dissolved, and gives whether it is."""
    if isinstance(owner, Union):
        return split(cx, [owner], lambda one: append_static.run(cx, one, item))
    if not isinstance(owner := objects.writable(cx, owner), Static):
        return FALSE
    cx.store.set(owner.key, "#items", Tuple((*(static_rows(cx, owner, "#items") or ()), item)))
    return TRUE


@Intrinsic
def resize_static(cx: Interpreter, owner: Abstract, count: Abstract) -> Abstract:
    target, rows = objects.writable(cx, owner), index_of(cx, count).constant
    if rows is None or rows > max(MAX_DISSOLVED, (count_of(cx, target).constant or 0) + 1):
        cx.move_to_heap(target)
    assert isinstance(target, Static)
    for column in objects.columns_of(target.cls):
        items = static_rows(cx, target, column) or ()
        cx.store.set(target.key, column, Tuple((*items, *[NOTHING] * rows)[:rows]))
    return NONE


@Intrinsic
def repeat_static(cx: Interpreter, owner: Abstract, times: Known) -> Abstract:
    return cx.new_list((static_rows(cx, owner, "#items") or ()) * times.value)


@Intrinsic
def remove_static(cx: Interpreter, owner: Abstract, row: Abstract) -> Abstract:
    target = objects.writable(cx, owner)
    if not isinstance(row, Known):
        cx.move_to_heap(target)
    assert isinstance(target, Static)
    for column in objects.columns_of(target.cls):
        items = static_rows(cx, target, column) or ()
        cx.store.set(target.key, column, Tuple(items[: row.value] + items[row.value + 1 :]))
    return NONE


@Intrinsic
def find_static(cx: Interpreter, owner: Abstract, key: Abstract) -> Abstract:
    """The row of a constant key, or -1. None for a run-time key, if the table is short enough to search."""
    if (item := _constant_key(cx, key)) is not MISSING:
        return Known(_static_row(cx, owner, item))
    if issubclass(cx.type_of(owner), dict) and not tables.is_tabular(static_rows(cx, owner, "#values") or ()):
        loops.prefer_unrolled(cx, 256)
    if (count_of(cx, owner).constant or 0) > _MAX_SWITCH:
        cx.move_to_heap(owner)
    return NONE


@Intrinsic
def constant_key(cx: Interpreter, owner: Abstract, key: Abstract) -> Abstract:
    """The key that is to go in a dissolved table, which stays dissolved only if it is a constant."""
    if (item := _constant_key(cx, key)) is MISSING:
        loops.prefer_unrolled(cx, 64 if cx.type_of(key) is str else 8)
        cx.move_to_heap(owner)
    return Known(item)


@Intrinsic
def reallocate(cx: Interpreter, owner: Abstract, capacity: Abstract) -> Abstract:
    """Moves the rows of a heap container to larger buffers."""
    target, builder = _resolve(cx, owner), cx.builder
    assert isinstance(target, Heap)
    count = count_of(cx, target)
    for name, slots in cx.heap.layout(target.site).slots().items():
        for slot, declared in slots if name.startswith(COLUMN) else ():
            assert isinstance(declared, Ref)
            larger = builder.alloc(declared.element, [index_of(cx, capacity)])
            buffers.copy(cx, larger, ZERO, builder.get_field(target.record, slot, declared), ZERO, count)
            builder.set_field(target.record, slot, larger)
    return NONE


@Intrinsic
def identity(cx: Interpreter, owner: Abstract) -> Abstract:
    """A number that no other object has, given out when it is first asked for."""
    if isinstance(owner, Struct) and owner.cls is types.FunctionType:
        owner = cx.namespace_of(owner)
    target, builder = _resolve(cx, owner), cx.builder
    if isinstance(target, Static):
        cx.move_to_heap(target)
    if not isinstance(target, Heap):
        cx.error(
            f"a `{cx.type_of(owner).__name__}` made at run time has no identity, so it can't be a key or have an id"
        )
    cx.heap.widen(cx, target.site, objects.IDENTITY, kinds.INT)
    ((slot, _),) = cx.heap.layout(target.site).slots()[objects.IDENTITY]

    def assign() -> list[Operand]:
        counter = builder.global_ref(cx.compilation.constants.identities)
        number = builder.apply("add", builder.load(counter, 0), 1)
        builder.store(counter, 0, number)
        builder.set_field(target.record, slot, number)
        return [number]

    known = builder.get_field(target.record, slot, I64)
    return python_int(builder.branch(builder.apply("equal", known, 0), assign, lambda: [known])[0])
