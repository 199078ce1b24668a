"""Moves a sequential loop inside the parallel one that it repeats, when each point only builds on its own results.

`for tap in ...: out += weight * shifted` then makes one pass over `out`, with its running sums in registers.
"""

from dataclasses import replace

from msc.compiler.ir.nodes import Block, Effect, Function, Module, Op, values_of
from msc.compiler.ir.values import TRUE
from msc.compiler.primitives import arrays, control
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.cost import weight
from msc.passes.analysis.survey import accesses
from msc.passes.rewriter import Rewriter, map_functions
from msc.passes.schedule.axes import is_flat

_REPEATED = 12  # the work of each step that may be done again at every point


def sink_loops(module: Module) -> Module:
    aliasing = Aliasing(module)
    return map_functions(module, lambda function: _sunk(function, aliasing), [control.FOR])


def _sunk(function: Function, aliasing: Aliasing) -> Function:
    def block(old: Block) -> Block:
        return replace(old, ops=tuple(map(op, old.ops)))

    def op(old: Op) -> Op:
        if not old.regions or old.primitive in arrays.PARALLEL:
            return old
        loop = replace(old, regions=tuple(map(block, old.regions)))
        if not _can_sink(loop, aliasing):
            return loop
        *before, inner = loop.body.ops
        sequential = replace(loop, regions=(replace(loop.body, ops=(*before, *inner.body.ops)),))
        return replace(inner, regions=(replace(inner.body, ops=(sequential,)),))

    if not any(_can_sink(each, aliasing) for each in function.body.walk()):
        return function
    # Copying it puts the values back in the order of their definitions.
    return Rewriter().function(replace(function, body=block(function.body)))


def _can_sink(loop: Op, aliasing: Aliasing) -> bool:
    if loop.primitive is not control.FOR or loop.body.yields != (TRUE,) or not loop.body.ops:
        return False
    *before, inner = loop.body.ops
    if inner.primitive is not arrays.FORALL or not loop.uses.issuperset(values_of(inner.operands)):
        return False
    is_cheap = weight(Block((), tuple(before), ())) <= _REPEATED
    if not is_cheap or any(op.regions or op.effects & ~Effect.READ for op in before):
        return False
    if not is_flat(Block((), (*before, *inner.body.ops), ())) or any(
        op.primitive is arrays.REDUCE for op in inner.walk()
    ):
        return False
    among, fixed = list(accesses(loop)), loop.uses.union(inner.body.params)
    writes = [access for access in among if access.writes]
    return all(write.index.values <= fixed for write in writes) and all(
        other.array is write.array and other.index == write.index
        for write in writes
        for other in among
        if other.op.effects and aliasing.may_overlap(write.array, other.array)
    )
