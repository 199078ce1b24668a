"""Questions about real Python classes and objects, answered at build time."""

from __future__ import annotations

import collections
import dataclasses
import enum
import sys
import types
from typing import Any

import numpy as np

from msc.compiler.frontend.models.stand_ins import stand_in_for
from msc.compiler.frontend.values import (
    Abstract,
    Array,
    Boxed,
    Heap,
    Known,
    Scalar,
    Slice,
    Static,
    Struct,
    Text,
    Tuple,
)

MISSING: Any = object()
NATIVE_PACKAGES = frozenset({"numpy", "scipy", "torch", "jax", "pandas", "sklearn"})
CONTAINERS = (list, dict, set, collections.deque, bytearray)
NUMBERS = (int, float, complex, np.number, np.bool_)
_READABLE = frozenset(
    {"collections.abc", "colorsys", "graphlib", "collections.ChainMap", "collections.UserDict", "collections.UserList"}
)
_IMMUTABLE_TYPE = 1 << 8  # the flag of a class that is written in C
_PYTHON_NUMBERS = {"b": bool, "i": int, "f": float, "c": complex}


def type_of(value: Abstract) -> type:
    match value:
        case Known():
            return type(value.value)
        case Scalar():
            return _PYTHON_NUMBERS[value.dtype.kind] if value.python else value.dtype.numpy.type
        case Array():
            return np.ndarray
        case Slice():
            return slice
        case Text() | Tuple() | Struct() | Static() | Heap() | Boxed():
            return value.cls
    raise AssertionError(f"{value} has no single type")


def is_numeric(value: Abstract) -> bool:
    """Whether operations on the value belong to `numeric`."""
    return isinstance(value, Scalar | Array) or (isinstance(value, Known) and isinstance(value.value, np.ndarray))


def class_attribute(cls: type, name: str, after: type | None = None) -> Any:
    """The attribute as its class holds it, unbound, or MISSING. `after` starts the search as `super()` does."""
    order = (stand_in_for(cls) or cls).__mro__
    for base in order if after is None else order[order.index(after) + 1 :]:
        if name in base.__dict__:
            return base.__dict__[name]
    return MISSING


def is_model_class(cls: type) -> bool:
    """Whether the class is written in Python that msc may interpret."""
    package = str((stand_in_for(cls) or cls).__module__).partition(".")[0]
    if cls.__flags__ & _IMMUTABLE_TYPE or package.startswith("_cython"):
        return False
    if package in sys.stdlib_module_names and package != "__main__":
        return is_readable(cls.__module__, cls.__qualname__)
    return package not in NATIVE_PACKAGES


def is_frozen(cls: type) -> bool:
    parameters = getattr(cls, "__dataclass_params__", None)
    return parameters is not None and bool(parameters.frozen)


def is_mutable(item: object) -> bool:
    """Whether compiled code could change the object, other than as an array."""
    if isinstance(item, (*CONTAINERS, types.CellType, types.SimpleNamespace)):
        return True
    immutable = isinstance(item, type | enum.Enum | tuple | str | int | float | np.ndarray)
    return not immutable and is_model_class(type(item)) and not is_frozen(type(item))


def is_users(cls: type) -> bool:
    """Whether it is a model's class, and not one of msc's own."""
    return is_model_class(cls) and not (stand_in_for(cls) or cls).__module__.startswith("msc.")


def is_other_sequence(cls: type) -> bool:
    """Whether NumPy reads the items of its instances one by one, though they are not lists, tuples or ranges."""
    is_indexed = all(isinstance(getattr(cls, name, None), types.FunctionType) for name in ("__len__", "__getitem__"))
    return issubclass(cls, collections.deque) or (
        is_indexed and is_users(cls) and not issubclass(cls, list | tuple | dict)
    )


def is_number(item: object) -> bool:
    return isinstance(item, NUMBERS) and not isinstance(item, enum.Enum | np.timedelta64)


def is_generated(function: object) -> bool:
    """Whether `dataclasses` wrote the method, which therefore has no source."""
    function = getattr(function, "__wrapped__", function)
    return isinstance(function, types.FunctionType) and function.__code__.co_filename == "<string>"


def instance_fields(item: object) -> dict[str, Any]:
    """The attributes that an instance holds itself, in its `__dict__` or its slots."""
    if isinstance(item, types.CellType):
        try:
            return {"value": item.cell_contents}
        except ValueError:
            return {}
    if isinstance(item, collections.defaultdict):
        return {"default_factory": item.default_factory}
    members = (pair for base in type(item).__mro__ if is_model_class(base) for pair in vars(base).items())
    slots = (name for name, member in members if isinstance(member, types.MemberDescriptorType))
    return {**{name: getattr(item, name) for name in slots if hasattr(item, name)}, **getattr(item, "__dict__", {})}


def field_names(cls: type) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(cls))


def has_instance_dict(cls: type) -> bool:
    return (
        cls.__dictoffset__ != 0 and (is_model_class(cls) or cls is types.SimpleNamespace) and not issubclass(cls, type)
    )


def is_readable(module: object, qualified_name: str) -> bool:
    """Whether a class or function of the standard library is plain Python that msc compiles from its source."""
    return module in _READABLE or f"{module}.{qualified_name.partition('.')[0]}" in _READABLE
