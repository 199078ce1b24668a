"""The terms in which a snapshot describes what it finds."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import Any, NamedTuple

Token = object
"""What the key holds for one object. It is hashable."""


class Generality(enum.IntEnum):
    """Which values are inputs. Code that can't be compiled at one level is tried at the next lower."""

    ARRAYS = 0
    FLOATS = 1
    CHANGED = 2  # and the sizes, ints, strings and tables that have been seen to change
    ARGUMENTS = 3  # and the ints and long lists among the arguments


class Role(enum.IntEnum):
    """How readily a value is made an input, going by where it was found."""

    FIXED = 0  # where the front end can take only a constant
    DISTANT = 1
    GLOBAL = 2
    CAPTURED = 3
    ARGUMENT = 4


FIXED, DISTANT, GLOBAL, CAPTURED, ARGUMENT = Role
Namespace = dict[str, Any] | type
Changes = Mapping[int, frozenset[int]]
"""The paths of the values that have been seen to change, each with its axes that did."""


class Variable(NamedTuple):
    """A global, or an attribute of a class."""

    namespace: Namespace
    name: str


class ArrayInput(NamedTuple):
    """A size is a constant, or a name that equal sizes share."""

    dtype: str
    sizes: tuple[int | str, ...]
    writeable: bool
    details: Token
    """What a subclass adds."""


class Again(NamedTuple):
    """An object that is already in the list."""

    place: int
