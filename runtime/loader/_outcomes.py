"""Turns what a call leaves behind into Python's terms: exceptions, record classes and changes to arguments."""

from __future__ import annotations

import ast
import builtins
import collections
import contextlib
import copy
import importlib
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

_NUMPY_EXCEPTIONS: Mapping[str, type[BaseException]] = {
    "LinAlgError": np.linalg.LinAlgError,
    "AxisError": np.exceptions.AxisError,
}


class _Verbatim(str):
    """Text that is its own repr, for the key of a KeyError that is known only as text."""

    def __repr__(self) -> str:
        return str(self)


def _key_shown_as(text: str) -> object:
    with contextlib.suppress(SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        if repr(key := ast.literal_eval(text)) == text:
            return key
    return _Verbatim(text)


def kind_text(cls: type) -> str:
    """How an exception's record names its class: with its bases, up to the first built-in one."""
    names = []
    for base in cls.__mro__:
        names += [base.__name__] if issubclass(base, BaseException) else []
        if base.__module__ == "builtins":
            break
    return " ".join(names)


def convert_result(name: str, plain: Any) -> Any:
    """The object of the class `name` that `plain` holds the contents of."""
    match name.split():
        case ["defaultdict", factory]:
            return collections.defaultdict(_absent_factory if factory == "?" else _built_in(factory), plain)
        case ["range" | "slice"]:
            return getattr(builtins, name)(*plain)
        case ["bfloat16"]:
            return plain.view(importlib.import_module("ml_dtypes").bfloat16)
        case ["deque"]:
            return collections.deque(*plain)
    return _built_in(name)(plain)


def _built_in(name: str) -> Any:
    return getattr(builtins if hasattr(builtins, name) else collections, name)


def _absent_factory() -> NoReturn:
    raise RuntimeError("this defaultdict's factory is compiled into the model: use `get`, or set `default_factory`")


def sparse_result(cls: Any, data: Any, first: Any, second: Any, shape: tuple[int, int]) -> Any:
    return cls((data, (first, second)) if cls.__name__ == "coo_array" else (data, first, second), shape=shape)


class Classes:
    """The classes that stand for one model's records and exceptions, each made once."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._records: dict[tuple[str, tuple[str, ...]], type] = {}
        self._exceptions: dict[tuple[str, ...], type[BaseException]] = {}

    def record(self, name: str, keys: tuple[str, ...]) -> type:
        if (name, keys) not in self._records:
            cls: Any = collections.namedtuple("Record", keys, rename=True, module=self._module)  # type: ignore[misc]
            cls.__name__ = cls.__qualname__ = name
            for at, key in enumerate(keys):
                if not hasattr(cls, key):  # namedtuple renames a field that starts with an underscore
                    setattr(cls, key, getattr(cls, cls._fields[at]))
            self._records[name, keys] = cls
        return self._records[name, keys]

    def exception(self, kind: str, message: str, place: str) -> BaseException:
        """`kind` names the class, then its bases up to the first built-in one."""
        cls = self._exception_class(tuple(kind.split()))
        args = (_key_shown_as(message) if issubclass(cls, KeyError) else message,) if message else ()
        try:
            error = cls(*args)
        except TypeError:  # such as UnicodeDecodeError, whose own constructor wants more than a message
            plain = {"__init__": BaseException.__init__, "__str__": BaseException.__str__}
            error = type(cls.__name__, (cls,), {**plain, "__module__": cls.__module__})(*args)
        if place:
            error.add_note(f"raised at {place}")
        return error

    def _exception_class(self, names: tuple[str, ...]) -> type[BaseException]:
        if not names:
            return Exception
        known = _NUMPY_EXCEPTIONS.get(names[0]) or getattr(builtins, names[0], None)
        base = self._exception_class(names[1:]) if names[1:] else BaseException
        if isinstance(known, type) and issubclass(known, base):
            return known
        if names not in self._exceptions:
            self._exceptions[names] = type(names[0], (base if names[1:] else Exception,), {"__module__": self._module})
        return self._exceptions[names]


def write_back(given: Sequence[Any], positions: Sequence[int], finals: Sequence[Any]) -> None:
    """Gives the caller's lists, sets, dicts and records at `positions` the values that the call left in them.

    For an array, that is its shape.
    """
    seen: set[int] = set()
    for position, final in zip(positions, finals, strict=True):
        if not isinstance(given[position], np.ndarray):
            _updated(given[position], final, seen)
        elif given[position].shape != tuple(final):
            if twins := [at + 1 for at, other in enumerate(given) if other is given[position]][1:]:
                raise ValueError(
                    f"an array whose shape is assigned is passed twice, the second time as argument {twins[0]}"
                )
            given[position].shape = final


def _updated(old: Any, new: Any, seen: set[int]) -> Any:
    """`old` changed in place to equal `new`, or a replacement where it cannot change. Parts pair up by position."""
    is_record = hasattr(new, "_fields") and not isinstance(old, tuple) and all(hasattr(old, k) for k in new._fields)
    if not is_record and not any(isinstance(old, c) and isinstance(new, c) for c in (list, tuple, dict, set)):
        return new
    if id(old) in seen:
        old = copy.copy(old)
    seen.add(id(old))
    if is_record:
        return _updated_record(old, new, seen)
    if isinstance(old, list | tuple):
        # An added item is modelled on the last one, so that it gets the caller's record class.
        items = [_updated(old[min(at, len(old) - 1)], item, seen) if old else item for at, item in enumerate(new)]
        if isinstance(old, tuple):
            return old._make(items) if hasattr(old, "_make") else tuple(items)
        old[:] = items
    else:
        if isinstance(old, dict):
            new = {key: _updated(old.get(key), item, seen) for key, item in new.items()}
        old.clear()
        old.update(new)
    return old


def _updated_record(old: Any, new: Any, seen: set[int]) -> Any:
    if getattr(getattr(old, "__dataclass_params__", None), "frozen", False):
        old = copy.copy(old)
    for key, item in zip(new._fields, new, strict=True):
        object.__setattr__(old, key, _updated(getattr(old, key), item, seen))
    return old
