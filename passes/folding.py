"""Computes at build time the arrays that depend on constant arrays alone."""

import functools
import math
from collections.abc import Callable, Hashable, Mapping

import numpy as np
import numpy.typing as npt

from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Block, Module, Op, Operand, in_order
from msc.compiler.ir.printer import print_op
from msc.compiler.ir.types import DType, Tensor
from msc.compiler.ir.values import Const, Global, Origin, Value
from msc.compiler.primitives import arrays, control, memory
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
        self._moves: dict[Hashable, Callable[[], npt.NDArray[np.intp]]] = {}  # Equal layers move weights alike.

    def visit(self, op: Op) -> Operands:
        results = self.copy(op)
        if "virtual" in op.attributes:
            return results
        if op.primitive not in (arrays.BUILD, arrays.REDUCE) or len(results) > 1 or not isinstance(results[0], Value):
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
        text = print_op(op, locations=False)
        key = (text, *inputs.values())
        if key not in self._folded:
            name = next(iter(inputs.values())).name.removesuffix(".folded")
            self._folded[key] = Global(f"{name}.folded", evaluate_build(op, data), self._origins(op, text, inputs))
        return self.at_top(lambda: self.builder.constant_tensor(self._folded[key]))

    def _origins(self, op: Op, text: str, inputs: Mapping[Value, Global]) -> tuple[Origin, ...]:
        """The one input of a build that does no more than rearrange and pad it."""
        source, *others = inputs.values()
        if others or op.result.type != Tensor(source.dtype) or source.data.size >= 1 << 32 or not only_moves(op.body):
            return ()
        find = functools.cache(functools.partial(_moves, op, source.data.size))
        return (Origin(source, self._moves.setdefault((text, source.data.size), find)),)


def only_moves(block: Block) -> bool:
    """Whether each element that it yields is either loaded or a constant."""
    if not block.ops or block.ops[-1].results != block.yields:
        return isinstance(block.yields[0], Const)
    *before, last = block.ops
    if any(op.primitive is memory.LOAD for each in before for op in each.walk()):
        return False
    return last.primitive is memory.LOAD or (last.primitive is control.IF and all(map(only_moves, last.regions)))


def _moves(op: Op, count: int) -> npt.NDArray[np.intp]:
    """Runs the build on elements that are their own numbers, from 1, and sees where each first turns up."""
    rewriter = Rewriter()
    builder = rewriter.builder

    def number(block: Block) -> Operands:
        if isinstance(block.yields[0], Const):
            return [Const(0, DType.U32)]
        rewriter.emit_all(block.ops[:-1])
        if (last := block.ops[-1]).primitive is memory.LOAD:
            return [builder.cast(rewriter.index(last.index(1)) + 1, DType.U32)]
        then, otherwise = (functools.partial(number, arm) for arm in last.regions)
        return builder.branch(rewriter.operand(last.operands[0]), then, otherwise)

    def element(*at: Index) -> Operand:
        rewriter.bind(op.body.params, at)
        return number(op.body)[0]

    builder.build(op.sizes, element)
    moved = evaluate_build(builder.scope.ops[-1], {})
    positions = np.full(count + 1, -1)
    positions[moved[::-1]] = np.arange(len(moved))[::-1]
    return positions[1:]
