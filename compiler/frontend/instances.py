"""Calling a class: plain instances, dataclasses, named tuples and enums."""

from __future__ import annotations

import ast
import dataclasses
import enum
import inspect
import types
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from msc.compiler.frontend import calls, classes, exceptions, objects
from msc.compiler.frontend.binding import Parameters
from msc.compiler.frontend.scopes import own_nodes
from msc.compiler.frontend.values import NONE, Abstract, Heap, Known, Static, Struct, Tuple
from msc.compiler.library.python import records

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_BUILT_IN_BASES = (*classes.CONTAINERS, BaseException, types.SimpleNamespace)


def instantiate(cx: Interpreter, cls: Any, args: Sequence[Abstract], kwargs: Mapping[str, Abstract]) -> Abstract:
    if issubclass(cls, enum.Enum):
        return cx.call(Known(records.enum_member), [Known(cls), *args], kwargs)
    if issubclass(cls, tuple) and classes.is_generated(cls.__new__):
        fields = dataclasses.replace(Parameters.of_function(cls.__new__), function=cls.__name__)
        return Tuple(tuple(fields.bind(cx, [NONE, *args], kwargs).values())[1:], cls)
    if not (classes.is_model_class(cls) or issubclass(cls, _BUILT_IN_BASES) or cls is object):
        calls.refuse(cx, cls)
    _check_ordinary(cx, cls)
    made: Static | Heap
    if exceptions.has_payload(cx, cls):
        made = objects.allocate(cx, cls, (*exceptions.PAYLOAD, cls))
    else:
        # A copy of a heap container would end up there too; going at once saves an attempt.
        is_copy = cls in classes.CONTAINERS and any(isinstance(a, Heap) and objects.columns_of(a.cls) for a in args)
        made = objects.create(cx, cls, on_heap=is_copy)
    if issubclass(cls, BaseException):
        objects.write(cx, made, "args", Tuple(tuple(args)))
    initializer = classes.class_attribute(cls, "__init__")
    if initializer is not object.__init__ and (exceptions.has_attributes(cls) or not issubclass(cls, BaseException)):
        cx.call(Known(initializer), [made, *args], kwargs)
    elif kwargs or (args and not issubclass(cls, BaseException)):
        cx.reject(TypeError, f"{cls.__name__}() takes no {'keyword ' * bool(kwargs)}arguments")
    if classes.is_frozen(cls) and isinstance(made, Static) and cls not in cx.heap.boxed:
        contents = cx.store.entries[made.key]
        return Struct(cls, tuple(contents), tuple(contents.values()))
    return made


def _check_ordinary(cx: Interpreter, cls: type) -> None:
    if inspect.isabstract(cls):
        cx.reject(TypeError, f"Can't instantiate abstract class {cls.__name__}")
    for name in ("__new__", "__del__", "__getattribute__"):
        method = classes.class_attribute(cls, name)
        if isinstance(getattr(method, "__func__", method), types.FunctionType):
            cx.error(f"`{cls.__name__}` defines `{name}`, which is not supported")
    if isinstance(classes.class_attribute(type(cls), "__call__"), types.FunctionType):
        cx.error(f"the metaclass of `{cls.__name__}` defines `__call__`, which is not supported")
    if issubclass(cls, (*classes.NUMBERS, str, bytes, tuple, frozenset)) or hasattr(cls, "__array_interface__"):
        cx.error(f"making a `{cls.__name__}` is not supported, as it extends an immutable type or an array")


def call_generated(cx: Interpreter, method: Any, args: Sequence[Abstract], kwargs: Mapping[str, Abstract]) -> Abstract:
    """A method that `dataclasses` wrote."""
    if method.__name__ != "__init__":
        if method.__name__ not in records.GENERATED:
            cx.error(f"can't read the source of `{method.__qualname__}`", "define it with a plain `def`, in a file")
        return cx.call(Known(records.GENERATED[method.__name__]), args, kwargs)
    owner: Any = next(base for base in classes.type_of(args[0]).__mro__ if vars(base).get("__init__") is method)
    bound = Parameters.of_function(method).bind(cx, args, kwargs)
    fields = dataclasses.fields(owner)
    for field in fields:
        value = bound.pop(field.name, None)
        left_out = value is None or (isinstance(value, Known) and repr(type(value.value)).endswith("FACTORY_CLASS'>"))
        if left_out and field.default_factory is not dataclasses.MISSING:
            value = cx.call(Known(field.default_factory))
        elif left_out and field.default is not dataclasses.MISSING:
            value = Known(field.default)
        if value is not None:
            objects.write(cx, args[0], field.name, value)
    if hasattr(owner, "__post_init__"):
        cx.call(Known(classes.class_attribute(classes.type_of(args[0]), "__post_init__")), list(bound.values()))
    return NONE


def always_has(cx: Interpreter, cls: type, name: str) -> bool:
    """Whether the field is set before any code can read it. Other fields of a heap object carry a tag."""
    if cls is types.CellType or (objects.columns_of(cls) and not classes.is_model_class(cls)):
        return True
    return name in _initialised(cx, cls, None)[0] or (issubclass(cls, BaseException) and name == "args")


def _initialised(cx: Interpreter, cls: Any, after: type | None) -> tuple[set[str], bool]:
    """The fields that `__init__` assigns before it shows the object to anyone, and whether it never does."""
    method = classes.class_attribute(cls, "__init__", after)
    if not isinstance(method, types.FunctionType):
        return set(), True
    owner = next(base for base in cls.__mro__ if vars(base).get("__init__") is method)
    if classes.is_generated(method):
        given = (f for f in dataclasses.fields(owner) if f.init or f.default_factory is not dataclasses.MISSING)
        return {field.name for field in given}, not hasattr(owner, "__post_init__")
    scope = cx.compilation.sources.scope_of(method.__code__)
    fields: set[str] = set()
    if scope is None or not scope.parameters or scope.parameters[0] in scope.cells:
        return fields, False
    for statement in scope.body:
        nodes = list(own_nodes([statement]))
        uses = [n for n in nodes if isinstance(n, ast.Name) and n.id in (scope.parameters[0], "super")]
        own = [n for n in nodes if isinstance(n, ast.Attribute) and n.value in uses]
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("super")), "__init__"))) if len(uses) == 1:
                inherited, complete = _initialised(cx, cls, owner)
                fields |= inherited
                if complete:
                    continue
        is_assignment = isinstance(statement, ast.Assign | ast.AnnAssign)
        hidden = all(n.attr in fields or isinstance(n.ctx, ast.Store) for n in own) and len(own) == len(uses)
        if not hidden or any(isinstance(n, ast.Return) for n in nodes):
            return fields, False
        fields.update(n.attr for n in own if is_assignment)
    return fields, True
