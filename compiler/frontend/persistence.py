"""The initializer: rebuilds on the heap the build-time objects that compiled code changes or searches."""

from __future__ import annotations

import collections
import types
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from msc.compiler.frontend import classes, loops, objects, storage, tables
from msc.compiler.frontend.values import UNBOUND, Abstract, Known
from msc.compiler.ir.index import Index
from msc.compiler.ir.types import RECORD
from msc.compiler.library.python import hashing, rows
from msc.compiler.primitives import memory

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


def initialize(cx: Interpreter, value_of: Callable[[Any], Abstract] = Known) -> None:
    """`value_of` gives what stands for a build-time object that a field holds."""
    (state,) = cx.builder.emit(memory.STATE, [], [RECORD])
    homes = list(cx.heap.persistent.values())
    made = [objects.allocate(cx, type(home.item), home.site) for home in homes]
    for home, owner in zip(homes, made):
        cx.builder.set_field(state, home.slot, owner.record)
    for home, owner in zip(homes, made):
        fields = {name: value_of(item) for name, item in classes.instance_fields(home.item).items()}
        for name, value in (fields or ({"value": UNBOUND} if isinstance(home.item, types.CellType) else {})).items():
            objects.write(cx, owner, name, value)
    cx.compilation.parts.initialize(cx)
    # Keys may hash by their fields, so containers come last.
    for home, owner in zip(homes, made):
        if isinstance(home.item, collections.deque):
            cx.run(collections.deque.__init__, owner, Known(tuple(home.item)), Known(home.item.maxlen))
        elif columns := objects.columns_of(owner.cls):
            cx.run(rows.resize, owner, Known(len(home.item)))
            for column in columns:
                _fill(cx, owner, column, home.item.values() if column == "#values" else home.item)
            if "#keys" in columns:
                cx.run(hashing.index_rows, owner)


def _fill(cx: Interpreter, owner: Abstract, column: str, source: Iterable[Any]) -> None:
    items = [Known(item) for item in source]
    if len(items) > 8 and tables.is_tabular(items):
        loops.repeat(
            cx, Index.of(len(items)), lambda i: storage.set_row(cx, owner, column, i, tables.look_up(cx, items, i))
        )
    else:
        for at, item in enumerate(items):
            storage.set_row(cx, owner, column, Index.of(at), item)
