"""Indirect calls for the boundary: through a closure, which can carry types, and a function, which can recur."""

from collections.abc import Callable
from typing import Any

from msc.compiler.library.python.marks import outlined


def forwarded(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    return call


@outlined
def call_apart(function: Callable[[Any], None], value: Any) -> None:
    function(value)
