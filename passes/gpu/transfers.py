"""Places the copies between host and device memory, for the buffers that a kernel may touch or a caller pass there."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand, Primitive, in_order
from msc.compiler.ir.types import U8, Ref, Tensor
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory, transfers
from msc.compiler.primitives.externs import EXTERN
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.options import Options
from msc.passes.rewriter import map_functions


def place_transfers(module: Module, options: Options) -> Module:
    return map_functions(module, _Placer(module).function) if options.machine.gpu else module


def _transfer(primitive: Primitive, array: Operand, mode: str) -> Op:
    return Op(primitive, (array,), attributes={"mode": mode})


class _Placer:
    def __init__(self, module: Module) -> None:
        self._module, self._aliasing = module, Aliasing(module)
        kernels = (function for function in module.functions.values() if function.kernel and function.gpu)
        arguments = (op.result for op in module.walk() if op.primitive is control.INPUT and "slot" in op.attributes)
        shared = [*arguments, *(param for kernel in kernels for param in kernel.body.params)]
        self._mirrored: frozenset[Hashable] = frozenset().union(*map(self._aliasing.origins, shared))

    def _is_mirrored(self, operand: Operand) -> bool:
        """A tensor never changes, so the host's copy of one is always good."""
        return isinstance(operand.type, Ref) and not self._mirrored.isdisjoint(self._aliasing.origins(operand))

    def function(self, function: Function) -> Function:
        if function.kernel:
            return function
        return replace(function, body=(self._launching if function.gpu else self._on_host)(function.body))

    def _on_host(self, block: Block) -> Block:
        """Code that launches nothing takes each buffer once, where it first gets hold of it."""

        def take(values: Iterable[Value]) -> Iterator[Op]:
            for value in filter(self._is_mirrored, values):
                yield _transfer(
                    transfers.TO_HOST, value, "update" if self._aliasing.is_written_through(value) else "read"
                )

        ops = list(take(block.params))
        for op in block.ops:
            is_parallel = op.primitive in arrays.PARALLEL
            ops.append(op if is_parallel else replace(op, regions=tuple(map(self._on_host, op.regions))))
            ops += take(
                op.results if op.primitive in (memory.LOAD, memory.GET_FIELD, memory.GLOBAL, control.INPUT) else ()
            )
        return replace(block, ops=tuple(ops))

    def _launching(self, block: Block) -> Block:
        ops: list[Op] = []
        untouched: set[Operand] = set()
        for op in block.ops:
            ops += self._around(op, untouched)
            untouched -= op.uses
            untouched.update(op.results if op.primitive is memory.ALLOC else ())
        return replace(block, ops=tuple(ops))

    def _around(self, op: Op, untouched: set[Operand]) -> list[Op]:
        callee = self._module.functions.get(op.attributes.get("function", ""))
        if callee is not None and callee.kernel:
            pairs = (
                pair
                for pair in zip(op.operands, callee.body.params, strict=True)
                if isinstance(pair[0].type, Ref | Tensor)
            )
            written = {inner.operands[0] for inner in callee.body.walk() if inner.primitive in memory.WRITES}
            modes = [
                (array, "fill" if array in untouched else "update" if param in written else "read")
                for array, param in pairs
            ]
            return [*(_transfer(transfers.TO_DEVICE, array, mode) for array, mode in modes), op]
        if op.primitive is memory.LOAD and self._is_mirrored(op.operands[0]):
            return [Op(transfers.FETCH, op.operands), op]
        if op.primitive is memory.STORE and self._is_mirrored(op.operands[0]):
            return [op, Op(transfers.SEND, op.operands[:2])]
        if op.primitive is control.OUTPUT and self._is_mirrored(op.operands[0]):
            may_be_text = op.operands[0].type == Ref(U8)
            return [_transfer(transfers.TO_HOST, op.operands[0], "read" if may_be_text else "result"), op]
        if op.primitive in (*arrays.PARALLEL, EXTERN):
            taken = filter(self._is_mirrored, in_order(op.uses))
            return [
                *(
                    _transfer(transfers.TO_HOST, v, "update" if self._aliasing.may_write(op, v) else "read")
                    for v in taken
                ),
                op,
            ]
        return [replace(op, regions=tuple(map(self._launching, op.regions))) if op.regions else op]
