"""Which transforms enclose the code being interpreted, and so which rules a call must bring along."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

BATCHING = -1
"""Stands where a differentiation has its order."""


class Surroundings:
    """Equal ones are one object, so that a function's versions can be told apart by theirs.

    `depth` is how many transforms can still ask for a rule. It ends the nesting of a rule that calls its own function.
    """

    def __init__(self, orders: frozenset[int], depth: int) -> None:
        self.orders, self.depth = orders, depth

    def within(self, order: int) -> Surroundings:
        return _unique(self.orders | {order}, self.depth + 1)

    def shallower(self) -> Surroundings:
        return _unique(self.orders, self.depth - 1)

    @property
    def wanted(self) -> frozenset[int]:
        """The orders whose rules a call must bring."""
        return self.orders if self.depth > 0 else frozenset()


_unique = functools.cache(Surroundings)
PLAIN = _unique(frozenset(), 0)


@contextmanager
def surrounded(cx: Interpreter, surroundings: Surroundings) -> Iterator[None]:
    outer, cx.surroundings = cx.surroundings, surroundings
    try:
        yield
    finally:
        cx.surroundings = outer
