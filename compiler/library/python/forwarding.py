"""Makes a closure of any callable, so that it can carry the types of its parameters."""

from collections.abc import Callable
from typing import Any


def forwarded(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    return call
