"""Decorators that tell the front end what a library function stands for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Mark:
    """The role of a library function, and the dotted names that it serves."""

    role: Literal["function", "element"]
    names: tuple[str, ...] = ()
    kinds: str = ""


def marks_of(function: object) -> tuple[Mark, ...]:
    found: tuple[Mark, ...] = getattr(function, "__msc_marks__", ())
    return found


def _marking(mark: Mark) -> Callable[[F], F]:
    def apply(function: F) -> F:
        function.__dict__["__msc_marks__"] = (*marks_of(function), mark)
        return function

    return apply


def implements(*names: str) -> Callable[[F], F]:
    """Compile calls of `numpy.sum`, `numpy.ndarray.sum` and the like as calls of this function.

    A keyword that the function lacks is reported as unsupported, so declare only what it honours.
    """
    return _marking(Mark("function", names))


def element_of(*names: str, kinds: str = "biuf") -> Callable[[F], F]:
    """This function computes one element of the named ufuncs, for loops whose input has one of the dtype `kinds`.

    It gets NumPy scalars that are already promoted, and must not raise. Its result is cast to the loop's dtype.
    """
    return _marking(Mark("element", names, kinds))


def at_build_time(subject: str) -> Callable[[F], F]:
    """CPython runs this function while building, and an exception from it is an error of the build.

    Its arguments must be constants. If they aren't, the user is told that `subject` must be known at build time.
    """

    def apply(function: F) -> F:
        function.__dict__.update(__msc_constexpr__=True, __msc_subject__=subject)
        return function

    return apply
