"""Which buffers nobody can look at once an exception has left the function that made them."""

from msc.compiler.ir.nodes import Function, Operand
from msc.compiler.primitives import control, memory

_MERE_USES = (memory.LOAD, memory.STORE, memory.LENGTH)


def abandoned_on_raising(function: Function) -> frozenset[Operand]:
    """Writes to these may cross a check in either direction."""
    if control.TRY in function.primitives:
        return frozenset()
    found: set[Operand] = {op.result for op in function.body.walk() if op.primitive in (memory.ALLOC, memory.THAW)}
    for op in function.body.walk():
        if op.primitive not in (control.OUTPUT, memory.FREEZE):
            found.difference_update(op.operands[op.primitive in _MERE_USES :], *(each.yields for each in op.regions))
    return frozenset(found)
