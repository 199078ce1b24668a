"""Decides what runs on the GPU. Functions marked `gpu` launch their parallel loops; all else is ordinary CPU code.

A sequential loop over elements would launch a kernel, or wait for a copy, for each one. It moves to a function of its
own that stays on the host, so its arrays cross over once. So does work on tiny arrays that no kernel writes, such as a
generator's seed.
"""

import functools
from collections.abc import Iterator
from dataclasses import replace

from msc.compiler.builder import Builder
from msc.compiler.ir.index import product
from msc.compiler.ir.nodes import Block, Function, Module, Op, in_order
from msc.compiler.ir.scope import as_operand
from msc.compiler.ir.types import is_counted
from msc.compiler.primitives import arrays, control, memory
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.call_graph import call_graph, reachable
from msc.passes.analysis.contraction import find_contraction
from msc.passes.analysis.cost import op_work
from msc.passes.analysis.survey import accesses, survey
from msc.passes.gpu.scans import find_scan
from msc.passes.gpu.scatters import find_scatters
from msc.passes.options import Options
from msc.passes.rewriter import Operands, Rewriter, instantiate

_TINY = 4096  # work that takes less time than a launch
_TINY_ARRAY = 16


def place_code(module: Module, options: Options) -> Module:
    if options.machine.gpu is None:
        return module
    aliasing, isolated = Aliasing(module), dict[str, Function]()
    functions = {
        name: each if each.recursive else _Isolator(_Judge(each, aliasing, options), isolated).function(each)
        for name, each in module.functions.items()
    }
    module = replace(module, functions=functions | isolated)
    sequential = [*isolated, *(name for name, each in functions.items() if each.recursive)]
    on_host = set(reachable(call_graph(module), sequential))
    return replace(
        module, functions={name: replace(each, gpu=name not in on_host) for name, each in module.functions.items()}
    )


class _Judge:
    """Tells which loops of a function are for the host."""

    def __init__(self, function: Function, aliasing: Aliasing, options: Options) -> None:
        self._aliasing, self._fast_math = aliasing, options.fast_math
        self._facts = functools.cache(lambda: survey(function.body))
        self.is_kernel = functools.cache(self._is_kernel)
        self.is_sequential = functools.cache(self._is_sequential)
        self.tiny = self._tiny_work(function.body)

    def _is_kernel(self, op: Op) -> bool:
        if op.primitive is not control.FOR:
            return op.primitive in arrays.PARALLEL
        scan = find_scan(op, self._facts, self._aliasing, self._fast_math)
        return bool(scan or find_scatters(op, self._aliasing, self._fast_math))

    def _outermost(self, block: Block) -> Iterator[Op]:
        """The kernels, calls and host loops of a block."""
        for op in block.ops:
            if self.is_kernel(op) or op.primitive is control.CALL or self.is_sequential(op):
                yield op
            else:
                yield from (inner for region in op.regions for inner in self._outermost(region))

    def _is_sequential(self, loop: Op) -> bool:
        """Whether a loop has no array work to give the device, or walks through elements itself.

        Products repay the walk, and the crossing of its arrays in each round.
        """
        if loop.primitive not in control.LOOPS or self.is_kernel(loop):
            return False
        work = [op for op in self._outermost(loop.body) if not self.is_sequential(op) and _is_array_work(op, loop)]
        return not work or (not any(map(find_contraction, work)) and self._walks(loop))

    def _walks(self, loop: Op) -> bool:
        for access in accesses(loop):
            around = [op for op, _ in access.around]
            is_inner = sum(op.primitive in control.LOOPS for op in around) > 1
            if is_inner and not access.index.values <= loop.uses and not any(map(self.is_kernel, around)):
                return True
        return False

    def _tiny_work(self, body: Block) -> set[Op]:
        """The foralls that fill tiny arrays from others, none of which a kernel writes."""
        allocs = (op for op in body.walk() if op.primitive is memory.ALLOC)
        small = {op.result for op in allocs if product(op.sizes).constant in range(_TINY_ARRAY + 1)}
        kernels = [op for op in self._outermost(body) if self.is_kernel(op)]
        tiny = {
            op
            for op in kernels
            if op.primitive is arrays.FORALL
            and op_work(op, op.uses).constant in range(_TINY)
            and all(each.array in small or not each.op.effects for each in accesses(op))
        }
        while True:
            written = {each.array for op in kernels if op not in tiny for each in accesses(op) if each.writes}
            if not (fed := {op for op in tiny if not written.isdisjoint(op.uses)}):
                return tiny
            tiny -= fed


def _is_array_work(op: Op, loop: Op) -> bool:
    """A loop nest with several axes, or whose size is fixed before the loop starts, or is that of a carried array."""
    if op.primitive is control.CALL:
        return True
    if op.primitive is arrays.REDUCE:
        return False
    work = op_work(op, op.uses)
    if work.constant is not None:
        return work.constant > _TINY
    carried = loop.body.params if any(is_counted(param.type) for param in loop.body.params) else ()
    is_steady = work.values <= loop.uses.union(param for param in carried if param.is_size)
    return is_steady or (op.primitive is arrays.FORALL and any(len(monomial) > 1 for monomial, _ in work.terms))


class _Isolator(Rewriter):
    def __init__(self, judge: _Judge, isolated: dict[str, Function]) -> None:
        super().__init__()
        self._judge, self._isolated = judge, isolated

    def visit(self, op: Op) -> Operands:
        if op not in self._judge.tiny and not self._judge.is_sequential(op):
            return self.plainly().copy(op) if self._judge.is_kernel(op) else self.copy(op)
        inputs, declared = in_order(op.uses), tuple(result.declared for result in op.results)
        builder = Builder([value.declared for value in inputs])
        results = instantiate(
            builder, Block(tuple(inputs), (op,), tuple(map(as_operand, op.results))), builder.scope.arguments
        )
        name = f"host.{len(self._isolated)}"
        self._isolated[name] = Function(name, builder.close(builder.scope, results), declared)
        return self.builder.call(name, self.operands(map(as_operand, inputs)), declared)
