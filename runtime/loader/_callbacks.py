"""The Python functions that are connected to a model's callbacks, and what crosses to and from them."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

# ruff: noqa: TID251
from ._arguments import Json, convert
from ._outcomes import kind_text


class Callbacks:
    def __init__(self, names: Sequence[str]) -> None:
        self._functions: dict[str, Callable[..., Any] | None] = dict.fromkeys(names)
        self._last = threading.local()

    def connect(self, functions: Mapping[str, Callable[..., Any] | None]) -> None:
        for name, function in functions.items():
            if name not in self._functions:
                raise TypeError(f"there is no callback {name!r}; the model has {', '.join(self._functions) or 'none'}")
            if function is not None and not callable(function):
                raise TypeError(f"the callback {name!r} must be callable or None, not {type(function).__name__}")
        self._functions.update(functions)

    def answer(self, callback: Json, /, *args: Any) -> tuple[Any, ...]:
        """`(result,)`, in its exact type; or the kind, message and place of the exception to raise in the model."""
        try:
            return (self._call(callback, args),)
        except BaseException as error:
            message = str(error).replace("\0", "\\0")
            texts = (kind_text(type(error)), message, f"the callback {callback['name']}")
            self._last.raised = tuple(text.encode(errors="backslashreplace") for text in texts), error
            return tuple(self._last.raised[0])

    def original(self, texts: tuple[bytes, ...]) -> BaseException | None:
        """The very exception that a callback raised, if it is the one that has now left the model."""
        raised, error = vars(self._last).pop("raised", (None, None))
        return error if raised == texts else None

    def _call(self, callback: Json, args: tuple[Any, ...]) -> Any:
        name = callback["name"]
        if (function := self._functions[name]) is None:
            raise RuntimeError(f"the callback {name} is not connected: call __msc__.connect({name}=...) first")
        # The model would not see changes to these copies, so none may pass unnoticed.
        before = list(_parts(args))
        for part in before:
            if isinstance(part, np.ndarray):
                part.flags.writeable = False
        keywords = {p["name"]: arg for p, arg in zip(callback["parameters"], args) if p["by_keyword"]}
        result = function(*args[: len(args) - len(keywords)], **keywords)
        if list(map(id, _parts(args))) != list(map(id, before)):
            raise RuntimeError(f"the callback {name} changed an argument, which is a copy; return the new value")
        try:
            return convert(callback["result"], result, "result")
        except (TypeError, ValueError, OverflowError) as fault:
            reason = str(fault).replace("argument 'result", "its 'result")
            raise type(fault)(f"the callback {name} does not return what it declares: {reason}") from None


def _parts(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, tuple | list | set | dict):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _parts(item)
