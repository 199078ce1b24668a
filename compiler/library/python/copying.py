"""`copy`."""

import collections
import copy
import enum
import inspect
import types
from typing import Any

import numpy as np

import msc
from msc.compiler.frontend import classes
from msc.compiler.frontend.reflection import blank_like, copy_fields, each_option
from msc.compiler.frontend.storage import identity
from msc.compiler.library.python.marks import Unsupported, replaces

_UNCHANGING = (int, float, complex, str, bytes, range, type, np.generic, enum.Enum, types.FunctionType, types.NoneType)
_HOOKS = ("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__")


@msc.constexpr
def _require_plain_instance(cls: type) -> None:
    is_plain = classes.is_model_class(cls) and not issubclass(cls, (*classes.CONTAINERS, BaseException))
    if not (is_plain or cls is types.SimpleNamespace) or any(inspect.isfunction(getattr(cls, n, 0)) for n in _HOOKS):
        raise NotImplementedError(f"a `{cls.__name__}` can't be copied by the `copy` module here: write the copy out")


def _instance(value: Any, convert: Any) -> Any:
    _require_plain_instance(type(value))
    return copy_fields(value, blank_like(value), convert)


def _shallow(value: Any) -> Any:
    if isinstance(value, (*_UNCHANGING, tuple, frozenset)):
        return value
    if isinstance(value, np.ndarray):
        return value.copy(order="K")
    if hasattr(value, "__copy__"):
        return value.__copy__()
    return value.copy() if type(value).__module__ in ("builtins", "collections") else _instance(value, lambda it: it)


@replaces(copy.copy)
def shallow_copy(x: Any) -> Any:
    return each_option(_shallow, x)


def _note_first_visit(value: Any, seen: set[int]) -> None:
    if identity(value) in seen:
        raise Unsupported(f"msc can't deepcopy a structure that holds the same {type(value).__name__} twice")
    seen.add(identity(value))


@msc.constexpr
def _has_identity(cls: type) -> bool:
    return not classes.is_frozen(cls) and not issubclass(cls, tuple | frozenset)


def _deep(value: Any, seen: set[int]) -> Any:
    cls = type(value)

    def inner(item: Any) -> Any:
        return each_option(_deep, item, seen)

    if isinstance(value, _UNCHANGING):
        return value
    if isinstance(value, np.ndarray):
        return value.copy(order="K")
    if _has_identity(cls):
        _note_first_visit(value, seen)
    if hasattr(value, "__deepcopy__"):
        return value.__deepcopy__({})
    if isinstance(value, tuple):
        items = [inner(item) for item in value]
        return tuple(items) if cls is tuple else cls(*items)
    if cls is list or cls is set or cls is frozenset or cls is bytearray:
        return cls([inner(item) for item in value])
    if cls is collections.deque:
        return cls([inner(item) for item in value], value.maxlen)
    if not isinstance(value, dict) or cls.__module__ not in ("builtins", "collections"):
        return _instance(value, inner)
    result = cls(value.default_factory) if isinstance(value, collections.defaultdict) else cls()
    for key, item in value.items():
        result[inner(key)] = inner(item)
    return result


@replaces(copy.deepcopy)
def deep_copy(x: Any, memo: Any = None) -> Any:
    return each_option(_deep, x, set())
