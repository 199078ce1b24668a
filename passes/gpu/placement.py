"""Decides what runs on the GPU. Functions marked `gpu` launch their parallel loops; all else is ordinary CPU code.

A sequential loop over elements would launch a kernel, or wait for a copy, for each one. It moves to a function of its
own that stays on the host, so its arrays cross over once.
"""

from dataclasses import replace

from msc.compiler.builder import Builder
from msc.compiler.ir.nodes import Block, Function, Module, Op, in_order
from msc.compiler.ir.scope import as_operand
from msc.compiler.primitives import arrays, control
from msc.passes.analysis.call_graph import call_graph, reachable
from msc.passes.analysis.cost import op_work
from msc.passes.analysis.survey import accesses
from msc.passes.options import Options
from msc.passes.rewriter import Operands, Rewriter, instantiate

_TINY = 4096  # work that takes less time than a launch


def place_code(module: Module, options: Options) -> Module:
    if options.machine.gpu is None:
        return module
    isolator = _Isolator()
    functions = {name: each if each.recursive else isolator.function(each) for name, each in module.functions.items()}
    module = replace(module, functions=functions | isolator.isolated)
    sequential = [*isolator.isolated, *(name for name, each in functions.items() if each.recursive)]
    on_host = set(reachable(call_graph(module), sequential))
    return replace(
        module, functions={name: replace(each, gpu=name not in on_host) for name, each in module.functions.items()}
    )


def _is_sequential(loop: Op) -> bool:
    """Whether the loop has no array work of its own to give the device, or walks through elements itself."""
    for access in accesses(loop):
        around = [op for op, _ in access.around]
        is_scalar = not any(op.primitive in arrays.PARALLEL for op in around)
        walks = not access.index.values <= loop.uses
        if is_scalar and walks and sum(op.primitive in control.LOOPS for op in around) > 1:
            return True
    return not any(_is_array_work(op, loop) for op in loop.body.walk())


def _is_array_work(op: Op, loop: Op) -> bool:
    """A loop nest whose size is fixed before the loop starts, or that has several axes."""
    if op.primitive is control.CALL:
        return True
    if op.primitive is not arrays.FORALL:
        return False
    work = op_work(op, op.uses)
    if work.constant is not None:
        return work.constant > _TINY
    return work.values <= loop.uses or any(len(monomial) > 1 for monomial, _ in work.terms)


class _Isolator(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.isolated: dict[str, Function] = {}

    def visit(self, op: Op) -> Operands:
        if op.primitive in arrays.PARALLEL:
            return self.plainly().copy(op)
        if op.primitive not in control.LOOPS or not _is_sequential(op):
            return self.copy(op)
        inputs, declared = in_order(op.uses), tuple(result.declared for result in op.results)
        builder = Builder([value.declared for value in inputs])
        results = instantiate(
            builder, Block(tuple(inputs), (op,), tuple(map(as_operand, op.results))), builder.scope.arguments
        )
        name = f"host.{len(self.isolated)}"
        self.isolated[name] = Function(name, builder.close(builder.scope, results), declared)
        return self.builder.call(name, self.operands(map(as_operand, inputs)), declared)
