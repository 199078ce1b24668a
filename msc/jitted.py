"""`msc.jit` and `msc.infer`. The compiler is imported at the first call."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable
from types import MethodType
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar

if TYPE_CHECKING:
    from msc.runtime.schema import Type

IMPORTED_AT = time.time()
"""A file that was changed after this may no longer hold the source of the functions that came from it."""

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class Jitted(Generic[_Parameters, _Result]):
    """A callable that is compiled when it is called. All the copies of one function share their compiled code."""

    def __init__(self, function: Callable[_Parameters, _Result]) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        if signatures := getattr(function, "__msc_exports__", None):
            self.__msc_exports__ = signatures

    def __call__(self, /, *args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        result: _Result = _dispatcher().call(self.function, args, kwargs)
        return result

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., _Result]:
        return self if instance is None else MethodType(self, instance)

    def __repr__(self) -> str:
        return f"msc.jit({self.function!r})"


class NativeClosure:
    """A function that compiled code returned, and whose state stays there: the pullback of `msc.vjp`."""

    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call

    def __call__(self, /, *args: Any) -> Any:
        return self._call(*args)


def jit(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """`function`, compiled to native code at its first call. Inside compiled code, it is `function` itself."""
    if not callable(function):
        raise TypeError(f"msc.jit takes a function, not {type(function).__name__}")
    return function if isinstance(function, Jitted) else Jitted(function)


def infer(function: Callable[..., object], types: str) -> Type:
    """The type of the result for arguments of `types`, as in `msc.infer(f, "f32[n], int")`. Nothing is run."""
    if not callable(function) or not isinstance(types, str):
        raise TypeError('msc.infer takes a function and the types of its arguments, as in msc.infer(f, "f32[n], int")')
    result: Type = _dispatcher().infer(function, types)
    return result


@functools.cache
def _dispatcher() -> Any:
    from msc.eager.dispatch import DISPATCHER

    return DISPATCHER
