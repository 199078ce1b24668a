"""The attributes that every exception has, and the errors of attributes that an object lacks."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from msc.compiler.library.python.marks import Unsupported, replaces


def _arguments(error: Any) -> Any:
    message = str(error)
    return (message,) if message else ()


def _text(error: Any) -> str:
    message = str(error)
    return f"{type(error).__name__}({repr(message) if message else ''})"


def _value(error: Any) -> Any:
    if not isinstance(error, StopIteration):
        raise_missing(error, "value")
    return error.args[0] if error.args else None


def _code(error: Any) -> Any:
    if not isinstance(error, SystemExit):
        raise_missing(error, "code")
    return error.args if len(error.args) > 1 else error.args[0] if error.args else None


@replaces(sys.exit)
def leave(status: Any = None, /) -> None:
    raise SystemExit if status is None else SystemExit(status)


def have_one_name(a: Any, b: Any) -> Any:
    return a.__name__ == b.__name__


ATTRIBUTES: Mapping[str, Callable[[Any], Any]] = {
    "args": _arguments,
    "value": _value,
    "code": _code,
    "__cause__": lambda error: None,
    "__repr__": lambda error: partial(_text, error),
}
"""For an exception that has no object, or hasn't set them."""


def raise_missing(owner: Any, name: str) -> None:
    subject = f"type object '{owner.__name__}'" if isinstance(owner, type) else f"'{type(owner).__name__}' object"
    raise AttributeError(f"{subject} has no attribute '{name}'")


def refuse_special_name(name: str) -> None:
    if name.startswith("__"):
        raise Unsupported(f"msc can't look up the attribute '{name}' by a name that is known only at run time")


def attribute_or(owner: Any, name: str, default: Any) -> Any:
    try:
        return getattr(owner, name)
    except AttributeError:
        return default


def ask_hook(owner: Any, name: str, *default: Any) -> Any:
    try:
        return owner.__getattr__(name)
    except AttributeError:
        if not default:
            raise
        return default[0]
