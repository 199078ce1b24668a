"""Computes whole-array reductions on the device, and leaves there the numbers that kernels need before the host does.

In `x / x.sum()`, the total goes from one kernel to the next through a cell of device memory, so the host need not wait.
The same goes for an element that a kernel wrote, and for arithmetic on such numbers, which each user repeats.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, product
from msc.compiler.ir.nodes import Block, Module, Op, Operand, in_order, values_of
from msc.compiler.ir.types import DType, Ref
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.rules import element_of
from msc.compiler.primitives.scalar_functions import ScalarFunction
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.cost import op_work
from msc.passes.analysis.survey import accesses
from msc.passes.gpu.launchers import HostRewriter, launch
from msc.passes.rewriter import Operands, map_functions
from msc.passes.schedule.reductions import in_parts

_PARTS = 512
_ONE_BLOCK = 1 << 15  # work that is not worth a second launch
_FEW_TERMS = 1 << 14  # which the host goes through in less time than it would wait for the device
_MAX_REPEATED = 12  # operations that each thread of a kernel does again


def keep_scalars_on_device(module: Module) -> Module:
    launchers = [function for function in module.functions.values() if function.gpu]
    if not launchers:
        return module
    aliasing = Aliasing(module)
    loops = (op for function in launchers for op in function.body.walk() if op.primitive in arrays.PARALLEL)
    targets = {access.array for loop in loops for access in accesses(loop) if access.writes}
    written = frozenset().union(*map(aliasing.origins, targets))
    return map_functions(module, lambda each: _Keeper(aliasing, written).function(each) if each.gpu else each)


def _is_arithmetic(op: Op) -> bool:
    return isinstance(op.primitive, ScalarFunction)


def _sizes(op: Op) -> set[Value]:
    """What the host must know in order to launch a kernel."""
    sized = (inner for inner in op.walk() if inner.primitive in (*arrays.PARALLEL, memory.ALLOC))
    return {value for inner in sized for value in values_of(inner.operands)} & op.uses


def _guards_a_kernel(op: Op) -> bool:
    """An `if` round one forall, as where a gradient is computed again with more care if it holds a NaN."""
    arms = [[inner.primitive for inner in arm.ops] for arm in op.regions]
    return op.primitive is control.IF and not op.results and arms == [[arrays.FORALL], []]


def _with_guard_inside(op: Op) -> Op:
    (loop,), otherwise = op.regions[0].ops, op.regions[1]
    guarded = replace(op, regions=(replace(loop.body, params=()), otherwise))
    sizes = tuple(forms.maximum(0, size) for size in loop.sizes)
    return replace(loop, operands=sizes, regions=(replace(loop.body, ops=(guarded,)),))


class _Keeper(HostRewriter):
    def __init__(self, aliasing: Aliasing, written: frozenset[Hashable]) -> None:
        super().__init__()
        self._aliasing, self._written = aliasing, written
        self._kept: dict[Value, Op] = {}  # the numbers that the host doesn't have yet, and how to get each
        self._for_kernels: set[Value] = set()
        self._cells: set[Operand] = set()
        self._stable: set[Op] = set()  # loads whose element stays as it is for as long as it is needed

    def _holds_kept(self, array: Operand) -> bool:
        """Whether its elements may stay on the device. A single one may, as the mean in a layer norm of one row."""
        return self._is_on_device(array) or array in self._cells

    def _is_on_device(self, array: Operand) -> bool:
        is_numeric = isinstance(array.type, Ref) and isinstance(array.type.element, DType)
        return is_numeric and not self._written.isdisjoint(self._aliasing.origins(array))

    def _host_needs(self, op: Op) -> Iterable[Value]:
        if (op.primitive in arrays.PARALLEL and "rare" not in op.attributes) or _guards_a_kernel(op):
            return _sizes(op)
        if op.primitive is memory.STORE and self._holds_kept(op.operands[0]):
            return set(values_of(op.operands[:2]))
        return op.uses

    def _plan(self, block: Block) -> None:
        """Finds who needs each number first, and last, at the end of any chain of arithmetic."""
        allocs = (op for op in block.ops if op.primitive is memory.ALLOC and isinstance(element_of(op.result), DType))
        self._cells.update(op.result for op in allocs if product(op.sizes) == 1)
        first = dict.fromkeys(values_of(block.yields), (len(block.ops), False))
        last = dict.fromkeys(first, len(block.ops))
        for position, op in reversed(list(enumerate(block.ops))):
            if _is_arithmetic(op) and op.result not in first:
                continue
            on_host = self._host_needs(op)
            for value in op.uses:
                need = first[op.result] if _is_arithmetic(op) else (position, value not in on_host)
                first[value] = min(need, first.get(value, need))
                last[value] = max(last[op.result] if _is_arithmetic(op) else position, last.get(value, 0))
            if op.primitive not in (memory.LOAD, arrays.REDUCE) or not first.get(op.result, (0, False))[1]:
                continue
            self._for_kernels.add(op.result)
            if not any(self._aliasing.may_disturb(later, op) for later in block.ops[position : last[op.result] + 1]):
                self._stable.add(op)

    def inline(self, block: Block, arguments: Operands) -> list[Operand]:
        self._plan(block)
        self.bind(block.params, arguments)
        self.emit_all(block.ops)
        if not self.builder.scope.ended:
            self._fetch(values_of(block.yields))
        return super().inline(Block((), (), block.yields), [])

    def emit_all(self, ops: Iterable[Op]) -> None:
        for op in ops:
            if self.builder.scope.ended:
                break
            self.builder.location = op.location or self.builder.location
            if _is_arithmetic(op) and not self._kept.keys().isdisjoint(op.uses):
                self._kept[op.result] = op
                continue
            self._fetch(self._host_needs(op))
            if (kept := self._keep(op)) is not None:
                self._kept[op.result] = kept
            else:
                super().emit_all([op])

    def _keep(self, op: Op) -> Op | None:
        """The load that gives an operation's result, if that stays on the device."""
        if self._for_kernels.isdisjoint(op.results) or "rare" in op.attributes:
            return None
        if op.primitive is arrays.REDUCE:
            return self._into_cell(op.result, self._total(self._with_chains(op)))
        if not self._holds_kept(op.operands[0]):
            return None
        return op if op in self._stable else self._into_cell(op.result, lambda: self.forked().copy(op)[0])

    def visit(self, op: Op) -> Operands:
        if op.primitive is arrays.REDUCE and "rare" not in op.attributes:
            return self._for_host(self._with_chains(op))
        if op.primitive in arrays.PARALLEL:
            return self.forked().copy(self._with_chains(op))
        if _guards_a_kernel(op) and not self._kept.keys().isdisjoint(op.uses):
            return self.visit(_with_guard_inside(op))
        if op.primitive is memory.STORE and not self._kept.keys().isdisjoint(op.uses):
            chain = self._chain(op.uses)
            launch(self.builder, [], lambda: self.forked().emit_all([*chain, op]))
            return []
        return self.copy(op)

    # Numbers that are kept

    def _chain(self, values: Iterable[Value]) -> list[Op]:
        """The operations that give those of `values` that are kept, in order."""
        needed, pending = set[Value](), list(values)
        while pending:
            if (value := pending.pop()) in self._kept and value not in needed:
                needed.add(value)
                pending += self._kept[value].uses
        return [op for value, op in self._kept.items() if value in needed]

    def _fetch(self, values: Iterable[Value]) -> None:
        for op in self._chain(values):
            del self._kept[op.result]
            self.plainly().emit_all([op])

    def _into_cell(self, value: Value, compute: Callable[[], Operand]) -> Op:
        assert isinstance(value.type, DType)
        cell = self.builder.alloc(value.type, [1])
        launch(self.builder, [], lambda: self.builder.store(cell, 0, compute()))
        return Op(memory.LOAD, (cell, ZERO), (value,))

    def _with_chains(self, kernel: Op) -> Op:
        for value in in_order(kernel.uses):
            if len(chain := self._chain([value])) > _MAX_REPEATED:
                block = Block((), tuple(chain), (value,))
                self._kept[value] = self._into_cell(value, lambda: self.forked().inline(block, [])[0])  # noqa: B023
        regions = (replace(each, ops=(*self._chain(each.uses), *each.ops)) for each in kernel.regions)
        return replace(kernel, regions=tuple(regions))

    # Reductions

    def _is_short(self, op: Op) -> bool:
        return bool(self.builder.facts.at_most(self.index(op_work(op, op.uses)), _ONE_BLOCK))

    def _total(self, op: Op) -> Callable[[], Operand]:
        """Launches what comes first, if anything, and gives what emits the rest."""
        if self._is_short(op):
            return lambda: self.forked().copy(op)[0]
        rest = in_parts(self.forked(), op, _PARTS)
        return lambda: rest()[0]

    def _for_host(self, op: Op) -> Operands:
        """Arrays that no kernel writes, such as an argument's indices, are likely to be on the host already."""

        def on_device() -> Sequence[Operand]:
            total = self._total(op)
            return self.plainly().copy(self._into_cell(op.result, total)) if self._is_short(op) else [total()]

        if any(self._is_on_device(each.array) or each.array in self.builder.definitions for each in accesses(op)):
            return on_device()
        terms = self.index(product(op.sizes))
        is_few = self.builder.apply("less_equal", terms, _FEW_TERMS)
        return self.builder.branch(is_few, lambda: self.forked().copy(op), on_device)
