"""Keeps the factors of a GPU's products in f16 or bf16, where the model widens them to f32 first.

The builds that widen them become `virtual`, so they are fused rather than stored, and the tensor cores can take over.
"""

from collections.abc import Mapping
from dataclasses import replace

from msc.compiler.ir.nodes import Function, Module, Op, Operand
from msc.compiler.ir.types import DType
from msc.compiler.primitives import arrays, memory
from msc.passes.analysis.contraction import find_contraction
from msc.passes.options import Options
from msc.passes.rewriter import Operands, Rewriter, map_functions

_STEPS = ("cast", "left_shift", "bitcast")


def fuse_widenings(module: Module, options: Options) -> Module:
    return map_functions(module, _marked, [arrays.REDUCE]) if options.machine.gpu else module


def _marked(function: Function) -> Function:
    builds: dict[Operand, Op] = {op.result: op for op in function.body.walk() if op.primitive is arrays.BUILD}
    products = filter(None, map(find_contraction, builds.values()))
    loads = (op for each in products for op in each.sum.body.ops if op.primitive is memory.LOAD)
    widenings = {build for load in loads for build in _widening(load.operands[0], builds)}
    return _Marker(widenings).function(function) if widenings else function


def _widening(tensor: Operand, builds: Mapping[Operand, Op]) -> list[Op]:
    """The builds that make a tensor from one of 16 bits, if they do no more than cast and shift."""
    if tensor not in builds or not builds[tensor].body.ops:
        return []
    load, *steps = builds[tensor].body.ops
    if load.primitive is not memory.LOAD or load.effects or any(op.primitive.name not in _STEPS for op in steps):
        return []
    if load.result.type in (DType.F16, DType.U16):
        return [builds[tensor]] if builds[tensor].body.yields[0].type in (DType.F32, DType.U32) else []
    earlier = _widening(load.operands[0], builds)
    return [*earlier, builds[tensor]] if earlier else []


class _Marker(Rewriter):
    def __init__(self, builds: set[Op]) -> None:
        super().__init__()
        self._builds = builds

    def visit(self, op: Op) -> Operands:
        return self.copy(replace(op, attributes={"virtual": True}) if op in self._builds else op)
