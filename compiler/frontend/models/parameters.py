"""Parameters in compiled code: each is one global, named by the path that leads to it from the model's globals."""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from msc.compiler.diagnostics import Location, Note
from msc.compiler.frontend import classes
from msc.compiler.frontend.sources import is_foreign
from msc.compiler.frontend.values import Abstract, Array, Known, bound_method
from msc.parameters import Parameter, items_of, walk

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


class ParameterNames:
    """Names the parameters that one build uses. A name doesn't depend on which of the others are used."""

    def __init__(self, model_globals: object) -> None:
        self._globals = model_globals
        self._paths: dict[int, tuple[str, str, object]] = {}
        self._taken: dict[str, tuple[str, Location | None]] = {}

    def claim(self, cx: Interpreter, parameter: Parameter) -> str:
        """The name of a parameter that is used here for the first time."""
        if id(parameter) not in self._paths:
            self._search(cx)
        unreached = parameter.name or f"parameter{len(self._taken)}"
        name, path, _ = self._paths.get(id(parameter), (unreached, unreached, parameter))
        if name in self._taken:
            other, place = self._taken[name]
            cx.error(
                f"two different parameters are named `{name}`: `{other}` and `{path}`",
                "give one another `name`, or none; to share a parameter, use the same object in both places",
                [Note(f"`{other}` is used here", place)],
            )
        self._taken[name] = path, cx.frame.location
        return name

    def _search(self, cx: Interpreter) -> None:
        """A path from the model file's globals is preferred."""
        frames = list(cx.frame.chain())[::-1]
        namespaces = [frame.globals for frame in frames if _is_models(frame.globals.get("__name__"))]
        closures = [{name: cell.value for name, cell in f.cells.items() if isinstance(cell, Known)} for f in frames]
        arguments = [value.value for frame in frames for value in frame.arguments if isinstance(value, Known)]
        for root in (self._globals, *namespaces, *closures, *arguments):
            for name, path, item in walk(root, _members):
                if isinstance(item, Parameter) and name:
                    self._paths.setdefault(id(item), (name, path, item))


def _is_models(module: object) -> bool:
    return isinstance(module, str) and module.partition(".")[0] != "msc"


def _members(item: Any) -> Iterable[tuple[str, object]]:
    match item:
        case dict() | list() | tuple():
            return [(key, part) for key, part in items_of(item) if not key.startswith("__")]
        case types.ModuleType():
            is_own = item.__name__.partition(".")[0] not in sys.stdlib_module_names and "-packages" not in str(
                vars(item).get("__file__")
            )
            return _members(vars(item)) if is_own and _is_models(item.__name__) else ()
        case types.FunctionType() if not is_foreign(item):
            cells = zip(item.__code__.co_freevars, item.__closure__ or ())
            return [*cells, *items_of(item.__defaults__), *items_of(item.__kwdefaults__)]
        case types.CellType():
            return [("", part) for part in classes.instance_fields(item).values()]
        case types.MethodType():
            return [("", item.__self__)]
        case functools.partial():
            return [("", item.func), *items_of(item.args), *items_of(item.keywords)]
        case type():
            return _members(dict(vars(item))) if classes.is_model_class(item) and _is_models(item.__module__) else ()
    if hasattr(type(item), "__msc_members__"):
        return list(item.__msc_members__())
    is_object = isinstance(item, types.SimpleNamespace) or classes.is_model_class(type(item))
    return classes.instance_fields(item).items() if is_object else ()


def tell_apart(cx: Interpreter, value: Abstract) -> None:
    """It matters whether the value is a parameter. If it may have been before a join, the analysis goes back."""
    compilation = cx.compilation
    if isinstance(value, Array) and cx.name in compilation.parameters_joined - compilation.parameters_apart:
        compilation.keep_parameters_apart(cx.name)
        cx.heap.restart()


def own_attribute(cx: Interpreter, owner: Abstract, name: str) -> Abstract | None:
    """An attribute that a parameter has and an array lacks."""
    if name in vars(Parameter) and not name.startswith("_"):
        tell_apart(cx, owner)
    if not (isinstance(owner, Known) and isinstance(owner.value, Parameter)):
        return None
    if name == "data":
        return owner
    member = classes.class_attribute(type(owner.value), name)
    if isinstance(member, types.FunctionType):
        return bound_method(Known(member), owner)
    return Known(getattr(owner.value, name)) if name in ("name", "label", "requires_grad", "sparse_grad") else None
