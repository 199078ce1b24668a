"""Decides what a call means: an intrinsic, a library function, a constant, a class, or the model's own code."""

from __future__ import annotations

import builtins
import contextlib
import functools
import inspect
import itertools
import sys
import types
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from msc.callbacks import Callback
from msc.compiler.frontend import (
    attributes,
    classes,
    folding,
    functions,
    generators,
    instances,
    local_classes,
    loops,
    promotion,
)
from msc.compiler.frontend.context import Intrinsic, UnsplitIntrinsic
from msc.compiler.frontend.models.stand_ins import stand_in_for
from msc.compiler.frontend.numeric import protocol as numeric
from msc.compiler.frontend.sources import is_foreign
from msc.compiler.frontend.unions import dispatch, split
from msc.compiler.frontend.values import Abstract, Known, Static, Struct, Tuple, Union, normalised
from msc.compiler.library import bfloat16
from msc.compiler.library.python import caching, functional
from msc.nn import graph

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

Keywords = Mapping[str, Abstract]
_MANAGER = contextlib.contextmanager(iter).__code__
_CHANGING = {
    "time": "a clock",
    "datetime": "a clock",
    "random": "a global random generator",
    "_random": "a global random generator",
    "secrets": "a global random generator",
    "numpy.random.mtrand": "a global random generator",
    "numpy.random": "a random generator",
    **dict.fromkeys(("io", "_io", "os", "posix", "pathlib"), "files or the environment"),
}


def call(cx: Interpreter, callee: Abstract, args: Sequence[Abstract], kwargs: Keywords) -> Abstract:
    match callee:
        case Union():
            return dispatch(cx, callee, lambda option: call(cx, option, args, kwargs))
        case Struct(types.FunctionType):
            return functions.invoke(cx, callee, args, kwargs)
        case Struct(builtins.type) if local_classes.real(callee):
            return instances.instantiate(cx, callee, args, kwargs)
        case Struct(types.MethodType, _, [function, receiver]):
            return call(cx, function, [receiver, *args], kwargs)
        case Struct(functools.partial, names, [function, first, *named]):
            merged = {**dict(zip(names[2:], named)), **kwargs}
            return dispatch(cx, first, lambda given: call(cx, function, [*(cx.items(given) or ()), *args], merged))
        case Known(function) if callable(function) or isinstance(function, types.GetSetDescriptorType):
            return _call_known(cx, function, args, kwargs)
    return _call_object(cx, callee, args, kwargs)


def _call_object(cx: Interpreter, callee: Abstract, args: Sequence[Abstract], kwargs: Keywords) -> Abstract:
    method = attributes.special_method(cx, callee, "__call__")
    if method is None:
        cx.reject(TypeError, f"'{classes.type_of(callee).__name__}' object is not callable")
    return call(cx, method, args, kwargs)


def _call_known(cx: Interpreter, function: Any, args: Sequence[Abstract], kwargs: Keywords) -> Abstract:
    if isinstance(function, Intrinsic):
        return _call_intrinsic(cx, function, args, kwargs)
    if isinstance(function, Callback):
        return cx.call_host(function, args, kwargs)
    if getattr(function, "__msc_constexpr__", False) is True and not isinstance(function, types.MethodType):
        return _for_each_constant(cx, function, args, kwargs) or folding.call_constexpr(cx, function, args, kwargs)
    if folding.is_pure(function) and (folded := folding.try_call(cx, function, args, kwargs)) is not None:
        return folded
    replacements = cx.compilation.replacements
    stand_in = replacements.get(id(function)) or replacements.get(id(getattr(function, "__code__", None)))
    if stand_in is not None:
        return _call_known(cx, stand_in, args, kwargs)
    if (stand_in := numeric.lookup(function)) is not None:
        if _has_bfloat16(cx, function, args, kwargs):
            return call(cx, Known(bfloat16.call), [Known(function), *args], kwargs)
        return call_numeric(cx, stand_in, args, kwargs)
    if isinstance(function, types.FunctionType) and not is_foreign(function) and not classes.is_generated(function):
        return functions.invoke(cx, Known(function), args, kwargs)
    return _call_wrapper(cx, function, args, kwargs)


def _call_wrapper(cx: Interpreter, function: Any, args: Sequence[Abstract], kwargs: Keywords) -> Abstract:
    """Callables that are not functions, but lead to one."""
    is_pure = folding.is_pure(function) or folding.is_pure_and_foreign(function)
    if is_pure and (result := _for_each_constant(cx, function, args, kwargs)) is not None:
        return result
    if isinstance(function, type):
        return instances.instantiate(cx, Known(function), args, kwargs)
    if classes.is_generated(function):
        return instances.call_generated(cx, function, args, kwargs)
    if isinstance(function, types.MethodType):
        return call(cx, Known(function.__func__), [Known(function.__self__), *args], kwargs)
    if isinstance(function, functools.partial):
        named = {name: Known(value) for name, value in function.keywords.items()}
        return call(cx, Known(function.func), [*map(Known, function.args), *args], {**named, **kwargs})
    if getattr(function, "__code__", None) is _MANAGER:
        return call(cx, Known(generators.call_managed), [Known(function.__wrapped__), *args], kwargs)
    if isinstance(function, caching.WRAPPER):
        return call(cx, caching.stand_in.run(cx, Known(function)), args, kwargs)
    if graph.artifact_of(function) is not None:
        return call(cx, Known(graph.call_with), [Known(function), Known({}), *args], kwargs)
    receiver = getattr(function, "__self__", None)
    if isinstance(function, types.BuiltinMethodType) and not isinstance(receiver, types.ModuleType | None):
        method = classes.class_attribute(receiver if isinstance(receiver, type) else type(receiver), function.__name__)
        if method is not classes.MISSING and callable(method) and method is not function:
            return call(cx, Known(method), [Known(receiver), *args], kwargs)
    if (equivalent := functional.equivalent_of(function) or stand_in_for(function)) is not None:
        return _call_known(cx, equivalent, args, kwargs)
    if classes.is_model_class(type(function)) or numeric.lookup(type(function).__call__) is not None:
        return _call_object(cx, Known(function), args, kwargs)
    if folding.is_pure(function):
        cx.need_constant(f"the arguments of `{_name(function)}`")
    if folding.is_pure_and_foreign(function) and (folded := folding.try_call(cx, function, args, kwargs)) is not None:
        return folded
    refuse(cx, function)


def _for_each_constant(cx: Interpreter, function: Any, args: Sequence[Abstract], kwargs: Keywords) -> Abstract | None:
    """The call of what runs at build time, if an argument is one of several values."""
    given = [*args, *kwargs.values()]
    if not any(isinstance(value, Union) for value in given):
        return None
    loops.prefer_unrolled(cx, 256)
    return split(
        cx, given, lambda *one: _call_known(cx, function, one[: len(args)], dict(zip(kwargs, one[len(args) :])))
    )


def _has_bfloat16(cx: Interpreter, function: Any, args: Sequence[Abstract], kwargs: Keywords) -> bool:
    """Among the arguments, in a sequence that is the first, or as the dtype of a new array."""
    if isinstance(dtype := kwargs.get("dtype"), Known) and bfloat16.is_bfloat16(dtype.value):
        return function is not np.ndarray.astype
    held = cx.items(args[0]) if args and isinstance(args[0], Static | Tuple) else None
    return any(isinstance(each, Struct) and each.cls is bfloat16.BFloat16Array for each in (*args, *(held or ())))


def call_numeric(cx: Interpreter, stand_in: Any, args: Sequence[Abstract], kwargs: Keywords) -> Abstract:
    """A function of NumPy's sees one type for each argument."""

    def run(*values: Abstract) -> Abstract:
        result = call(cx, Known(stand_in), values[: len(args)], dict(zip(kwargs, values[len(args) :])))
        return promotion.follow(cx, values, result, weak=False)

    given = [*args, *kwargs.values()]
    if any(isinstance(value, Union) for value in given):
        return cx.leniently(lambda: split(cx, given, run, deep=True))
    return split(cx, given, run, deep=True)


def _call_intrinsic(cx: Interpreter, intrinsic: Intrinsic, args: Sequence[Abstract], kwargs: Keywords) -> Abstract:
    def run(*values: Abstract) -> Abstract:
        positional, named = values[: len(args)], dict(zip(kwargs, values[len(args) :]))
        try:
            return normalised(intrinsic.run(cx, *positional, **named))
        except TypeError:
            _check_signature(cx, intrinsic, positional, named)
            raise

    values = [*args, *kwargs.values()]
    return run(*values) if isinstance(intrinsic, UnsplitIntrinsic) else split(cx, values, run, deep=True)


def _check_signature(cx: Interpreter, intrinsic: Intrinsic, args: Sequence[Abstract], kwargs: Keywords) -> None:
    try:
        inspect.signature(intrinsic.run).bind(cx, *args, **kwargs)
    except TypeError as mismatch:
        cx.error(f"this form of the call is not supported: {mismatch}")


def _module(function: Any) -> str:
    owner = getattr(function, "__objclass__", function)
    return str(getattr(owner, "__module__", None) or type(getattr(function, "__self__", function)).__module__)


def _name(function: Any) -> str:
    name = getattr(function, "__qualname__", None) or getattr(function, "__name__", type(function).__name__)
    parents = list(itertools.accumulate(_module(function).split("."), "{}.{}".format))
    holders = (each for each in parents if name.partition(".")[0] in getattr(sys.modules.get(each), "__dict__", ()))
    module = next(holders, parents[0]).lstrip("_")
    return str(name) if module == "builtins" else f"{module}.{name}"


def refuse(cx: Interpreter, function: Any) -> NoReturn:
    module = _module(function)
    if (source := _CHANGING.get(module) or _CHANGING.get(module.rpartition(".")[0])) is not None:
        cx.error(
            f"`{_name(function)}` can't be compiled: it uses {source}, and msc never freezes that into a constant",
            "pass the value in, get it from an `msc.callback`, or compute it at the top level if once is enough",
        )
    cx.error(
        f"`{_name(function)}` is not supported",
        "if its arguments are constants, call it at the top level, or from a function marked `@msc.constexpr`",
    )
