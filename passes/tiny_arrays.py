"""Carries a tiny array round a loop as scalars, where each round makes a new one, as in `x = x + dt * slope(x)`.

Each round's array then lives on the stack, where LLVM breaks it up into registers.
"""

from msc.compiler.builder import zero
from msc.compiler.ir.index import product
from msc.compiler.ir.nodes import Function, Module, Op, Operand
from msc.compiler.ir.types import DType, Ref, is_counted
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.rules import element_of
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.survey import Survey, survey
from msc.passes.rewriter import Operands, Rewriter, map_functions

_MAX_ELEMENTS = 36


def carry_scalars(module: Module) -> Module:
    aliasing = Aliasing(module)

    def change(function: Function) -> Function:
        loops = (op for op in function.body.walk() if op.primitive is control.FOR)
        if not (fresh := {loop: found for loop in loops if (found := _made_afresh(loop))}):
            return function
        facts = survey(function.body)
        plans = {
            loop: {slot: size for slot, size in found.items() if _is_only_read(loop, slot, size, facts, aliasing)}
            for loop, found in fresh.items()
        }
        return _Carrier({loop: plan for loop, plan in plans.items() if plan}).function(function)

    return map_functions(module, change, [memory.THAW, memory.ALLOC])


def _made_afresh(loop: Op) -> dict[int, int]:
    """The size of each carried array that is replaced, in every round, by a tiny one that goes nowhere else."""
    makers = {result: op for op in loop.body.ops for result in op.results}
    found = {}
    for slot, following in enumerate(loop.body.yields[1:]):
        maker = makers.get(following) if isinstance(following, Value) and isinstance(following.type, Ref) else None
        if maker is not None and maker.primitive is memory.THAW and isinstance(maker.operands[0], Value):
            maker = makers.get(maker.operands[0])
            maker = maker if maker is not None and maker.primitive is arrays.BUILD else None
        if (
            maker is None
            or maker.primitive not in (arrays.BUILD, memory.ALLOC)
            or loop.body.yields.count(following) > 1
        ):
            continue
        size = product(maker.sizes).constant
        if size and size <= _MAX_ELEMENTS and isinstance(element_of(following), DType):
            users = _users(loop, {following})
            if users is not None and all(op.primitive in (memory.LOAD, memory.STORE) for op in users):
                found[slot] = size
    return found


def _users(loop: Op, names: set[Operand]) -> list[Op] | None:
    """The operations on an array, under these names and frozen. None if it leaves a region, or is stored."""
    found = []
    for op in loop.body.walk():
        passed_on = (*op.operands[1:], *(item for region in op.regions for item in region.yields))
        if any(is_counted(item.type) and item in names for item in passed_on):
            return None
        if op.operands and is_counted(op.operands[0].type) and op.operands[0] in names:
            if op.primitive is memory.FREEZE:
                names.add(op.result)
            else:
                found.append(op)
    return found


def _is_only_read(loop: Op, slot: int, size: int, facts: Survey, aliasing: Aliasing) -> bool:
    """The first round reads a copy of the initial array, so nothing may change that meanwhile."""
    names: set[Operand] = {loop.body.params[1 + slot]}
    users = _users(loop, names)
    if users is None or not names.isdisjoint(loop.body.yields) or aliasing.may_write(loop, loop.operands[1 + slot]):
        return False
    return all(op.primitive is memory.LOAD and facts[op].within(op.index(1), size) for op in users)


class _Carrier(Rewriter):
    def __init__(self, plans: dict[Op, dict[int, int]]) -> None:
        super().__init__()
        self._plans = plans

    def visit(self, op: Op) -> Operands:
        if op not in self._plans:
            return self.copy(op)
        runs = self.builder.apply("less", 0, self.index(op.index(0)))
        return self.builder.branch(runs, lambda: self._loop(op), lambda: self.operands(op.operands[1:]), op.results)

    def _loop(self, loop: Op) -> Operands:
        builder = self.builder
        initial = self._taken_apart(loop, self.operands(loop.operands[1:]))
        declared = [
            each
            for slot, result in enumerate(loop.results)
            for each in (
                [element_of(result)] * self._plans[loop][slot] if slot in self._plans[loop] else [result.declared]
            )
        ]
        count = self.index(loop.index(0))
        with builder.inside(scope := builder.open_for(count, declared)) as (index, *carried):
            go_on, *following = self.inline(loop.body, [index, *self._put_together(loop, carried)])
            body = builder.close(scope, [go_on, *self._taken_apart(loop, following)])
        return self._put_together(loop, builder.emit(control.FOR, [count, *initial], declared, [body]))

    def _taken_apart(self, loop: Op, values: Operands) -> list[Operand]:
        sizes = self._plans[loop]
        return [
            each
            for slot, value in enumerate(values)
            for each in ([self._element(value, at) for at in range(sizes[slot])] if slot in sizes else [value])
        ]

    def _element(self, array: Operand, at: int) -> Operand:
        """The initial array may be shorter than the later ones."""
        builder = self.builder
        is_there = builder.apply("less", at, builder.length(array))
        return builder.branch(is_there, lambda: [builder.load(array, at)], lambda: [zero(element_of(array))])[0]

    def _put_together(self, loop: Op, scalars: Operands) -> list[Operand]:
        sizes, remaining, values = self._plans[loop], iter(scalars), []
        for slot, result in enumerate(loop.results):
            if slot in sizes and isinstance(dtype := element_of(result), DType):
                values.append(array := self.builder.alloc(dtype, [sizes[slot]]))
                for at in range(sizes[slot]):
                    self.builder.store(array, at, next(remaining))
            else:
                values.append(next(remaining))
        return values
