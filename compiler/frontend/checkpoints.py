"""Goes back to an earlier statement when an object made since then turns out to need the heap.

The attempt is lost either way, so its IR isn't repaired. Going on lets one attempt find all such objects.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


class Checkpoint:
    __slots__ = ("_entries", "_flow", "_visited", "keys", "problems")

    def __init__(self, cx: Interpreter) -> None:
        self.keys = cx.keys
        self._entries, self._flow = dict(cx.store.entries), cx.flow
        self.problems, self._visited = len(cx.problems), cx.loop.visited

    def restore(self, cx: Interpreter) -> None:
        cx.store = cx.store.copy()
        cx.store.entries = dict(self._entries)
        cx.keys, cx.flow, cx.loop.visited = self.keys, self._flow, self._visited
        del cx.problems[self.problems :]
        cx.builder.scope.ended = False
        cx.builder.scope.reads.clear()
