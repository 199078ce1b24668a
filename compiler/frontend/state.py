"""What changes as a path is interpreted: variables, dissolved objects, and whether control is leaving."""

from __future__ import annotations

import ast
import dataclasses
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from msc.compiler.diagnostics import Location
from msc.compiler.frontend.scopes import Scope
from msc.compiler.frontend.values import NOTHING, UNBOUND, Abstract, Heap, Site, Static, Struct, Tuple
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.values import TRUE

Contents = Mapping[str, Abstract]
Slot = tuple[int, str]
RETURNED = "<returned>"


class Store:
    """The variables of each frame (under negative keys) and the fields of each dissolved object.

    Contents are replaced, never changed, so a copy is cheap and what a path changed is found by identity.
    """

    def __init__(self) -> None:
        self.entries: dict[int, Contents] = {}
        self.objects: dict[int, Static] = {}
        """The handle of every object. Copies share it, as a key is reused only after its path is discarded."""

    def copy(self) -> Store:
        twin = Store()
        twin.entries, twin.objects = dict(self.entries), self.objects
        return twin

    def get(self, key: int, name: str) -> Abstract:
        contents = self.entries.get(key)
        return NOTHING if contents is None else contents.get(name, NOTHING if key < 0 else UNBOUND)

    def set(self, key: int, name: str, value: Abstract) -> None:
        self.entries[key] = {**self.entries.get(key, {}), name: value}

    def replace(self, old: Abstract, new: Abstract) -> None:
        def replaced(value: Abstract) -> Abstract:
            if isinstance(value, Tuple | Struct):
                items = tuple(map(replaced, value.items))
                return value if all(map(operator.is_, items, value.items)) else dataclasses.replace(value, items=items)
            return new if value is old else value

        for key, contents in self.entries.items():
            if any(replaced(value) is not value for value in contents.values()):
                self.entries[key] = {name: replaced(value) for name, value in contents.items()}

    def changes_from(self, earlier: Store) -> Iterator[Slot]:
        for key, before in earlier.entries.items():
            after = self.entries[key]
            if after is not before:
                yield from ((key, name) for name in {**before, **after} if before.get(name) is not after.get(name))


@dataclass(frozen=True, eq=False)
class Label:
    """Where a `break`, `continue` or `return` goes, and the variables of that frame which are live there."""

    frame: int
    live: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Flow:
    """Exactly one holds: control is `running` on, or it is on its way to one of the labels in `leaving`."""

    running: Operand = TRUE
    leaving: Mapping[Label, Operand] = field(default_factory=dict)


RUNNING = Flow()


@dataclass(eq=False)
class Frame:
    """One interpreted call. Its variables are in the store under `key`, but for those that closures share."""

    key: int
    scope: Scope | None
    globals: dict[str, Any]
    caller: Frame | None
    path: Site
    in_library: bool
    depth: int = 0
    regions: int = 0
    """How many run-time branches and loops were open at the call."""
    node: ast.AST | None = None
    location: Location | None = None
    """The user's code that is running: for a frame of the library, the call into it."""
    arguments: tuple[Abstract, ...] = ()
    cells: dict[str, Abstract] = field(default_factory=dict)
    exit: Label = field(init=False)
    loops: tuple[tuple[Label, Label], ...] = ()
    """The labels for `break` and `continue` of each enclosing loop."""
    mirrors: tuple[Mapping[str, Heap], ...] = ()
    """For each enclosing `try`, the heap cells from which its handlers read the variables that its body assigns."""
    consumer: Callable[[Abstract], None] | None = None
    """For a generator: the body of the loop that it is inlined into."""

    def __post_init__(self) -> None:
        self.exit = Label(self.key)

    def chain(self) -> Iterator[Frame]:
        frame: Frame | None = self
        while frame is not None:
            yield frame
            frame = frame.caller
