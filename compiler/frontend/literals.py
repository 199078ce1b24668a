"""Makes a list or dict from items that are at hand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msc.compiler.frontend import objects
from msc.compiler.frontend.values import Abstract, Known, Static, Tuple

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


def new_list(cx: Interpreter, items: Sequence[Abstract], label: object = None) -> Abstract:
    made = objects.create(cx, list, label)
    if isinstance(made, Static):
        cx.store.set(made.key, "#items", Tuple(tuple(items)))
    elif len(items) > 8:
        cx.run(list.extend, made, Tuple(tuple(items)))
    else:
        for item in items:
            cx.run(list.append, made, item)
    return made


def new_dict(cx: Interpreter, pairs: Sequence[tuple[Abstract, Abstract]], label: object = None) -> Abstract:
    made = objects.create(cx, dict, label)
    names = {key.value: value for key, value in pairs if isinstance(key, Known) and type(key.value) in (str, int)}
    if isinstance(made, Static) and len(names) == len(pairs):
        cx.store.entries[made.key] = {"#keys": Tuple(tuple(map(Known, names))), "#values": Tuple((*names.values(),))}
    else:
        for key, value in pairs:
            cx.run(dict.__setitem__, made, key, value)
    return made
