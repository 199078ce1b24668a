"""`msc.callback`: marks a function that compiled code leaves to its host."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, overload


class Callback:
    """In plain Python, calling it calls `function`. `result` is its type, or None to take that from the annotation."""

    def __init__(self, function: Callable[..., Any], result: str | None, name: str | None) -> None:
        if not callable(function) or not isinstance(result, str | None):
            raise TypeError('msc.callback takes a function and the type of its result, as in @msc.callback("f64[?]")')
        functools.update_wrapper(self, function, updated=())
        self.function, self.result = function, result
        self.name: str = name or str(getattr(function, "__name__", ""))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


@overload
def callback(function: Callable[..., Any], /, result: str | None = None, *, name: str | None = None) -> Callback: ...
@overload
def callback(result: str | None = None, *, name: str | None = None) -> Callable[[Callable[..., Any]], Callback]: ...
def callback(first: Any = None, /, result: str | None = None, *, name: str | None = None) -> Any:  # type: ignore[misc]
    """Leaves a function uncompiled. A built model calls whatever its host has connected under the function's name.

    Write `@msc.callback`, `@msc.callback("f64[?]")` or `now = msc.callback(time.time, "float")`. The string is the
    type of the result; without it that is the return annotation, or else None. The arguments' types are inferred.
    """
    if first is None or isinstance(first, str):
        return functools.partial(Callback, result=first or result, name=name)
    return Callback(first, result, name)
