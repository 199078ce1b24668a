"""Decides where each buffer lives, and releases counted ones as soon as they are dead.

A small buffer that is only loaded from and stored to goes on the stack, and one inside a kernel in its thread's
scratch memory. The rest come from the context's arena, which hands out the most recently released block first:
with releases placed by liveness, a network cycles through a few buffers that stay in cache.
What is read from a record or a list is only `borrowed` if nothing can take it out of there while it is in use.
"""

from collections import defaultdict
from dataclasses import replace

from msc.compiler.ir.index import product
from msc.compiler.ir.nodes import Block, Effect, Function, Module, Op, Operand
from msc.compiler.ir.types import DType, is_counted
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.externs import EXTERN
from msc.compiler.primitives.rules import element_of
from msc.passes.rewriter import map_functions

_STACK_BYTES = 4096
_STACK_BYTES_IN_RECURSION = 128
BORROWED = (memory.GLOBAL, memory.CONSTANT, memory.STATE, control.INPUT)  # the runtime keeps these alive


def plan_memory(module: Module) -> Module:
    return map_functions(module, lambda function: replace(function, body=_Planner(function).block(function.body)))


def _may_drop_references(op: Op) -> bool:
    return bool(op.effects & (Effect.WRITE | Effect.IO)) and any(
        inner.primitive in (control.CALL, EXTERN)
        or (inner.primitive in (memory.STORE, memory.SET_FIELD) and is_counted(inner.operands[-1].type))
        for inner in op.walk()
    )


class _Planner:
    def __init__(self, function: Function) -> None:
        self._in_kernel = function.kernel
        self._limit = _STACK_BYTES_IN_RECURSION if function.recursive else _STACK_BYTES
        if function.kernel and function.gpu:  # the threads of a group share its temporaries
            self._limit = -1
        self._escaping: set[Operand] = set(function.body.yields)
        for op in function.body.walk():
            self._escaping.update(op.operands[op.primitive in (memory.LOAD, memory.STORE) :])
            self._escaping.update(item for region in op.regions for item in region.yields)

    def _place(self, alloc: Op) -> str | None:
        element, count = element_of(alloc.result), product(alloc.sizes).constant
        is_small = isinstance(element, DType) and count is not None and count * element.bytes <= self._limit
        return "stack" if is_small and alloc.result not in self._escaping else "scratch" if self._in_kernel else None

    def block(self, block: Block, is_parallel: bool = False) -> Block:
        ops = [self._op(op, is_parallel) for op in block.ops]
        if is_parallel or self._in_kernel:
            return replace(block, ops=tuple(ops))
        last = {result: position for position, op in enumerate(ops) for result in op.results if is_counted(result.type)}
        for position, op in enumerate(ops):
            last.update(dict.fromkeys(last.keys() & op.uses, position))
        last.update(dict.fromkeys(last.keys() & block.yields, len(ops)))
        safe_until = len(ops) + 1
        for position, op in reversed(list(enumerate(ops))):
            if _may_drop_references(op):
                safe_until = position
            elif op.primitive in (memory.LOAD, memory.GET_FIELD) and last.get(op.result, safe_until) < safe_until:
                ops[position] = replace(op, attributes={**op.attributes, "borrowed": True})
                until, holder = last.pop(op.result), op.operands[0]
                if isinstance(holder, Value) and holder in last:
                    last[holder] = max(last[holder], until)
            elif op.primitive in BORROWED or "place" in op.attributes:
                last.pop(op.result, None)
        releases: dict[int, list[Op]] = defaultdict(list)
        for value, position in last.items():
            if position < len(ops) - 1:
                releases[position].append(Op(memory.RELEASE, (value,)))
        return replace(block, ops=tuple(each for position, op in enumerate(ops) for each in (op, *releases[position])))

    def _op(self, op: Op, is_parallel: bool) -> Op:
        if op.primitive is memory.ALLOC and (place := self._place(op)) is not None:
            return replace(op, attributes={"place": place})
        is_parallel = is_parallel or op.primitive in arrays.PARALLEL
        return (
            replace(op, regions=tuple(self.block(region, is_parallel) for region in op.regions)) if op.regions else op
        )
