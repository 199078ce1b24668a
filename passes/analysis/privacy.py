"""Which buffers nobody can look at but the loads and stores of the function that made them."""

from collections.abc import Collection

from msc.compiler.ir.nodes import Function, Operand, Primitive
from msc.compiler.primitives import control, memory

_MERE_USES = (memory.LOAD, memory.STORE, memory.LENGTH)


def private_buffers(function: Function) -> frozenset[Operand]:
    return _used_only_by(function, ()).difference(function.body.yields)


def _used_only_by(function: Function, allowed: Collection[Primitive]) -> frozenset[Operand]:
    """Besides loads and stores."""
    found: set[Operand] = {op.result for op in function.body.walk() if op.primitive in (memory.ALLOC, memory.THAW)}
    for op in function.body.walk():
        if op.primitive not in allowed:
            found.difference_update(op.operands[op.primitive in _MERE_USES :], *(each.yields for each in op.regions))
    return frozenset(found)


def abandoned_on_raising(function: Function) -> frozenset[Operand]:
    """Nobody can look at these once an exception has left the function, so writes to them may cross a check."""
    if control.TRY in function.primitives:
        return frozenset()
    return _used_only_by(function, (control.OUTPUT, memory.FREEZE))
