"""The attributes that every exception has, for one that has no object or hasn't set them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any


def _arguments(error: Any) -> Any:
    message = str(error)
    return (message,) if message else ()


def _text(error: Any) -> str:
    message = str(error)
    return f"{type(error).__name__}({repr(message) if message else ''})"


def _value(error: Any) -> Any:
    if not isinstance(error, StopIteration):
        raise AttributeError(f"'{type(error).__name__}' object has no attribute 'value'")
    return error.args[0] if error.args else None


def have_one_name(a: Any, b: Any) -> Any:
    return a.__name__ == b.__name__


ATTRIBUTES: Mapping[str, Callable[[Any], Any]] = {
    "args": _arguments,
    "value": _value,
    "__cause__": lambda error: None,
    "__repr__": lambda error: partial(_text, error),
}
