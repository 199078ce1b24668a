"""The reference machine: it runs a module of any stage, on a stack of frames of its own."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from msc.compiler.diagnostics import CompilerFault
from msc.compiler.ir.nodes import Function, Module
from msc.compiler.primitives.collectives import ranks_of
from msc.compiler.vm.environment import Environment, Heap
from msc.compiler.vm.exceptions import ModelRaised, Undefined, Unwinding
from msc.compiler.vm.frames import Boundary, Frame, Running
from msc.compiler.vm.host import Host
from msc.compiler.vm.plans import Plans
from msc.compiler.vm.ranks import Rank, Team

__all__ = ["ModelRaised", "VirtualMachine"]

RECURSION_LIMIT = 1000


class VirtualMachine:
    """One context of a module: making it runs the initializer, and its state lasts from call to call.

    An exception of the model is a `ModelRaised`. IR that has no meaning, such as a load out of range or a use
    after `release`, is a `CompilerFault`.
    """

    def __init__(self, module: Module, recursion_limit: int = RECURSION_LIMIT, host: Host | None = None) -> None:
        self.module = module
        self.recursion_limit = recursion_limit
        self._team, host = Team(ranks_of(module)), host or Host(module)
        self._heaps = [Heap(module.state, host, Rank(self._team, rank)) for rank in range(self._team.size)]
        self._plans = Plans()
        if module.initializer is not None:
            self.call(module.initializer, ())

    def call(self, entry: str, words: Iterable[Any]) -> list[Any]:
        """Runs an entry on the words of its arguments, and gives the words of its result."""
        given = list(words)
        boundary, *others = (Boundary(iter(copy.deepcopy(given) if rank else given)) for rank in range(self._team.size))

        def run(rank: int) -> None:
            with np.errstate(all="ignore"):
                self._run(self.module.functions[entry], self._heaps[rank], others[rank - 1] if rank else boundary)

        try:
            self._team.run(run)
        except Unwinding as unwinding:
            raise unwinding.escaped(boundary.outputs) from None
        except Undefined as fault:
            raise CompilerFault("vm", f"{fault}, at the edge of {entry}") from fault
        return boundary.outputs

    def _run(self, entry: Function, heap: Heap, boundary: Boundary) -> None:
        def start(function: Function, arguments: Sequence[Any]) -> Running:
            return Frame(Environment(heap), self._plans, boundary).block(function.body, arguments, is_tail=True)

        stack = [(start(entry, ()), 0)]  # each frame with the depth that it and its callers have used
        reply: Any = None  # for the top frame: None to start it, the results of its call, or an Unwinding
        while stack:
            frame, depth = stack[-1]
            try:
                call = frame.throw(reply) if isinstance(reply, Unwinding) else frame.send(reply)
            except StopIteration as returned:
                stack.pop()
                reply = returned.value
                continue
            except Unwinding as unwinding:
                stack.pop()
                reply = unwinding.with_traceback(None)
                continue
            callee, reply = self.module.functions[call.op.attributes["function"]], None
            uses_depth = callee.recursive and "tail" not in call.op.attributes
            if call.is_tail:
                stack[-1] = start(callee, call.arguments), depth
            elif uses_depth and depth >= self.recursion_limit:
                reply = Unwinding.of("RecursionError", "maximum recursion depth exceeded", call.op.location)
            else:
                stack.append((start(callee, call.arguments), depth + uses_depth))
        if isinstance(reply, Unwinding):
            raise reply
