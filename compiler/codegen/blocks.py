"""The layout of `msc_block` and `msc_context` in runtime/c/abi.h, and reference counting on it."""

from msc.compiler.codegen.code import Code, Reg
from msc.compiler.ir.types import I64

_DATA, _BYTES = 8, 16
NULL, GLOBALS, STATE, INPUT, DEPTH_LEFT, FUEL = range(0, 48, 8)


def data(code: Code, block: Reg) -> Reg:
    return code.load(code.offset(block, _DATA).into("headers"), None)


def size(code: Code, block: Reg) -> Reg:
    """In bytes."""
    return code.load(code.offset(block, _BYTES).into("headers"), I64)


def _count(code: Code, block: Reg, change: int) -> Reg:
    count = code.op("arith.addi", code.load(block.into("counts"), I64), code.constant(change))
    code.store(block.into("counts"), count)
    return count


def retain(code: Code, block: Reg) -> None:
    _count(code, block, 1)


def release(code: Code, context: Reg, block: Reg) -> None:
    """A call of one shared function, which LLVM inlines where that pays."""
    if "release" not in code.unit.items:
        own = Code(code.unit, [None, None])
        is_dead = own.compare("eq", _count(own, own.params[1], -1), own.constant(0))
        with own.when(is_dead):
            own.runtime("free", own.params)
        own.leave()
        own.define("release")
    code.call("release", [context, block])
