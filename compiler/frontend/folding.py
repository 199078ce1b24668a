"""Runs pure calls on constants at build time."""

from __future__ import annotations

import builtins
import dataclasses
import types
import warnings
from collections.abc import Callable, Container, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from msc.compiler.frontend import classes, literals
from msc.compiler.frontend.classes import MISSING
from msc.compiler.frontend.sources import is_library
from msc.compiler.frontend.values import Abstract, Known, Slice, Static, Struct, Tuple, make_tuple

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_PURE_BUILTINS = """abs all any ascii bin bool bytes chr complex divmod float format frozenset hex int issubclass len
    max min oct ord pow range repr round slice sorted str sum tuple"""
_PURE_NUMPY = "dtype finfo iinfo result_type issubdtype can_cast promote_types isdtype"
_PURE = frozenset(
    [id(getattr(builtins, name)) for name in _PURE_BUILTINS.split()]
    + [id(getattr(np, name)) for name in _PURE_NUMPY.split()]
    + [id(dataclasses.fields), id(dataclasses.is_dataclass)]
)
_PURE_MODULES = ("math", "cmath", "unicodedata")
_PURE_PACKAGES = ("numpy.polynomial", "scipy.linalg", "scipy.signal", "scipy.special", "json", "textwrap")
_IMMUTABLE = (int, float, complex, str, bytes, range, slice, tuple, np.dtype)
_ATOMS = frozenset({bool, int, float, complex, str, bytes, type(None), type(...), types.UnionType})


def is_pure(function: Any) -> bool:
    if id(function) in _PURE or getattr(function, "__module__", None) in _PURE_MODULES:
        return True
    owner = getattr(function, "__objclass__", None)
    if isinstance(function, types.BuiltinFunctionType):
        owner = function.__self__
        if isinstance(owner, type) and function.__name__ in ("__subclasses__", "mro"):
            return True
    return isinstance(owner, type) and issubclass(owner, _IMMUTABLE)


def is_pure_and_foreign(function: Any) -> bool:
    """Whether it is of a package that has no state, and that the library covers in part or not at all."""
    if isinstance(function, types.FunctionType):
        return f"{function.__module__}.".startswith(tuple(f"{package}." for package in _PURE_PACKAGES))
    return isinstance(function, np.ufunc) and not function.__name__.endswith("(vectorized)")


def is_plain(item: Any) -> bool:
    """Whether the object never changes, and no operation on it runs the model's code."""
    cls = type(item)
    if cls in _ATOMS or isinstance(item, np.generic | np.dtype):
        return True
    if cls is tuple or cls is frozenset:
        return all(map(is_plain, item))
    if cls is slice:
        return is_plain((item.start, item.stop, item.step))
    if cls is range:
        return not item[100_000:]
    return isinstance(item, type)


def constant(cx: Interpreter, value: Abstract) -> Any:
    """The object that the value is sure to equal, or MISSING. A dissolved container is copied."""
    match value:
        case Known(item):
            return MISSING if id(item) in cx.heap.persistent else item
        case Slice(start, stop, step):
            parts = constant(cx, Tuple((start, stop, step)))
            return MISSING if parts is MISSING else slice(*parts)
        case Tuple(items, cls):
            found = [constant(cx, item) for item in items]
            return MISSING if any(item is MISSING for item in found) else tuple.__new__(cls, found)
        case Struct(builtins.type, _, [Known(cls), *_]):
            return cls
        case Struct(cls, names, items) if cls is range or classes.is_frozen(cls):
            found = constant(cx, Tuple(items))
            return MISSING if found is MISSING else range(*found) if cls is range else _record(cls, names, found)
        case Static(key, cls) if cls in (list, set, dict):
            columns = constant(cx, Tuple(tuple(cx.store.entries[key].values())))
            return MISSING if columns is MISSING else dict(zip(*columns)) if cls is dict else cls(*columns)
    return MISSING


def _record(cls: type, names: Sequence[str], values: Sequence[Any]) -> object:
    made: object = object.__new__(cls)
    for name, value in zip(names, values):
        object.__setattr__(made, name, value)
    return made


def plain_constant(cx: Interpreter, value: Abstract) -> Any:
    """As `constant`, for plain objects and for lists, sets and dicts of them."""
    item = constant(cx, value)
    if type(item) in (list, set, dict):
        return item if is_plain(tuple(item.items() if isinstance(item, dict) else item)) else MISSING
    return item if is_plain(item) else MISSING


def _arrays_in(item: Any) -> list[Any]:
    if type(item) in (list, tuple, dict):
        return [array for part in (item.values() if type(item) is dict else item) for array in _arrays_in(part)]
    return [item] if type(item) is np.ndarray else []


def _new_arrays(result: Any, compute: Callable[[], Any]) -> set[int]:
    """The identities of the arrays in the result that each call makes anew, as a second call shows."""
    first = _arrays_in(result)
    second = _arrays_in(compute()) if first else []
    return {id(one) for one, other in zip(first, second) if not np.may_share_memory(one, other)}


def adopt(cx: Interpreter, item: Any, new: Container[int] = ()) -> Abstract:
    """A result made at build time. Each run makes its containers and `new` arrays, as the model may change them."""
    if id(item) in new:
        return cx.run(np.copy, Known(item))
    if type(item) is list:
        return literals.new_list(cx, [adopt(cx, part, new) for part in item], "folded")
    if type(item) is dict:
        return literals.new_dict(cx, [(Known(key), adopt(cx, part, new)) for key, part in item.items()], "folded")
    if type(item) is set:
        return cx.run(set, Known(tuple(item)))
    if type(item) is tuple and not is_plain(item):
        return make_tuple([adopt(cx, part, new) for part in item])
    return Known(item)


def evaluate(cx: Interpreter, compute: Callable[[], Any], strict: bool = False) -> Any:
    """What `compute` raises, the compiled code raises. A `TypeError`, or with `strict` any error, is a rejection."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return compute()
    except NotImplementedError as refusal:
        cx.error(str(refusal))
    except Exception as raised:
        (cx.reject if strict or isinstance(raised, TypeError) else cx.throw)(type(raised), str(raised))


def try_call(
    cx: Interpreter, function: Callable[..., Any], args: Sequence[Abstract], kwargs: Mapping[str, Abstract]
) -> Abstract | None:
    """The result of a pure call, if all its arguments are plain constants."""
    given, items = [*args, *kwargs.values()], []
    for value in given:
        items.append(plain_constant(cx, value))
        if items[-1] is MISSING:
            return None
    result = evaluate(cx, lambda: function(*items[: len(args)], **dict(zip(kwargs, items[len(args) :]))))
    if hasattr(result, "__next__"):
        return None
    same = next((value for value, item in zip(given, items) if item is result), None)
    return same or adopt(cx, result, set(map(id, _arrays_in(result))))


def call_constexpr(
    cx: Interpreter, function: Any, args: Sequence[Abstract], kwargs: Mapping[str, Abstract]
) -> Abstract:
    items = [constant(cx, value) for value in (*args, *kwargs.values())]
    in_library = hasattr(function, "__code__") and is_library(function.__code__.co_filename)
    if any(item is MISSING for item in items):
        own = f"the arguments of `{function.__name__}`, which is marked `msc.constexpr`,"
        named = f"the {function.__name__.strip('_').replace('_', ' ')}" if in_library else own
        cx.need_constant(getattr(function, "__msc_subject__", named))
    cx.compilation.evaluated.append((function, items))

    def compute() -> Any:
        return evaluate(cx, lambda: function(*items[: len(args)], **dict(zip(kwargs, items[len(args) :]))), strict=True)

    result = compute()
    return adopt(cx, result, () if in_library else _new_arrays(result, compute))
