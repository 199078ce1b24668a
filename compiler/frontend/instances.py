"""Calling a class: plain instances, dataclasses, named tuples and enums."""

from __future__ import annotations

import ast
import dataclasses
import enum
import inspect
import types
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from msc.compiler.frontend import attributes, calls, classes, exceptions, local_classes, objects
from msc.compiler.frontend.binding import Parameters
from msc.compiler.frontend.scopes import own_nodes
from msc.compiler.frontend.unions import dispatch, narrow, satisfies
from msc.compiler.frontend.values import NONE, UNBOUND, Abstract, Heap, Known, Static, Struct, Tuple, make_struct
from msc.compiler.library.python import enums, records

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_UNSUPPORTED = {"__del__": "use a `with` block", "__getattribute__": "use `__getattr__` or properties"}
_BUILT_IN_BASES = (*classes.CONTAINERS, tuple, BaseException, types.SimpleNamespace)


def instantiate(cx: Interpreter, of: Abstract, args: Sequence[Abstract], kwargs: Mapping[str, Abstract]) -> Abstract:
    cls = _real(cx, of)
    if issubclass(cls, enum.Enum):
        return cx.call(Known(enums.member_of_value), [of, *args], kwargs)
    if (method := _written(type(cls), "__call__")) is not None:
        return cx.call(method, [of, *args], kwargs)
    return construct(cx, of, args, kwargs)


def _real(cx: Interpreter, of: Abstract) -> type:
    if (cls := local_classes.real(of)) is None:
        cx.reject(TypeError, f"'{cx.type_of(of).__name__}' object is not a class")
    return cls


def _written(cls: type, name: str) -> Abstract | None:
    """A method of the class, if it is written in Python."""
    method = classes.class_attribute(cls, name)
    method = getattr(method, "__func__", method)
    return Known(method) if isinstance(method, types.FunctionType) else None


def construct(cx: Interpreter, of: Abstract, args: Sequence[Abstract], kwargs: Mapping[str, Abstract]) -> Abstract:
    """What `type.__call__` does."""
    cls = _real(cx, of)
    if (method := _written(cls, "__new__")) is None:
        return _initialise(cx, _blank(cx, of, args), args, kwargs)

    def initialise(made: Abstract) -> Abstract:
        return _initialise(cx, made, args, kwargs) if issubclass(cx.type_of(made), cls) else made

    return dispatch(cx, cx.call(method, [of, *args], kwargs), initialise)


def new(cx: Interpreter, of: Abstract, args: Sequence[Abstract]) -> Abstract:
    """The `__new__` of a built-in class. Any code may see the instance before `__init__` has set its fields."""
    made = _blank(cx, of, args)
    if isinstance(made, Heap):
        for name in sorted(_initialised(cx, made.cls, None)[0]):
            objects.write(cx, made, name, UNBOUND)
    return made


def _blank(cx: Interpreter, of: Abstract, args: Sequence[Abstract]) -> Abstract:
    cls = _real(cx, of)
    _check_ordinary(cx, cls)
    if issubclass(cls, tuple):
        return dispatch(cx, cx.run(tuple, *args), lambda items: _as_instance(cx, items, cls))
    made: Abstract
    if exceptions.has_payload(cx, cls):
        made = objects.allocate(cx, cls, (*exceptions.PAYLOAD, cls))
    else:
        # A copy of a heap container would end up there too; going at once saves an attempt.
        is_copy = cls in classes.CONTAINERS and any(isinstance(a, Heap) and objects.columns_of(a.cls) for a in args)
        made = objects.create(cx, cls, on_heap=is_copy)
    if issubclass(cls, BaseException):
        objects.write(cx, made, "args", Tuple(tuple(args)))
    if isinstance(of, Struct):
        objects.write(cx, made, local_classes.CLASS, of)
    return made


def _as_instance(cx: Interpreter, items: Abstract, cls: type) -> Abstract:
    return Heap(items.record, cls, items.site) if isinstance(items, Heap) else Tuple(cx.items(items) or (), cls)


def _initialise(cx: Interpreter, made: Abstract, args: Sequence[Abstract], kwargs: Mapping[str, Abstract]) -> Abstract:
    cls = cx.type_of(made)
    initializer, is_error = classes.class_attribute(cls, "__init__"), issubclass(cls, BaseException)
    if initializer is not object.__init__ and (exceptions.has_attributes(cls) or not is_error):
        cx.call(Known(initializer), [made, *args], kwargs)
    elif (kwargs or (args and not is_error and not issubclass(cls, tuple))) and _written(cls, "__new__") is None:
        cx.reject(TypeError, f"{cls.__name__}() takes no {'keyword ' * bool(kwargs)}arguments")
    return _finished(cx, made)


def _finished(cx: Interpreter, made: Abstract) -> Abstract:
    if isinstance(made, Static) and classes.is_frozen(made.cls) and made.cls not in cx.heap.boxed:
        return make_struct(made.cls, **cx.store.entries[made.key])
    return made


def _check_ordinary(cx: Interpreter, cls: type) -> None:
    if not (classes.is_model_class(cls) or issubclass(cls, _BUILT_IN_BASES) or cls is object):
        calls.refuse(cx, cls)
    if inspect.isabstract(cls):
        cx.reject(TypeError, f"Can't instantiate abstract class {cls.__name__}")
    for name, instead in _UNSUPPORTED.items():
        if _written(cls, name) is not None:
            cx.error(f"`{cls.__name__}` defines `{name}`, which is not supported", instead)
    if issubclass(cls, (*classes.NUMBERS, str, bytes, frozenset)) or hasattr(cls, "__array_interface__"):
        message = f"making a `{cls.__name__}` is not supported, as it extends an immutable type or an array"
        cx.error(message, "keep the value in an attribute")


def copy_fields(cx: Interpreter, source: Abstract, target: Abstract, convert: Abstract) -> Abstract:
    def converted(value: Abstract) -> Abstract:
        return value if value is UNBOUND else cx.call(convert, [value])

    for name in objects.field_names(cx, source):
        value = objects.read(cx, source, name)
        objects.write(cx, target, name, dispatch(cx, value, converted) if name.isidentifier() else value)
    return _finished(cx, target)


def call_generated(cx: Interpreter, method: Any, args: Sequence[Abstract], kwargs: Mapping[str, Abstract]) -> Abstract:
    """A method that `dataclasses` or `namedtuple` wrote."""
    if method.__name__ == "__new__":
        cls = _real(cx, args[0])
        parameters = dataclasses.replace(Parameters.of_function(method), function=cls.__name__)
        return Tuple(tuple(parameters.bind(cx, args, kwargs).values())[1:], cls)
    if method.__name__ != "__init__":
        if method.__name__ not in records.GENERATED:
            cx.error(f"can't read the source of `{method.__qualname__}`", "define it with a plain `def`, in a file")
        return cx.call(Known(records.GENERATED[method.__name__]), args, kwargs)
    owner: Any = next(base for base in classes.type_of(args[0]).__mro__ if vars(base).get("__init__") is method)
    bound = Parameters.of_function(method).bind(cx, args, kwargs)
    fields = dataclasses.fields(owner)
    for field in fields:
        if (value := bound.pop(field.name, None)) is None and field.default is not dataclasses.MISSING:
            value = Known(field.default)
        elif field.default_factory is not dataclasses.MISSING:
            value = _or_made(cx, value, Known(field.default_factory))
        if value is not None and _is_intercepted(cx.type_of(args[0]), field.name):
            attributes.put(cx, args[0], field.name, value, hooks=not classes.is_frozen(owner))
        elif value is not None:
            objects.write(cx, args[0], field.name, value)
    if hasattr(owner, "__post_init__"):
        cx.call(Known(classes.class_attribute(classes.type_of(args[0]), "__post_init__")), list(bound.values()))
    return NONE


def _is_intercepted(cls: type, name: str) -> bool:
    """Whether assigning the attribute runs code of the model's."""
    member, hook = (classes.class_attribute(cls, each) for each in (name, "__setattr__"))
    has_hook = isinstance(hook, types.FunctionType) and not classes.is_generated(hook)
    return has_hook or (hasattr(member, "__set__") and not isinstance(member, types.MemberDescriptorType))


def _or_made(cx: Interpreter, value: Abstract | None, factory: Abstract) -> Abstract:
    def is_left_out(one: Abstract) -> bool:
        return isinstance(one, Known) and type(one.value).__module__ == dataclasses.__name__

    if value is None:
        return cx.call(factory)
    return cx.fork(satisfies(cx, value, is_left_out), lambda: cx.call(factory), lambda: narrow(cx, value))


def always_has(cx: Interpreter, cls: type, name: str) -> bool:
    """Whether the field is set before any code can read it. Other fields of a heap object carry a tag."""
    if (
        cls is types.CellType
        or not name.isidentifier()
        or (objects.columns_of(cls) and not classes.is_model_class(cls))
    ):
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
        names = {field.name for field in given}
        if any(_is_intercepted(cls, name) for name in names):
            return set(), False
        return names, not hasattr(owner, "__post_init__")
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
