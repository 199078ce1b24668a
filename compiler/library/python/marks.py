"""How the library speaks to the front end: what a function stands in for, how it is called, and what it can't do."""

from collections.abc import Callable
from typing import Any, TypeVar

_Marked = TypeVar("_Marked")


class Unsupported(RuntimeError):
    """msc can't give CPython's answer for this data. No handler of the model's catches it, as that would hide it."""


def replaces(*originals: Any) -> Callable[[_Marked], _Marked]:
    """Compiled calls of `originals` go to the decorated function or intrinsic."""

    def mark(function: _Marked) -> _Marked:
        vars(function)["__msc_replaces__"] = originals
        return function

    return mark


def methods_of(*types: type) -> Callable[[_Marked], _Marked]:
    """Each function of the decorated class replaces the method of the same name in those of `types` that have it."""

    def mark(methods: _Marked) -> _Marked:
        setattr(methods, "__msc_methods_of__", types)  # noqa: B010
        return methods

    return mark


def outlined(function: _Marked) -> _Marked:
    """The function is compiled once and called, not inlined. Its constant arguments are passed at run time."""
    vars(function)["__msc_outlined__"] = True
    return function


def forwarding(function: _Marked) -> _Marked:
    """The function only passes a call on, so it is always inlined: if anything recurs, it is the one that it calls."""
    vars(function)["__msc_forwarding__"] = True
    return function
