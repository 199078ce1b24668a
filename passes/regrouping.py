"""Resolves reshapes that NumPy does as a view only for some layouts of the caller's array.

Compiled code always has the view. That is NumPy's answer too unless a write can show the difference;
where one can, the call is refused at run time for a layout that NumPy would have copied.
"""

from msc.compiler.ir.nodes import Block, Module, Op
from msc.compiler.primitives import memory
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.rewriter import Operands, Rewriter, map_functions

_REFUSAL = (
    "this reshape is of an array that is written to, and whose layout comes from an argument that is not "
    "C-contiguous; pass np.ascontiguousarray(...) of it, or copy it before reshaping"
)


def resolve_regroups(module: Module) -> Module:
    aliasing = Aliasing(module)
    blocks = [function.body for function in module.functions.values()]
    blocks += [region for op in module.walk() for region in op.regions]
    exposed = {
        op for block in blocks for op in block.ops if op.primitive is memory.REGROUP and _shows(op, block, aliasing)
    }
    return map_functions(module, lambda function: _Resolver(exposed).function(function), [memory.REGROUP])


def _shows(regroup: Op, block: Block, aliasing: Aliasing) -> bool:
    view = regroup.result
    if aliasing.is_written_through(view):
        return True
    names, is_stale = {view}, False
    for op in block.ops[block.ops.index(regroup) + 1 :]:
        is_stale = is_stale or aliasing.may_write(op, view)
        if not names.isdisjoint(op.uses):
            if is_stale:
                return True
            names.update(result for result in op.results if aliasing.may_overlap(result, view))
    return not names.isdisjoint(block.yields) and (is_stale or aliasing.is_written(view))


class _Resolver(Rewriter):
    def __init__(self, exposed: set[Op]) -> None:
        super().__init__()
        self._exposed = exposed

    def visit(self, op: Op) -> Operands:
        if op.primitive is not memory.REGROUP:
            return self.copy(op)
        ref, is_view = self.operands(op.operands)
        if op in self._exposed:
            self.builder.check(is_view, "ValueError", _REFUSAL)
        return [ref]
