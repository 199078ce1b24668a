"""What the reverse of a block needs from its forward run: which values are computed again, and which are kept."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from msc.compiler.builder import Builder
from msc.compiler.ir.nodes import Block, Effect, Op, Operand, in_order, values_of
from msc.compiler.ir.scope import as_operand
from msc.compiler.ir.types import Declared, Ref, Tensor
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.scalar_functions import ScalarFunction
from msc.passes.analysis import cost
from msc.passes.transforms import buffers

_CHEAP = 8
_ACCESSES = (memory.LOAD, memory.STORE)
_UNCOPIED = (memory.FREEZE, memory.REINTERPRET, memory.GLOBAL, memory.CONSTANT, memory.STATE)


def pruned(block: Block) -> Block:
    """Without the work that nothing uses, lest the forward run keep values for it."""
    aliased = {operand for op in block.walk() for operand in op.operands[op.primitive in _ACCESSES :]}
    aliased.update(item for op in block.walk() for region in op.regions for item in region.yields)
    frozen = {op.operands[0] for op in block.ops if op.primitive is memory.FREEZE}
    own = {op.result for op in block.ops if op.primitive is memory.THAW} - (aliased - frozen)
    live, kept = set(values_of(block.yields)), []
    for op in reversed(block.ops):
        if live.isdisjoint(op.results) and not any(_matters(inner, own - live) for inner in op.walk()):
            continue
        if op.regions:
            op = replace(op, regions=tuple(map(pruned, op.regions)))
        live |= op.uses
        kept.append(op)
    return replace(block, ops=tuple(reversed(kept)))


def _matters(op: Op, unread: set[Value]) -> bool:
    if op.primitive is memory.STORE:
        return op.operands[0] not in unread
    return op.primitive is control.WHILE or (not op.regions and bool(op.effects & Effect.OBSERVABLE))


@dataclass(frozen=True)
class Residuals:
    """`reverse` has the values to keep as its first parameters."""

    kept: tuple[Value, ...]
    reverse: Block


def find_residuals(
    forward: Block,
    reverse: Block,
    known: Iterable[Value],
    is_stable: Callable[[Op], bool],
    is_copied: Callable[[Value], bool] = lambda tensor: False,
) -> Residuals:
    """Computes again what is cheap and needs nothing more to be kept. `known` values are there for free.

    An operation `is_stable` if what it reads hasn't changed by then. A tensor `is_copied` if it is kept by value.
    """
    reverse = pruned(reverse)
    local = frozenset(forward.params).union(*(op.results for op in forward.ops))
    needed, free = set(reverse.uses & local), set(known)
    for op in reversed(forward.ops):
        if op.primitive in _UNCOPIED and op.result in needed and not is_copied(op.result):
            needed |= op.uses & local
    free |= needed.intersection(forward.params)
    repeatable: list[Op] = []
    for op in forward.ops:
        if op.uses & local <= free and _is_cheap(op) and is_stable(op):
            repeatable.append(op)
            free.update(op.results)
        free |= needed.intersection(op.results)
    whole = pruned(replace(reverse, ops=(*repeatable, *reverse.ops)))
    kept = tuple(in_order((whole.uses & local).difference(known)))
    return Residuals(kept, replace(whole, params=(*kept, *whole.params)))


def _is_cheap(op: Op) -> bool:
    if op.primitive is arrays.BUILD:
        return all(not inner.regions for inner in op.body.ops) and cost.weight(op.body) <= _CHEAP
    if isinstance(op.primitive, ScalarFunction):
        return cost.op_work(op, frozenset()).constant_term <= _CHEAP
    return op.primitive in (memory.LOAD, memory.LENGTH, *_UNCOPIED)


# A tensor can't leave its region or go on the heap, so it is kept in a ref.


def kept_type(value: Value) -> Declared:
    return Ref(value.type.element) if isinstance(value.type, Tensor) else value.declared


def keep(builder: Builder, values: Iterable[Value]) -> list[Operand]:
    return [builder.thaw(value) if isinstance(value.type, Tensor) else as_operand(value) for value in values]


def restore(builder: Builder, values: Sequence[Value], kept: Iterable[Operand]) -> list[Operand]:
    """A tensor comes back as a copy, which fuses away. If it were frozen, a later thaw might take its buffer over."""
    return [
        buffers.copy_of(builder, operand, [builder.length(operand)]) if isinstance(value.type, Tensor) else operand
        for value, operand in zip(values, kept, strict=True)
    ]
