"""Turns the entries of an artifact's stored IR into functions that another module can call."""

from __future__ import annotations

from dataclasses import dataclass, replace

from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand
from msc.compiler.ir.types import RECORD, Ref
from msc.compiler.ir.values import FALSE, TRUE, Global, Value
from msc.compiler.primitives import control, externs, memory
from msc.compiler.primitives.collectives import WHOLE_ARGUMENT

_WORDS = (control.INPUT, control.OUTPUT)
Holding = Global | None
"""Something that lives where the caller decides: a parameter, or None for the state record."""


@dataclass(frozen=True)
class Inlinable:
    """`entry` takes the `holdings` and then the words of the arguments, and yields the words of the result."""

    entry: Function
    callees: tuple[Function, ...]
    holdings: tuple[Holding, ...]


def _reachable(module: Module, entry: str) -> list[Function]:
    names = [entry]
    for name in names:
        calls = (op for op in module.functions[name].body.walk() if op.primitive is control.CALL)
        names += [callee for callee in dict.fromkeys(op.attributes["function"] for op in calls) if callee not in names]
    return [module.functions[name] for name in names]


def obstacle(module: Module, entry: str) -> str | None:
    """Why the entry can't be inlined, if it can't."""
    first, *_ = functions = _reachable(module, entry)
    if any(externs.is_for_host(op) for function in functions for op in function.body.walk()):
        return "it uses a callback or linked code"
    if any(inner.primitive in _WORDS for op in first.body.ops for region in op.regions for inner in region.walk()):
        return "its arguments or its result vary in structure"
    return None


def sets_only_flags(callee: Inlinable) -> bool:
    """Whether all that it puts in fields is True or False, as `set_train` does."""
    ops = (op for function in (callee.entry, *callee.callees) for op in function.body.walk())
    return all(op.operands[1] in (TRUE, FALSE) for op in ops if op.primitive is memory.SET_FIELD)


def _is_holding(op: Op) -> bool:
    return op.primitive is memory.STATE or (op.primitive is memory.GLOBAL and op.attributes["array"].parameter)


def inlinable(module: Module, entry: str, prefix: str) -> Inlinable:
    """The names of its functions start with `prefix`."""
    functions = _reachable(module, entry)
    used = (op.attributes.get("array") for function in functions for op in function.body.walk() if _is_holding(op))
    holdings = tuple(dict.fromkeys(used))
    first, *callees = (_Rehoming(holdings, prefix).function(function) for function in functions)
    inputs = tuple(op.result for op in first.body.ops if op.primitive is control.INPUT)
    outputs = tuple(op.operands[0] for op in first.body.ops if op.primitive is control.OUTPUT)
    # A caller may pass the start of a longer buffer, so what the entry knew of its arguments' lengths goes too.
    ops = tuple(op for op in first.body.ops if op.primitive not in _WORDS and WHOLE_ARGUMENT not in op.attributes)
    body = Block(first.body.params + inputs, ops, outputs)
    return Inlinable(Function(first.name, body, tuple(word.type for word in outputs)), tuple(callees), holdings)


class _Rehoming:
    """Copies one function, which gets the holdings from its caller and hands them on to its callees."""

    def __init__(self, holdings: tuple[Holding, ...], prefix: str) -> None:
        self._params = {held: Value(RECORD if held is None else Ref(held.dtype)) for held in holdings}
        self._prefix = prefix
        self._moved: dict[Operand, Operand] = {}

    def function(self, function: Function) -> Function:
        body = self._block(function.body)
        params = (*self._params.values(), *body.params)
        return replace(function, name=self._prefix + function.name, body=replace(body, params=params))

    def _operands(self, operands: tuple[Operand, ...]) -> tuple[Operand, ...]:
        return tuple(self._moved.get(operand, operand) for operand in operands)

    def _block(self, block: Block) -> Block:
        ops = []
        for op in block.ops:
            if _is_holding(op):
                self._moved[op.result] = self._params[op.attributes.get("array")]
            else:
                ops.append(self._op(op))
        return Block(block.params, tuple(ops), self._operands(block.yields))

    def _op(self, op: Op) -> Op:
        operands, attributes = self._operands(op.operands), op.attributes
        if op.primitive is control.CALL:
            operands = (*self._params.values(), *operands)
            attributes = {**attributes, "function": self._prefix + attributes["function"]}
        return replace(op, operands=operands, regions=tuple(map(self._block, op.regions)), attributes=attributes)
