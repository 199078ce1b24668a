"""Computes at build time the arrays that depend on constant arrays alone."""

import math
from collections.abc import Hashable

from msc.compiler.ir.nodes import Block, Module, Op, Operand, in_order
from msc.compiler.ir.printer import print_op
from msc.compiler.ir.types import DType, Tensor
from msc.compiler.ir.values import Global, Value
from msc.compiler.primitives import arrays, memory
from msc.compiler.primitives.identities import constant
from msc.compiler.vm.domains import evaluate_build
from msc.passes.analysis.cost import op_work
from msc.passes.rewriter import Operands, Rewriter, map_functions

_FREE_ELEMENTS = 4096  # a result may be this much larger than twice its inputs
_MAX_WORK = 1 << 32


def fold_constants(module: Module) -> Module:
    folded: dict[Hashable, Global] = {}
    return map_functions(module, lambda function: _Folder(folded).function(function), [memory.CONSTANT])


class _Folder(Rewriter):
    def __init__(self, folded: dict[Hashable, Global]) -> None:
        super().__init__()
        self._folded = folded

    def visit(self, op: Op) -> Operands:
        results = self.copy(op)
        if op.primitive not in (arrays.BUILD, arrays.REDUCE) or not isinstance(results[0], Value):
            return results
        made = self.builder.definitions.get(results[0])
        folded = self._fold(made) if made is not None and made.primitive is op.primitive else None
        return results if folded is None else [folded]

    def _fold(self, op: Op) -> Operand | None:
        inputs: dict[Value, Global] = {}
        for value in in_order(op.uses):
            source = self.builder.definitions.get(value)
            if source is None or source.primitive is not memory.CONSTANT:
                return None
            inputs[value] = source.attributes["array"]
        if not inputs or op_work(op, frozenset()).constant_term > _MAX_WORK:
            return None
        data = {value: array.data for value, array in inputs.items()}
        if isinstance(dtype := op.result.type, DType):
            whole = Op(arrays.BUILD, (), (Value(Tensor(dtype)),), (Block((), (op,), op.results),))
            return constant(evaluate_build(whole, data)[0], dtype)
        if math.prod(size.constant_term for size in op.sizes) > 2 * sum(map(len, data.values())) + _FREE_ELEMENTS:
            return None
        key = (print_op(op, locations=False), *inputs.values())
        if key not in self._folded:
            name = next(iter(inputs.values())).name.removesuffix(".folded")
            self._folded[key] = Global(f"{name}.folded", evaluate_build(op, data))
        return self.at_top(lambda: self.builder.constant_tensor(self._folded[key]))
