"""Resolves reshapes that NumPy does as a view only for some layouts and sizes.

Compiled code always has the view, or always the copy. That gives NumPy's answer unless a write can show the
difference; where one can, the call is refused at run time if NumPy would have chosen otherwise.
"""

from functools import partial

from msc.compiler.ir.nodes import Block, Module, Op, Operand
from msc.compiler.primitives import memory
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.rewriter import Operands, Rewriter, map_functions

_REFUSAL = (
    "a write would show whether this reshape is a view, which depends on the sizes or on the layout of an array "
    "that is not C-contiguous; pass np.ascontiguousarray(...) of it, or copy it before reshaping"
)
_ACCESSES = (memory.LOAD, memory.STORE, memory.LENGTH)


def resolve_regroups(module: Module) -> Module:
    aliasing = Aliasing(module)
    blocks = [block for function in module.functions.values() for block in function.blocks]
    exposed = {
        op for block in blocks for op in block.ops if op.primitive is memory.REGROUP and _shows(op, block, aliasing)
    }
    return map_functions(module, lambda function: _Resolver(exposed).function(function), [memory.REGROUP])


def _is_last_use(regroup: Op, original: Operand, block: Block) -> bool:
    """Whether `original` is a temporary of the block that has no other name, and that nothing uses afterwards."""
    at = block.ops.index(regroup)
    before = [inner for op in block.ops[:at] for inner in op.walk()]
    is_temporary = any(op.primitive in (memory.THAW, memory.ALLOC) and op.result is original for op in block.ops[:at])
    is_passed = any(
        (original in op.operands and op.primitive not in _ACCESSES) or any(original in r.yields for r in op.regions)
        for op in before
    )
    is_used = original in block.yields or any(original in op.uses for op in block.ops[at + 1 :])
    return is_temporary and not is_passed and not is_used


def _is_overtaken(regroup: Op, original: Operand, block: Block, aliasing: Aliasing) -> bool:
    """Whether the result may be used after a write to `original`."""
    names, is_stale = {regroup.result}, False
    for op in block.ops[block.ops.index(regroup) + 1 :]:
        is_stale = is_stale or aliasing.may_write(op, original)
        if not names.isdisjoint(op.uses):
            if is_stale:
                return True
            names.update(result for result in op.results if aliasing.may_overlap(result, regroup.result))
    return not names.isdisjoint(block.yields) and (is_stale or aliasing.is_written(original))


def _shows(regroup: Op, block: Block, aliasing: Aliasing) -> bool:
    original = regroup.operands[2 if len(regroup.operands) > 2 else 0]
    is_written = aliasing.is_written_through(regroup.result) or _is_overtaken(regroup, original, block, aliasing)
    return is_written and not _is_last_use(regroup, original, block)


class _Resolver(Rewriter):
    def __init__(self, exposed: set[Op]) -> None:
        super().__init__()
        self._exposed = exposed

    def visit(self, op: Op) -> Operands:
        if op.primitive is not memory.REGROUP:
            return self.copy(op)
        ref, agrees, *_ = self.operands(op.operands)
        if op not in self._exposed:
            return [ref]
        b = self.builder
        if "copies" in op.attributes:
            return b.branch(agrees, lambda: [ref], lambda: [b.thaw(b.build([b.length(ref)], partial(b.load, ref)))])
        b.check(agrees, "ValueError", _REFUSAL)
        return [ref]
