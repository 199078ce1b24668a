"""What earlier passes learnt about each loop, so that a later pass can start from the answer."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from msc.compiler.frontend.kinds import Kind
from msc.compiler.frontend.values import Site

Variable = tuple[Site, str]


@dataclass
class History:
    """Of one loop, or of a function's body. It keeps the work linear in the depth of nesting."""

    varying: dict[Variable, Kind] = field(default_factory=dict)
    signed: set[tuple[Variable, int]] = field(default_factory=set)
    visited: tuple[Hashable, ...] = ()
    """The places of the loops directly inside that the current pass has met."""
    _inner: dict[Hashable, History] = field(default_factory=dict)

    def visit(self, place: Hashable) -> History:
        self.visited += (place,)
        return self._inner.setdefault((place, self.visited.count(place)), History())
