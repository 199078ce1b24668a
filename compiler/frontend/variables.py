"""Reading and writing names: locals, cells, globals and builtins."""

from __future__ import annotations

import builtins
import types
from typing import TYPE_CHECKING, Any, NoReturn

from msc.compiler.frontend import attributes, generators, objects
from msc.compiler.frontend.unions import narrow, satisfies
from msc.compiler.frontend.values import NOTHING, UNBOUND, Abstract, Known, Union

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


def load(cx: Interpreter, name: str) -> Abstract:
    frame = cx.frame
    assert frame.scope is not None
    if name in frame.cells:
        value = objects.read(cx, frame.cells[name], "value")
    elif (local := cx.store.entries[frame.key].get(name)) is not None or name in frame.scope.locals:
        value = local or UNBOUND
    elif (found := read_namespace(cx, frame.globals, name)) is not None:
        value = found
    elif hasattr(builtins, name):
        return Known(getattr(builtins, name))
    else:
        known = [*frame.scope.locals, *frame.cells, *frame.globals, *dir(builtins)]
        cx.reject(NameError, f"name '{name}' is not defined", attributes.suggestion(name, known))
    if value is UNBOUND or value is NOTHING:
        _unbound(cx, name, certain=True)
    if isinstance(value, Union):
        cx.fork(satisfies(cx, value, lambda option: option is UNBOUND), lambda: _unbound(cx, name), lambda: None)
        if not frame.in_library:
            cx.union_names[value.tag] = frame.key, name
        return narrow(cx, value)
    return value


def _unbound(cx: Interpreter, name: str, certain: bool = False) -> NoReturn:
    fail = cx.reject if certain and cx.regions == 0 else cx.throw
    if cx.frame.scope is not None and name in cx.frame.scope.locals:
        fail(UnboundLocalError, f"cannot access local variable '{name}' where it is not associated with a value")
    fail(NameError, f"name '{name}' is not defined")


def store(cx: Interpreter, name: str, value: Abstract) -> None:
    frame = cx.frame
    assert frame.scope is not None
    generators.note_held(cx, value)
    if name in frame.cells:
        objects.write(cx, frame.cells[name], "value", value)
    elif name in frame.scope.locals:
        cx.store.set(frame.key, name, value)
        if not frame.in_library:
            cx.assignments.setdefault((frame.path, name), {})[frame.location] = value
        for mirror in frame.mirrors:
            if name in mirror:
                objects.write(cx, mirror[name], "value", value)
    else:
        write_namespace(cx, frame.globals, name, value)


def read_namespace(cx: Interpreter, namespace: dict[str, Any], name: str) -> Abstract | None:
    if (cell := cx.compilation.rebound.get((id(namespace), name))) is not None:
        return objects.read(cx, Known(cell), "value")
    supplied = cx.compilation.supplied.get((id(namespace), name))
    return supplied or (Known(namespace[name]) if name in namespace else None)


def write_namespace(cx: Interpreter, namespace: dict[str, Any] | type, name: str, value: Abstract) -> None:
    """Assigns a global or a class attribute. From then on it is a cell that lasts from call to call."""
    cell = cx.compilation.rebound.get((id(namespace), name))
    if cell is None:
        cell = cx.compilation.rebound[id(namespace), name] = types.CellType()
        if name in namespace if isinstance(namespace, dict) else hasattr(namespace, name):
            cell.cell_contents = namespace[name] if isinstance(namespace, dict) else getattr(namespace, name)
    objects.write(cx, Known(cell), "value", value)
