"""Warns of an array argument that outlives its call. The runtime copies it then, where CPython would share it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msc.compiler.diagnostics import Diagnostic
from msc.compiler.frontend.kinds import leaves_in
from msc.compiler.frontend.values import Abstract, Array, Heap

if TYPE_CHECKING:
    from msc.compiler.frontend.compilation import Compilation
    from msc.compiler.frontend.interpreter import Interpreter

_MESSAGE = "an array argument is kept after the call as a copy, so later changes on either side are not shared"
_HINT = "keep `.copy()` of it to say so, or pass it to each call that needs it"


def note_store(cx: Interpreter, owner: Heap, value: Abstract) -> None:
    if any(array.ref in cx.argument_refs for array in _arrays_in(value)):
        cx.compilation.holding_arguments.setdefault(
            owner.site, Diagnostic(_MESSAGE, cx.frame.location, (), _HINT, "warning")
        )


def _arrays_in(value: Abstract) -> Iterator[Array]:
    return (leaf for leaf in leaves_in(value) if isinstance(leaf, Array))


def warnings(compilation: Compilation) -> Iterator[Diagnostic]:
    heap = compilation.heap
    lasting = heap.lasting("closure")
    return (warning for site, warning in compilation.holding_arguments.items() if heap.root(site) in lasting)
