"""Gives the front end a snapshot's objects, with run-time values in the places of its inputs.

An object that holds no input stays `Known`. One that does is made anew, if only the call's own arguments lead to it.
Any other is kept in the module's state, as an object that compiled code changes would be, and filled at each call.
"""

from __future__ import annotations

import collections
import functools
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from msc.compiler.builder import as_index
from msc.compiler.frontend import classes, functions, kinds, loops, objects, persistence, storage
from msc.compiler.frontend.arguments import ArgumentReader
from msc.compiler.frontend.buffers import index_of
from msc.compiler.frontend.compilation import Compilation
from msc.compiler.frontend.interpreter import Interpreter
from msc.compiler.frontend.values import Abstract, Heap, Known, Static, Struct, Tuple, bound_method
from msc.compiler.ir.index import Index
from msc.eager import forms
from msc.eager.ambient import Ambient
from msc.jitted import Jitted
from msc.runtime import schema
from msc.snapshots import tables
from msc.snapshots.snapshot import Snapshot
from msc.snapshots.terms import ARGUMENT, FIXED, Again, ArrayInput, Variable

_ADD: dict[type, Callable[..., None]] = {list: list.append, set: set.add, dict: dict.__setitem__}


class Plan:
    """Decides how each input gets to where the code looks for it, and tells `compilation`."""

    def __init__(self, snapshot: Snapshot, compilation: Compilation, ambient: Ambient) -> None:
        self.snapshot, self._compilation, self._ambient = snapshot, compilation, ambient
        self.parts: dict[int, list[int]] = collections.defaultdict(list)
        self.uses: dict[int, list[int]] = collections.defaultdict(list)
        for at, (_, holder, label, _) in enumerate(snapshot.nodes):
            self.uses[self.first(at)].append(at)
            if not isinstance(label, Variable):
                self.parts[holder].append(at)
        self._shared = self.reachable([at for at in self.uses if self._is_shared(at)], variables=False)
        self.remade: set[int] = set()
        self.stored: list[tuple[Any, Any, int]] = []
        """Each object in the state that has a part to fill, with that part's label and place."""
        for at in snapshot.inputs:
            if not isinstance(snapshot.tokens[at], ArrayInput) or at not in self._shared:
                self._remake(at)

    def first(self, at: int) -> int:
        token = self.snapshot.tokens[at]
        return token.place if isinstance(token, Again) else at

    def reachable(self, starts: list[int], variables: bool) -> set[int]:
        parts = collections.defaultdict(list, self.parts) if variables else self.parts
        for at, (_, holder, label, _) in enumerate(self.snapshot.nodes if variables else ()):
            if isinstance(label, Variable):
                parts[holder] = [*parts[holder], at]
        found, pending = set(starts), list(starts)
        for at in pending:
            fresh = {self.first(part) for part in parts[at]} - found
            found |= fresh
            pending += fresh
        return found

    def _is_shared(self, at: int) -> bool:
        item, _, label, role = self.snapshot.nodes[at]
        if isinstance(item, np.ndarray):
            return role is not ARGUMENT or type(item) is not np.ndarray
        is_special = isinstance(item, types.FunctionType) and bool(item.__dict__)
        is_subclass = isinstance(item, (*classes.CONTAINERS, BaseException)) and type(item) not in _ADD
        return len(self.uses[at]) > 1 or isinstance(label, Variable) or role is FIXED or is_special or is_subclass

    def _remake(self, at: int) -> None:
        if at in self.remade:
            return
        self.remade.add(at)
        is_array = isinstance(self.snapshot.tokens[at], ArrayInput)
        for use in self.uses[at]:
            _, holder, label, _ = self.snapshot.nodes[use]
            if is_array and (isinstance(label, Variable) or holder in self._shared):
                continue  # capturing it there gives the same input
            if isinstance(label, Variable):
                self._assign(label, at)
            elif holder in self._shared and _is_mutable(owner := self.snapshot.nodes[holder][0]):
                self._store(owner, label, at)
            elif holder >= 0:
                self._remake(holder)

    def _assign(self, variable: Variable, at: int) -> None:
        key = id(variable.namespace), variable.name
        if isinstance(variable.namespace, dict) and (number := self._ambient.number(at)) is not None:
            self._compilation.supplied[key] = number
        else:
            self._compilation.rebound[key] = cell = types.CellType(self.snapshot.nodes[at][0])
            self._store(cell, "value", at)

    def _store(self, owner: Any, label: Any, at: int) -> None:
        self._compilation.heap.persist(owner)
        self.stored.append((owner, label, at))


def _is_mutable(item: object) -> bool:
    return classes.is_mutable(item) and not isinstance(item, Jitted)


class Reader:
    """Emits the start of the entry. The changes to an object are noted under its place."""

    def __init__(self, cx: Interpreter, plan: Plan, ambient: Ambient) -> None:
        self._cx, self._plan, self._ambient, self._snapshot = cx, plan, ambient, plan.snapshot
        self._made: dict[int, Abstract] = {}
        self.read: list[int] = []
        """The places of the tables and strings that have been read, in order."""
        self.mutable: dict[int, Abstract] = {}
        """By place. Those in the state that have none, as the cells of globals don't, get one past the last."""

    def fill_state(self) -> None:
        cx, places = self._cx, self._snapshot.places
        if cx.heap.persistent:
            persistence.initialize(cx, self._stand_in)
        for home in cx.heap.persistent.values():
            place = places.get(id(home.item), len(self._snapshot.nodes) + home.slot)
            if place not in self._snapshot.inputs:
                self._track(cx.heap.resolve(cx, Known(home.item)), place, id(home.item) in places)
        for key in cx.compilation.supplied:
            if (cell := cx.compilation.rebound.get(key)) is not None:
                objects.write(cx, Known(cell), "value", cx.compilation.supplied[key])
        for owner, label, at in self._plan.stored:
            if isinstance(label, str):
                objects.write(cx, Known(owner), label, self.value(at))
            else:
                row = list(owner).index(label[0]) if isinstance(label, tuple) else label
                column = objects.columns_of(type(owner))[-1]
                storage.set_row(cx, Known(owner), column, Index.of(row), self.value(at))

    def _stand_in(self, item: object) -> Abstract:
        place = self._snapshot.places.get(id(item))
        return Known(item) if place is None else self.value(place)

    def value(self, at: int) -> Abstract:
        at = self._plan.first(at)
        if at not in self._made:
            self._made[at] = self._make(at) if at in self._plan.remade else Known(self._snapshot.nodes[at][0])
        return self._made[at]

    def _make(self, at: int) -> Abstract:
        cx, item, token = self._cx, self._snapshot.nodes[at][0], self._snapshot.tokens[at]
        if isinstance(token, ArrayInput):
            return cx.capture(item)
        if at in self._snapshot.inputs:
            if (number := self._ambient.number(at)) is not None:
                return number
            self.read.append(at)
            made = self._read(token, at, ())
            return self.mutable.setdefault(at, made) if isinstance(made, Heap) else made
        labels = ((self._snapshot.nodes[part][2], part) for part in self._plan.parts[at])
        parts = {label: self.value(part) for label, part in labels if label not in ("__class__", None)}
        if _is_mutable(item):
            return self._mutable(item, parts, at)
        if isinstance(item, tuple):
            return Tuple(tuple(parts.values()), type(item))
        if isinstance(item, Jitted):
            return parts["function"]
        if isinstance(item, types.MethodType):
            return bound_method(*parts.values())
        named = {label[0]: part for label, part in parts.items() if isinstance(label, tuple)}
        if isinstance(item, functools.partial):
            first = Tuple(tuple(parts[position] for position in range(len(item.args))))
            return cx.call(Known(functools.partial), [parts["func"], *first.items], named)
        if isinstance(item, types.FunctionType):
            cells = {name: parts[name] for name in item.__code__.co_freevars}
            return functions.closure_over(functions.definition_of(cx, Known(item)), cells, named)
        return Struct(type(item), tuple(parts), tuple(parts.values()))

    def _mutable(self, item: Any, parts: dict[Any, Abstract], at: int) -> Abstract:
        cx, made = self._cx, objects.create(self._cx, type(item), at)
        for label, part in parts.items():
            if isinstance(label, str):
                objects.write(cx, made, label, part)
            else:
                cx.run(_ADD[type(item)], made, *map(Known, label if isinstance(label, tuple) else ()), part)
        self._track(made, at, is_given=True)
        return made

    def _track(self, made: Abstract, place: int, is_given: bool) -> None:
        self.mutable[place] = made
        if isinstance(made, Static):
            self._cx.dissolved_arguments[made.key] = place
        elif isinstance(made, Heap):
            self._identify(made, place, Index.of(forms.identity_of_place(place) if is_given else 0))

    def _identify(self, made: Heap, place: int, identity: Index) -> None:
        heap = self._cx.heap
        heap.layout(made.site).arguments.add((self._cx.name, place))
        heap.widen(self._cx, made.site, "<identity>", kinds.INT)
        ((slot, _),) = heap.layout(made.site).slots()["<identity>"]
        self._cx.builder.set_field(made.record, slot, identity)

    def _leaf(self, type_: schema.Type) -> Abstract:
        return ArgumentReader(self._cx, {}).read_all([type_])[0]

    def _read(self, pattern: Any, place: int, where: tuple[int, ...]) -> Abstract:
        """A value of `tables.wire_type(pattern)`."""
        cx = self._cx
        if not isinstance(pattern, tables.Rows | tables.Record):
            return self._leaf(pattern)
        made = None
        if tables.has_identity(pattern):
            made = objects.allocate(cx, pattern.cls, (cx.name, place, where))
            self._identify(made, place, forms.identity_of_member(index_of(cx, self._leaf(schema.INT))))
        if isinstance(pattern, tables.Rows):

            def add(_: Index) -> None:
                assert made is not None
                row = self._read(pattern.item, place, (*where, 0))
                cx.run(_ADD[pattern.cls], made, *(cx.items(row) or () if pattern.cls is dict else [row]))

            count = as_index(index_of(cx, self._leaf(schema.INT)))
            if pattern.item is not None:
                loops.repeat(cx, count, add)
        else:
            items = tuple(self._read(item, place, (*where, at)) for at, item in enumerate(pattern.items))
            if pattern.names is None:
                return Tuple(items, pattern.cls)
            if made is None:
                return Struct(pattern.cls, pattern.names, items)
            for name, item in zip(pattern.names, items):
                objects.write(cx, made, name, item)
        assert made is not None
        return made
