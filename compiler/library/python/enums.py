"""Finds the member of an enum by its value or its name."""

import enum
import functools
import inspect
import operator
from typing import Any

import msc
from msc.compiler.frontend.reflection import is_known
from msc.compiler.library.python.marks import Unsupported

_MOST_FLAGS = 6


@msc.constexpr
def _members(cls: Any) -> tuple[Any, ...]:
    """For a `Flag`, with every combination."""
    if not issubclass(cls, enum.Flag):
        return tuple(cls)
    if len(cls) > _MOST_FLAGS:
        raise NotImplementedError(f"a Flag of more than {_MOST_FLAGS} members can't be made from a run-time int")
    members = list(cls)
    choices = ([member for at, member in enumerate(members) if bits >> at & 1] for bits in range(2 ** len(members)))
    return tuple(functools.reduce(operator.or_, chosen, cls(0)) for chosen in choices)


@msc.constexpr
def _has_own_fallback(cls: Any) -> bool:
    return inspect.getmodule(cls._missing_) is not enum


@msc.constexpr
def _by_name(cls: Any) -> tuple[tuple[str, Any], ...]:
    return tuple(cls.__members__.items())


@msc.constexpr
def _flags(cls: Any, value: int) -> Any:
    return cls(value)


def member_of_value(cls: Any, value: Any) -> Any:
    if issubclass(cls, enum.Flag) and is_known(value):
        return _flags(cls, value)
    for member in _members(cls):
        if member is value or member.value == value:
            return member
    if _has_own_fallback(cls) and (found := cls._missing_(value)) is not None:
        return found
    if issubclass(cls, enum.IntFlag) or (issubclass(cls, enum.Flag) and value < 0):
        raise Unsupported(f"msc can't make a {cls.__name__} with bits that have no names")
    raise ValueError(f"{value!r} is not a valid {cls.__qualname__}")


def member_named(cls: Any, name: Any) -> Any:
    for own, member in _by_name(cls):
        if own == name:
            return member
    raise KeyError(name)
