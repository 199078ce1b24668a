"""Moves each parallel loop that may be large into a kernel of its own. Equal kernels, as of equal layers, are one."""

from dataclasses import replace

from msc.compiler.builder import Builder
from msc.compiler.ir.nodes import Block, Function, Module, Op
from msc.compiler.ir.printer import print_function
from msc.compiler.ir.scope import as_operand
from msc.compiler.primitives import arrays, memory
from msc.passes.analysis.cost import op_work
from msc.passes.rewriter import Operands, Rewriter, instantiate, map_functions
from msc.passes.schedule.canonical import canonical_order

_MIN_WORK = 1 << 14
_MAX_LOOP_DEPTH = 1  # deeper, a loop over one axis is taken to be short
_HEAVY_STEP = 1 << 11  # unless each step along that axis is this much work


def outline_kernels(module: Module) -> Module:
    outliner = _Outliner()
    module = map_functions(module, outliner.function, arrays.PARALLEL)
    return replace(
        module, functions={**module.functions, **{kernel.name: kernel for kernel in outliner.kernels.values()}}
    )


class _Outliner(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.kernels: dict[str, Function] = {}  # by their text

    def visit(self, op: Op) -> Operands:
        if op.primitive in (arrays.FORALL, arrays.CONTRACT) and self._is_kernel(op):
            return self._call(op)
        if op.primitive in arrays.PARALLEL:
            return self.plainly().copy(op)
        return self.copy(op)

    def _is_kernel(self, loop: Op) -> bool:
        if "threads" in loop.attributes or any(op.primitive in (memory.ALLOC, arrays.CONTRACT) for op in loop.walk()):
            return True
        work = op_work(loop, loop.uses)
        if self.builder.facts.less(self.index(work), _MIN_WORK):
            return False
        is_wide = any(len(monomial) > 1 or scale >= _HEAVY_STEP for monomial, scale in work.terms)
        return self.loop_depth <= _MAX_LOOP_DEPTH or is_wide

    def _call(self, loop: Op) -> Operands:
        loop, inputs = canonical_order(loop)
        builder = Builder([value.declared for value in inputs])
        instantiate(builder, Block(tuple(inputs), (loop,), ()), builder.scope.arguments)
        kernel = Function("", builder.close(builder.scope), kernel=True, gpu="threads" in loop.attributes)
        kernel = self.kernels.setdefault(print_function(kernel), replace(kernel, name=f"kernel.{len(self.kernels)}"))
        return self.builder.call(kernel.name, [self.operand(as_operand(value)) for value in inputs], [])
