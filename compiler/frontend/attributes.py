"""Reading and writing attributes, with Python's order of lookup and its descriptors."""

from __future__ import annotations

import builtins
import difflib
import enum
import functools
import types
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from msc.compiler import library
from msc.compiler.frontend import (
    attempts,
    classes,
    exceptions,
    folding,
    functions,
    handlers,
    kinds,
    local_classes,
    objects,
    variables,
)
from msc.compiler.frontend.classes import MISSING, is_numeric
from msc.compiler.frontend.models import parameters
from msc.compiler.frontend.numeric import protocol as numeric
from msc.compiler.frontend.sources import is_foreign
from msc.compiler.frontend.unions import dispatch, narrow, satisfies, split
from msc.compiler.frontend.values import (
    NONE,
    UNBOUND,
    Abstract,
    Heap,
    Known,
    Static,
    Struct,
    Union,
    bound_method,
    normalised,
)
from msc.compiler.ir.nodes import Effect, Operand
from msc.compiler.library.python import errors, namespaces

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_METHODS = (
    *(types.FunctionType, types.MethodDescriptorType, types.WrapperDescriptorType),
    *(type(functools.cache(len)), type(np.random.Generator.random)),
)
_SLOTS = (types.GetSetDescriptorType, types.MemberDescriptorType)
Fallback = Callable[[], Abstract]


def suggestion(name: str, candidates: Iterable[str]) -> str | None:
    near = difflib.get_close_matches(name, [c for c in candidates if c.isidentifier()], n=1)
    return f"did you mean `{near[0]}`?" if near else None


def get(cx: Interpreter, owner: Abstract, name: str, missing: Fallback | None = None) -> Abstract:
    """`owner.name`, or `missing()` where there is none."""
    if isinstance(owner, Union):
        return dispatch(cx, owner, lambda option: get(cx, option, name, missing))
    absent = missing or (lambda: _reject_missing(cx, owner, name))
    match owner:
        case Struct(builtins.super, _, items):
            return split(cx, items, lambda after, receiver: _of_super(cx, after, receiver, name, absent))
        case Struct() if handlers.is_caught(owner):
            return handlers.attribute(cx, owner, name, absent)
        case Struct(builtins.type):
            return _of_class(cx, owner, name, absent)
        case Struct(types.FunctionType) if name != "__class__":
            return functions.closure_attribute(cx, owner, name, absent)
        case Known(types.FunctionType() as function) if (id(vars(function)), name) in cx.compilation.rebound:
            return unless_unbound(cx, variables.read_namespace(cx, vars(function), name) or UNBOUND, absent)
        case Static(_, cls) if cls in objects.ITERATORS and name in ("send", "throw", "close", "__next__", "__iter__"):
            cx.move_to_heap(owner)
        case Known(types.ModuleType() as module):
            return variables.read_namespace(cx, vars(module), name) or _of_foreign(cx, module, name, absent)
        case Known(type()):
            return _of_class(cx, owner, name, absent)
    if (own := parameters.own_attribute(cx, owner, name)) is not None:
        return own
    if name == "__class__":
        return class_of(cx, owner)
    if name == "__dict__" and classes.has_instance_dict(classes.type_of(owner)):
        return cx.run(namespaces.Attributes, owner)
    if is_numeric(owner) or (isinstance(owner, Known) and isinstance(owner.value, np.generic)):
        if (found := numeric.getattr(cx, owner, name)) is not None:
            return normalised(found)
        if not hasattr(classes.type_of(owner), name):
            return absent()
    return _of_instance(cx, owner, name, absent)


def class_of(cx: Interpreter, value: Abstract) -> Abstract:
    cls = classes.type_of(value)
    if (record := handlers.record_of(value)) is not None and cls is not type:
        return handlers.caught(record, type)
    if cls is namespaces.Attributes and not cx.frame.in_library:
        return Known(dict)
    if local_classes.is_dynamic(cx, cls):
        return objects.read(cx, value, local_classes.CLASS)
    if not cx.frame.in_library and (cls in objects.ITERATORS or cls.__module__.startswith(library.__name__)):
        cx.error("the type of an iterator or a view is not available in compiled code", "use `isinstance` or `hasattr`")
    return Known(cls)


def _of_foreign(cx: Interpreter, item: object, name: str, absent: Fallback) -> Abstract:
    found = folding.evaluate(cx, lambda: getattr(item, name, MISSING))
    return absent() if found is MISSING else Known(found)


def unless_unbound(cx: Interpreter, value: Abstract, otherwise: Fallback) -> Abstract:
    if value is UNBOUND:
        return otherwise()
    earlier = len(cx.problems)
    found = cx.fork(satisfies(cx, value, lambda option: option is UNBOUND), otherwise, lambda: narrow(cx, value))
    cx.forgive(earlier)
    return found


def _class_variable(cx: Interpreter, owner: Abstract, cls: type, name: str, otherwise: Fallback) -> Abstract:
    """An attribute of `cls` that compiled code assigns, as `owner` sees it, which is the class or an instance."""

    def bound(value: Abstract) -> Abstract:
        if isinstance(value, Union):
            return replace(value, options=tuple(map(bound, value.options)))
        is_function = isinstance(value, Known | Struct) and classes.type_of(value) is types.FunctionType
        return bound_method(value, owner) if is_function and local_classes.real(owner) is not cls else value

    def search(bases: Sequence[type]) -> Abstract:
        if not bases:
            return otherwise()
        own = UNBOUND
        if local_classes.is_dynamic(cx, bases[0]):
            own = objects.read(cx, local_classes.namespace_of(cx, owner, bases[0]), name)
        elif (cell := cx.compilation.rebound.get((id(bases[0]), name))) is not None:
            own = objects.read(cx, Known(cell), "value")
        return unless_unbound(cx, bound(own), lambda: otherwise() if name in vars(bases[0]) else search(bases[1:]))

    return search(cls.__mro__) if cx.compilation.rebound or cx.heap.with_attributes else otherwise()


def _of_class(cx: Interpreter, owner: Abstract, name: str, absent: Fallback) -> Abstract:
    cls = local_classes.real(owner)
    assert cls is not None
    member = classes.class_attribute(cls, name)
    if isinstance(member, classmethod):
        return bound_method(Known(member.__func__), owner)
    if classes.is_model_class(type(member)) and hasattr(member, "__get__"):
        return cx.call(get(cx, Known(member), "__get__"), [NONE, owner])
    if member is MISSING and classes.is_model_class(type(cls)) and not hasattr(type, name):
        return _class_variable(cx, owner, cls, name, lambda: _of_instance(cx, owner, name, absent))
    return _class_variable(cx, owner, cls, name, lambda: _of_foreign(cx, cls, name, absent))


def _of_super(cx: Interpreter, after: Abstract, receiver: Abstract, name: str, absent: Fallback) -> Abstract:
    start, cls = local_classes.real(after), local_classes.real(receiver)
    is_class = cls is not None and start in cls.__mro__
    cls = cls if cls is not None and is_class else classes.type_of(receiver)
    member = classes.class_attribute(cls, name, start)
    if is_class and isinstance(member, classmethod):
        return bound_method(Known(member.__func__), receiver)
    return absent() if member is MISSING else _bind(cx, member, receiver, cls, name)


def _of_instance(cx: Interpreter, owner: Abstract, name: str, absent: Fallback) -> Abstract:
    cls = classes.type_of(owner)
    member = classes.class_attribute(cls, name)

    def from_class() -> Abstract:
        is_default = issubclass(cls, BaseException) and name in errors.ATTRIBUTES and isinstance(member, _SLOTS)
        if is_default and not isinstance(owner, Known):
            return cx.run(errors.ATTRIBUTES[name], owner)
        if member is not MISSING and (isinstance(owner, Known) or not isinstance(member, types.MemberDescriptorType)):
            return _bind(cx, member, owner, cls, name)
        is_protocol = cx.frame.in_library and name.startswith("__")  # which CPython looks up on the class
        if (
            classes.is_model_class(cls)
            and not is_protocol
            and (hook := special_method(cx, owner, "__getattr__")) is not None
        ):
            return cx.call(hook, [Known(name)])
        return _of_foreign(cx, owner.value, name, absent) if isinstance(owner, Known) else absent()

    if isinstance(member, property) and classes.is_model_class(cls) and hasattr(cls, "__getattr__"):
        return attempts.protect(cx, set(), from_class, lambda record: _ask_hook(cx, owner, name, record))
    if isinstance(member, property) or (hasattr(member, "__set__") and classes.is_model_class(type(member))):
        return from_class()
    return unless_unbound(
        cx, _own_field(cx, owner, cls, name), lambda: _class_variable(cx, owner, cls, name, from_class)
    )


def _ask_hook(cx: Interpreter, owner: Abstract, name: str, exception: Operand) -> Abstract:
    """A property has raised. If that was an `AttributeError`, `__getattr__` has its turn."""
    return cx.fork(
        handlers.matches(cx, exception, Known(AttributeError)),
        lambda: cx.call(get(cx, owner, "__getattr__"), [Known(name)]),
        lambda: exceptions.reraise(cx, exception),
    )


def _own_field(cx: Interpreter, owner: Abstract, cls: type, name: str) -> Abstract:
    if isinstance(owner, Static | Heap) or (isinstance(owner, Known) and classes.is_mutable(owner.value)):
        return objects.read(cx, owner, name)
    if isinstance(owner, Known):
        return UNBOUND if name not in getattr(owner.value, "__dict__", ()) else Known(vars(owner.value)[name])
    if (found := kinds.parts(owner)) is None:
        return UNBOUND
    names = getattr(cls, "_fields", ()) if found[1] is None else found[1]
    return found[2][names.index(name)] if name in names else UNBOUND


def _bind(cx: Interpreter, member: Any, owner: Abstract, cls: type, name: str) -> Abstract:
    """A class's attribute as an instance sees it."""
    if isinstance(member, _METHODS):
        return bound_method(Known(member), owner)
    if isinstance(member, staticmethod):
        return Known(member.__func__)
    if isinstance(member, classmethod | types.ClassMethodDescriptorType):
        own = class_of(cx, owner) if local_classes.is_dynamic(cx, cls) else Known(cls)
        return bound_method(Known(getattr(member, "__func__", member)), own)
    if isinstance(member, property) and isinstance(member.fget, types.FunctionType) and not is_foreign(member.fget):
        return cx.call(Known(member.fget), [owner])
    if isinstance(member, functools.cached_property) and classes.is_model_class(cls):
        if isinstance(owner, Struct):
            cx.heap.box(cls)
        emitted = len(cx.builder.scope.ops)
        value = cx.call(Known(member.func), [owner])
        if isinstance(owner, Static | Heap) or not classes.is_frozen(cls):
            objects.write(cx, owner, name, value)
        elif isinstance(value, Static | Heap) or any(op.effects & Effect.IO for op in cx.builder.scope.ops[emitted:]):
            cx.error(f"`{name}` can't be cached on a frozen object from the top level", "read it once at the top level")
        return value
    if not hasattr(type(member), "__get__") or isinstance(member, enum.Enum):
        return Known(member)
    if classes.is_model_class(type(member)):
        return cx.call(get(cx, Known(member), "__get__"), [owner, Known(cls)])
    if isinstance(owner, Known):
        return _of_foreign(cx, owner.value, name, lambda: _reject_missing(cx, owner, name))
    unsupported(cx, cls, name)


def unsupported(cx: Interpreter, cls: type, name: str) -> NoReturn:
    hint = "use `raise ... from error`, and `__cause__`" if name == "__context__" else None
    cx.error(f"`{cls.__name__}.{name}` is not supported", hint)


def special_method(cx: Interpreter, owner: Abstract, name: str) -> Abstract | None:
    """The bound method that an operator uses, which is looked up on the class alone."""
    cls = classes.type_of(owner)
    member = classes.class_attribute(cls, name)
    if member is MISSING or member is None or member is vars(object).get(name):
        return None
    return _bind(cx, member, owner, cls, name)


def _reject_missing(cx: Interpreter, owner: Abstract, name: str) -> NoReturn:
    cls = classes.type_of(owner)
    names = dir(owner.value if isinstance(owner, Known) else cls)
    names += cx.store.entries[owner.key] if isinstance(owner, Static) else ()
    names += cx.heap.layout(owner.site).kinds if isinstance(owner, Heap) else ()
    subject = f"'{cls.__name__}' object"
    if isinstance(owner, Known) and isinstance(owner.value, types.ModuleType | type):
        subject = f"{'type object' if isinstance(owner.value, type) else 'module'} '{owner.value.__name__}'"
    cx.reject(AttributeError, f"{subject} has no attribute '{name}'", suggestion(name, names))


def put(cx: Interpreter, owner: Abstract, name: str, value: Abstract, hooks: bool = True) -> None:
    """`owner.name = value`; `del owner.name` if the value is `UNBOUND`. Without `hooks`, as `object` does it."""
    if isinstance(owner, Union):
        dispatch(cx, owner, lambda option: put(cx, option, name, value, hooks))
        return
    cls, given = classes.type_of(owner), [] if value is UNBOUND else [value]
    member = classes.class_attribute(cls, name)
    if name in ("__class__", "__dict__"):
        cx.error(f"assigning to `{name}` is not supported", "set the attributes, or make a new object")
    if handlers.is_caught(owner):
        handlers.assign(cx, owner, name, value)
    elif is_numeric(owner) and name == "data" and given and parameters.own_attribute(cx, owner, name):
        cx.call(get(cx, owner, "set_data"), given)
    elif is_numeric(owner):
        split(cx, [value], lambda option: numeric.setattr(cx, owner, name, option), deep=True)
    elif isinstance(owner, Struct) and cls is types.FunctionType:
        objects.write(cx, functions.namespace_of(cx, owner), name, value)
    elif (made := local_classes.real(owner)) in cx.compilation.class_statements:
        objects.write(cx, local_classes.namespace_of(cx, owner, made), name, value)
    elif isinstance(owner, Known) and isinstance(owner.value, types.ModuleType | types.FunctionType):
        variables.write_namespace(cx, vars(owner.value), name, value)
    elif isinstance(owner, Known) and isinstance(owner.value, type) and classes.is_model_class(owner.value):
        variables.write_namespace(cx, owner.value, name, value)
    elif hooks and isinstance(hook := classes.class_attribute(cls, _HOOKS[bool(given)]), types.FunctionType):
        cx.run(hook, owner, Known(name), *given)
    elif isinstance(member, property):
        if (setter := member.fset if given else member.fdel) is None:
            cx.reject(AttributeError, f"property '{name}' of '{cls.__name__}' object has no setter")
        cx.run(setter, owner, *given)
    elif hasattr(member, "__set__") and classes.is_model_class(type(member)):
        cx.call(get(cx, Known(member), "__set__" if given else "__delete__"), [owner, *given])
    elif _accepts(cx, owner, cls, member):
        if not given:
            unless_unbound(cx, objects.read(cx, owner, name), lambda: _reject_missing(cx, owner, name))
        objects.write(cx, owner, name, value)
    elif isinstance(owner, Known) and hasattr(owner.value, "__dict__") and not isinstance(owner.value, tuple):
        cx.error(f"assigning to an attribute of a `{cls.__name__}` is not supported")
    else:
        cx.reject(AttributeError, f"can't set attribute '{name}' of '{cls.__name__}' object")


_HOOKS = ("__delattr__", "__setattr__")


def _accepts(cx: Interpreter, owner: Abstract, cls: type, member: Any) -> bool:
    if not (isinstance(owner, Static | Heap) or (isinstance(owner, Known) and classes.is_mutable(owner.value))):
        return False
    return cx.frame.in_library or cls.__dictoffset__ != 0 or isinstance(member, types.MemberDescriptorType)
