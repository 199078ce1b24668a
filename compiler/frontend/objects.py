"""Makes mutable objects, and reads and writes their fields, whether they are dissolved, global or on the heap."""

from __future__ import annotations

import collections
import types
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NoReturn

from msc.compiler.builder import zero
from msc.compiler.frontend import classes, kept_arguments, kinds
from msc.compiler.frontend.heap import COLUMN
from msc.compiler.frontend.packing import pack_filled, read_field
from msc.compiler.frontend.values import UNBOUND, Abstract, Heap, Known, Site, Static, Struct, Tuple

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

IDENTITY = "<identity>"
ITERATORS = (types.GeneratorType, enumerate, zip, reversed)
"""These exist only at build time, as they are inlined into the loop that consumes them.

Moving one to the heap means making a state machine in its place.
"""


def columns_of(cls: type) -> tuple[str, ...]:
    if issubclass(cls, dict):
        return "#keys", "#values"
    if issubclass(cls, set | frozenset):
        return ("#keys",)
    return ("#items",) if issubclass(cls, list | tuple | collections.deque | bytearray) else ()


def _counters(cls: type) -> tuple[str, ...]:
    """The integers, starting at 0, by which the library keeps a heap container."""
    if issubclass(cls, dict | set | frozenset):
        return "_count", "_capacity", "_live", "_limit", "_first"
    if issubclass(cls, collections.deque):
        return "_count", "_capacity", "_head", "_length"
    return ("_count", "_capacity") if columns_of(cls) else ()


def site_here(cx: Interpreter, cls: type, label: object = None) -> Site:
    return (*cx.frame.path, cx.frame.node, label, cls)


def create(cx: Interpreter, cls: type, label: object = None, on_heap: bool = False) -> Static | Heap:
    """An empty object. `label` tells apart the objects that one piece of syntax makes."""
    site = site_here(cx, cls, label)
    if on_heap or site in cx.heap.sites or issubclass(cls, collections.deque | tuple):
        return allocate(cx, cls, site)
    made = Static(cx.new_key(site), cls, site)
    cx.store.objects[made.key] = made
    cx.store.entries[made.key] = dict.fromkeys(columns_of(cls), Tuple(()))
    return made


def allocate(cx: Interpreter, cls: type, site: Site) -> Heap:
    for name in _counters(cls):
        cx.heap.widen(cx, site, name, kinds.INT)
    slots = sorted((slot for field in cx.heap.layout(site).slots().values() for slot in field), key=lambda s: s[0])
    return Heap(cx.builder.record([zero(declared) for _, declared in slots]), cls, site)


def new_cell(cx: Interpreter, name: str, value: Abstract) -> Abstract:
    cell = create(cx, types.CellType, name)
    write(cx, cell, "value", value)
    return cell


def field_names(cx: Interpreter, owner: Abstract) -> list[str]:
    """Of the fields that an instance may hold, without those by which the library keeps a container."""
    names: Iterable[str]
    match owner := cx.heap.resolve(cx, owner):
        case Static(key):
            names = cx.store.entries[key]
        case Heap(_, _, site):
            names = cx.heap.layout(site).kinds
        case Known(item):
            names = classes.instance_fields(item)
        case _:
            names = owner.names if isinstance(owner, Struct) else ()
    counters = _counters(classes.type_of(owner))
    internal = {IDENTITY, *counters, *(["_slots"] if counters else [])}
    return [name for name in names if name not in internal and not name.startswith(COLUMN)]


def read(cx: Interpreter, owner: Abstract, name: str) -> Abstract:
    """A field that the object holds itself, which may be `UNBOUND` on some paths or all."""
    owner = cx.heap.resolve(cx, owner)
    if isinstance(owner, Static):
        return cx.store.get(owner.key, name)
    if isinstance(owner, Struct):
        return owner[name] if name in owner.names else UNBOUND
    if isinstance(owner, Heap):
        return read_field(cx, owner.record, owner.site, name)
    assert isinstance(owner, Known)
    own = getattr(owner.value, "__dict__", {})
    found = own[name] if name in own else classes.instance_fields(owner.value).get(name, classes.MISSING)
    return UNBOUND if found is classes.MISSING else Known(found)


def write(cx: Interpreter, owner: Abstract, name: str, value: Abstract) -> None:
    owner = writable(cx, owner)
    if isinstance(owner, Static):
        cx.store.set(owner.key, name, value)
        return
    if name not in cx.heap.layout(owner.site).kinds and not cx.always_has(owner.cls, name):
        cx.heap.widen(cx, owner.site, name, kinds.kind_of(cx, UNBOUND))
    operands = pack_filled(cx, value, make_room(cx, owner, name, value))
    for (slot, _), operand in zip(cx.heap.layout(owner.site).slots().get(name, ()), operands):
        cx.builder.set_field(owner.record, slot, operand)


def make_room(cx: Interpreter, owner: Heap, name: str, value: Abstract) -> kinds.Kind:
    """Widens a field or column to hold `value`."""
    if statics := list(kinds.statics_in(value)):
        move_to_heap(cx, statics)
    kept_arguments.note_store(cx, owner, value)
    kind = kinds.kind_of(cx, value)
    return cx.heap.widen(cx, owner.site, name, _unpromotable(cx, kind) if name.startswith(COLUMN) else kind)


def _unpromotable(cx: Interpreter, kind: kinds.Kind) -> kinds.Kind:
    """The ints among a container's floats stay ints, but for the zeros that a table is filled with at first."""
    looser = kinds.loosened(cx, kind)
    if isinstance(looser, kinds.Composite):
        return replace(looser, items=tuple(_unpromotable(cx, item) for item in looser.items))
    return looser if looser == kinds.INT and kind != kinds.kind_of(cx, Known(0)) else kind


def writable(cx: Interpreter, owner: Abstract) -> Static | Heap:
    """The object, about to be changed. A handler can't see changes to a dissolved object, nor a later call."""
    owner = cx.heap.resolve(cx, owner)
    if isinstance(owner, Heap):
        note_change(cx, [at for entry, at in cx.heap.layout(owner.site).arguments if entry == cx.name])
        return owner
    if isinstance(owner, Static) and owner.key > cx.barrier:
        note_change(cx, [at for key, at in cx.dissolved_arguments.items() if key == owner.key])
        return owner
    move_to_heap(cx, [owner])


def note_change(cx: Interpreter, positions: Sequence[int]) -> None:
    """The entry must hand back the arguments that the model changes."""
    if cx.arguments_read and not (updated := cx.compilation.updated[cx.name]).issuperset(positions):
        updated.update(positions)
        cx.heap.changes += 1


def move_to_heap(cx: Interpreter, values: Sequence[Abstract]) -> NoReturn:
    """Analyses again with the objects, and those they hold, on the heap."""
    pending, keys = list(values), []
    for value in pending:
        if isinstance(value, Known) and id(value.value) not in cx.heap.persistent:
            cx.heap.persist(value.value)
            keys.append(0)
        elif isinstance(value, Static) and value.key not in keys:
            cx.heap.sites.add(value.site)
            keys.append(value.key)
            held = {} if value.cls in ITERATORS else cx.store.entries.get(value.key, {})
            pending += [s for item in held.values() for s in kinds.statics_in(item)]
    assert keys, "an object that is already on the heap can't be moved there"
    cx.heap.restart(min(keys))


def rows_differ(cx: Interpreter, name: str, a: Abstract, b: Abstract) -> bool:
    """Whether two states of one field of a dissolved container have other rows, so that it can't stay dissolved."""
    if not (name.startswith(COLUMN) and isinstance(a, Tuple) and isinstance(b, Tuple)):
        return False
    return len(a.items) != len(b.items) or (name == "#keys" and kinds.kind_of(cx, a) != kinds.kind_of(cx, b))
