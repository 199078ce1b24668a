"""Removes what nothing observes: operations, functions, buffers that are only written, and unused results and
parameters of regions and calls."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from msc.compiler.ir.nodes import Block, Effect, Function, Module, Op, Operand, values_of
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory
from msc.passes.analysis.call_graph import call_graph, reachable

T = TypeVar("T")


def remove_dead_code(module: Module) -> Module:
    liveness = _Liveness(module)
    liveness.solve()
    swept = {name: liveness.function(function) for name, function in module.functions.items()}
    used = set(reachable(call_graph(replace(module, functions=swept)), module.roots))
    return replace(module, functions={name: function for name, function in swept.items() if name in used})


def _where(items: Sequence[T], mask: Sequence[bool]) -> tuple[T, ...]:
    """Filters the last len(mask) items, and keeps those before them."""
    if all(mask):
        return tuple(items)
    fixed = len(items) - len(mask)
    return (*items[:fixed], *(item for item, keep in zip(items[fixed:], mask, strict=True) if keep))


class _Liveness:
    """Grows the set of needed values to a fixpoint, so that values which only feed each other are found dead."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._order = reachable(call_graph(module), module.roots)
        self._live: set[Value] = set()
        self._complete: set[Op] = set()  # needed, and all that it needs is marked
        self._live_results: set[tuple[str, int]] = set()
        ops = list(module.walk())
        self._unread: set[Operand] = {op.result for op in ops if op.primitive is memory.ALLOC}
        if self._unread:
            self._unread.difference_update(*(op.operands[op.primitive is memory.STORE :] for op in ops))
            blocks = (block for function in module.functions.values() for block in function.blocks)
            self._unread.difference_update(*(block.yields for block in blocks))
        self._observable = {name for name, function in module.functions.items() if function.recursive}
        for name in self._order:
            if any(map(self._is_observable, module.functions[name].body.ops)):
                self._observable.add(name)

    def _is_observable(self, op: Op) -> bool:
        """A `while` of the model's counts, as it may never end."""
        if op.primitive in (arrays.BUILD, arrays.REDUCE):
            return False
        if op.primitive is control.WHILE:
            return True
        if op.primitive is control.CALL:
            return op.attributes["function"] in self._observable
        if op.regions:
            return any(self._is_observable(inner) for region in op.regions for inner in region.ops)
        is_unread = op.primitive is memory.STORE and op.operands[0] in self._unread
        return bool(op.effects & Effect.OBSERVABLE) and not is_unread

    def _is_needed(self, op: Op) -> bool:
        return not self._live.isdisjoint(op.results) or self._is_observable(op)

    def solve(self) -> None:
        """One walk backwards is enough unless a loop or a call can carry a need forwards."""
        carriers = (*control.LOOPS, control.CALL)
        goes_round = any(not each.primitives.isdisjoint(carriers) for each in self._module.functions.values())
        known = -1
        while known < 0 or (goes_round and known != len(self._live) + len(self._live_results)):
            known = len(self._live) + len(self._live_results)
            for name in reversed(self._order):
                self._mark(self._module.functions[name].body, self._result_mask(name))

    def _result_mask(self, name: str) -> list[bool]:
        return [(name, position) in self._live_results for position in range(len(self._module.functions[name].results))]

    def _masks(self, op: Op) -> tuple[list[bool], list[bool]]:
        """Which of the trailing operands stay, and which results (and trailing yields)."""
        results = [result in self._live for result in op.results]
        if op.primitive in control.LOOPS:
            params = op.body.params[len(op.body.params) - len(results) :]
            carried = [used or param in self._live for used, param in zip(results, params, strict=True)]
            return carried, carried
        if op.primitive is control.CALL:
            name = op.attributes["function"]
            return self._param_mask(name), self._result_mask(name)
        return [], results if op.primitive in (control.IF, control.TRY) else []

    def _param_mask(self, name: str) -> list[bool]:
        return [param in self._live for param in self._module.functions[name].body.params]

    def _mark(self, block: Block, yields: Sequence[bool]) -> None:
        self._use(_where(block.yields, yields))
        for op in reversed(block.ops):
            if op in self._complete or not self._is_needed(op):
                continue
            if not op.regions and op.primitive is not control.CALL:
                self._complete.add(op)
                self._use(op.operands)
                continue
            if op.primitive is control.CALL:
                name = op.attributes["function"]
                self._live_results.update((name, n) for n, result in enumerate(op.results) if result in self._live)
            for region in op.regions:
                self._mark(region, self._masks(op)[1])
            self._use(_where(op.operands, self._masks(op)[0]))

    def _use(self, operands: Sequence[Operand]) -> None:
        self._live.update(values_of(operands))

    def function(self, function: Function) -> Function:
        results = self._result_mask(function.name)
        if (body := self._sweep(function.body, self._param_mask(function.name), results)) is function.body:
            return function
        return replace(function, body=body, results=_where(function.results, results))

    def _sweep(self, block: Block, params: Sequence[bool], yields: Sequence[bool]) -> Block:
        ops = tuple(self._sweep_op(op) for op in block.ops if op in self._complete or self._is_needed(op))
        if ops == block.ops and all(params) and all(yields):
            return block
        return Block(_where(block.params, params), ops, _where(block.yields, yields))

    def _sweep_op(self, op: Op) -> Op:
        if not op.regions and op.primitive is not control.CALL:
            return op
        operands, results = self._masks(op)
        regions = tuple(self._sweep(region, operands, results) for region in op.regions)
        if all(results) and all(operands) and all(new is old for new, old in zip(regions, op.regions, strict=True)):
            return op
        return replace(op, operands=_where(op.operands, operands), results=_where(op.results, results), regions=regions)
