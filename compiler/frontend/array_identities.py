"""Arrays as objects, which matters once `.shape` is assigned: which are still one value, and which are arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msc.compiler.frontend import objects
from msc.compiler.frontend.values import Abstract, Array, make_tuple, python_int

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


class ArrayIdentities:
    def __init__(self) -> None:
        self._lost: dict[int, Array] = {}
        self._arguments: list[tuple[Array, int]] = []
        """Each object that has stood for an argument, with that argument's position."""
        self._shapes: dict[int, Abstract] = {}
        """Lists on the heap, which hold whatever path the call ends on."""

    def lose(self, array: Array) -> Array:
        """Notes an array that is taken apart into operands, or made from them: an alias is then another value."""
        self._lost[id(array)] = array
        return array

    def is_lost(self, value: Abstract) -> bool:
        return id(value) in self._lost

    def watch(self, cx: Interpreter, arguments: Sequence[Abstract], updated: Sequence[int]) -> None:
        self._arguments = [(value, at) for at, value in enumerate(arguments) if isinstance(value, Array)]
        for array, at in self._arguments:
            if at in updated:
                self._shapes[at] = objects.allocate(cx, list, (cx.name, "shape", at))
                self._record(cx, at, array)

    def position(self, value: Abstract) -> int | None:
        return next((at for array, at in self._arguments if array is value), None)

    def follow(self, cx: Interpreter, old: Abstract, new: Abstract) -> None:
        if (at := self.position(old)) is not None:
            assert isinstance(new, Array)
            self._arguments.append((new, at))
            objects.note_change(cx, [at])
            if at in self._shapes:  # if not, the change has asked for another attempt
                self._record(cx, at, new)

    def final(self, position: int, arguments: Sequence[Abstract]) -> Abstract:
        """What is handed back for an updated argument."""
        return self._shapes.get(position, arguments[position])

    def _record(self, cx: Interpreter, position: int, array: Array) -> None:
        cx.run(list.clear, self._shapes[position])
        cx.run(list.extend, self._shapes[position], make_tuple([python_int(size) for size in array.shape]))
