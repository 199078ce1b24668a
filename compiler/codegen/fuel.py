"""Lets the host cancel a call in the middle of the model's own loops and recursion.

Work is paid for with fuel, and when that has run out the runtime is asked whether to go on. A counted loop pays for
many rounds beforehand, so a round costs nothing more. A `while` loop pays by the round, and a recursion by the frame.
"""

from collections.abc import Callable
from dataclasses import dataclass

from msc.compiler.codegen.code import I32, Code, Reg, Unit
from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Index, product
from msc.compiler.ir.nodes import Op
from msc.compiler.ir.types import I64
from msc.compiler.primitives import arrays, control, memory
from msc.passes.analysis import cost

FULL = 1 << 20  # MSC_FUEL in runtime/c/session.h
STRETCH = 1 << 16  # rounds that a long loop pays for at a time
_FREE = 2048  # a loop of fewer instructions in all pays nothing
_LIGHT = 256  # operations in a round

# The call keeps the registers and claims to touch none of the model's memory, so the loops around it compile as if
# it were not there.
_POLL = (
    'no_inline, no_unwind, passthrough = ["cold"], memory_effects = #llvm.memory_effects<other = none, argMem = none, '
    "inaccessibleMem = readwrite, errnoMem = none, targetMem0 = none, targetMem1 = none>"
)


def rounds_to_pay(op: Op) -> Index:
    """Zero for a loop of few rounds, and for what is no loop. The loops inside it pay for themselves."""
    is_counted = op.primitive is control.FOR
    if not is_counted and op.primitive not in (arrays.FORALL, arrays.REDUCE):
        return ZERO
    rounds = op.index(0) if is_counted else product(op.sizes)
    is_free = rounds.constant is not None and rounds.constant * cost.weight(op.body) < _FREE
    return ZERO if is_free else forms.maximum(rounds, 0)


def _ends_soon(loop: Op) -> bool:
    """Whether a counted loop has a small count, or is light and walks an array, whose size then bounds its count."""
    if (count := loop.index(0).constant) is not None:
        return count <= STRETCH
    index = loop.body.params[0]
    positions = (op.index(1) for op in loop.body.walk() if op.primitive in (memory.LOAD, memory.STORE))
    walks = any(position.stride(index) not in (None, ZERO) for position in positions)
    return walks and cost.size(loop.body) <= _LIGHT


def may_be_long(op: Op) -> bool:
    return op.primitive is control.WHILE or (op.primitive is control.FOR and not _ends_soon(op))


@dataclass(frozen=True)
class Fuel:
    """The fuel at `address`. The runtime's function `poll` takes `subject`, and `check_status` leaves if it says to."""

    code: Code
    address: Reg
    poll: str
    subject: Reg
    check_status: Callable[[str], None]

    @classmethod
    def of_task(cls, code: Code, scratch: Reg) -> "Fuel":
        """A kernel's task owns nothing, so it can simply return."""

        def check_status(status: str) -> None:
            with code.aside() as cancelled:
                code.leave()
            code.fork(code.compare("eq", Reg(status, I32), code.constant(0, I32)), after := code.label(), cancelled)
            code.start(after)

        code.store(address := code.stack(8), code.constant(FULL))
        return cls(code, address, "poll_task", scratch, check_status)

    def pay(self, amount: Reg | None = None) -> None:
        code = self.code
        left = code.op("arith.subi", code.load(self.address, I64), amount or code.constant(1))
        code.store(self.address, left)
        with code.when(code.compare("slt", left, code.constant(0)), is_rare=True):
            _define_poll(code.unit, self.poll)
            status = code.raw(f"llvm.call preserve_mostcc @{self.poll}({self.subject}) : (!llvm.ptr) -> i32")
            code.store(self.address, code.constant(FULL))
            self.check_status(status)


def _define_poll(unit: Unit, name: str) -> None:
    if name not in unit.items:
        code = Code(unit, [None])
        code.leave(Reg(code.runtime(name, code.params, "i32"), I32))
        code.define(name, "i32", "internal preserve_mostcc", _POLL)
