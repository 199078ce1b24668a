"""Tracks which counted values a function owns at each point, and releases them on every way out.

A block owns the results of its operations and, unless it is a function's body, its parameters.
What it yields passes, owned, to whoever receives it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from msc.compiler.codegen import blocks
from msc.compiler.codegen.code import Code, Reg, Regs


class Ownership:
    def __init__(self, code: Code, context: Reg, failure: str) -> None:
        self._code, self._context = code, context
        self._blocks: list[list[Reg]] = []
        self._handlers = [(failure, 0)]  # each with the number of blocks that outlive a jump to it
        self._cleanups: dict[tuple[str, Reg], str] = {}

    def enter(self) -> None:
        self._blocks.append([])

    def own(self, regs: Regs) -> None:
        self._blocks[-1] += [reg for reg in regs if reg.dtype is None]

    def retain(self, regs: Regs) -> Regs:
        for reg in regs:
            if reg.dtype is None:
                blocks.retain(self._code, reg)
        return regs

    def release(self, reg: Reg) -> None:
        self._blocks[-1].remove(reg)
        blocks.release(self._code, self._context, reg)

    def leave(self, yields: Regs) -> None:
        owned = self._blocks.pop()
        for reg in yields:
            if reg in owned:
                owned.remove(reg)
            else:
                self.retain([reg])
        for reg in owned:
            blocks.release(self._code, self._context, reg)

    @contextmanager
    def handled_by(self, label: str) -> Iterator[None]:
        self._handlers.append((label, len(self._blocks)))
        yield
        self._handlers.pop()

    def unwinding(self) -> str:
        """The label that releases what a pending exception abandons, and goes on to its handler."""
        label, kept = self._handlers[-1]
        for reg in (reg for owned in self._blocks[kept:] for reg in owned):
            if (label, reg) not in self._cleanups:
                with self._code.aside() as self._cleanups[label, reg]:
                    blocks.release(self._code, self._context, reg)
                    self._code.jump(label)
            label = self._cleanups[label, reg]
        return label
