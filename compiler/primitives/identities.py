"""Exact simplifications of scalar functions, applied as each operation is made."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from msc.compiler.ir import forms
from msc.compiler.ir.facts import Facts
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Op, Operand
from msc.compiler.ir.types import BOOL, I64, DType, Type
from msc.compiler.ir.values import FALSE, TRUE, Const, Value

_ARITHMETIC: Mapping[str, Callable[[Index, Index], Index]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
}
_MAX_TERMS = 8


def constant(number: Any, type_: Type) -> Operand:
    return Index.of(int(number)) if type_ is I64 else Const(number, type_)


def constant_value(operand: Operand) -> Any:
    """The NumPy scalar that a constant operand is, else None."""
    if isinstance(operand, Index):
        return None if operand.constant is None else np.int64((operand.constant + 2**63) % 2**64 - 2**63)
    return operand.value if isinstance(operand, Const) else None


def simplify(op: Op, facts: Facts, definitions: Mapping[Value, Op]) -> Operand | None:
    """An operand that already has the value of a scalar function's result."""
    numbers = [constant_value(operand) for operand in op.operands]
    if all(number is not None for number in numbers):
        assert op.primitive.evaluate is not None
        with np.errstate(all="ignore"):
            return constant(op.primitive.evaluate(op, *numbers), op.result.type)
    indices = [operand for operand in op.operands if isinstance(operand, Index)]
    if len(indices) == len(op.operands) == 2:
        return _of_indices(op.primitive.name, indices[0], indices[1], facts)
    first = op.operands[0]
    inner = definitions.get(first) if isinstance(first, Value) else None
    match op.primitive.name, op.operands:
        case "cast" | "bitcast", _ if first.type == op.result.type:
            return first
        case "materialize", [Index() as index] if isinstance(index.factor, Value):
            return index
        case "select", [condition, chosen, other]:
            if isinstance(condition, Const) or chosen == other:
                return other if condition == FALSE else chosen
            if (chosen, other) == (TRUE, FALSE):
                return condition
            return _clamp(inner, chosen, other, facts)
        case "invert" | "negative", _ if inner is not None and inner.primitive is op.primitive:
            return inner.operands[0]
        case "real" | "imag" as part, _ if inner is not None and inner.primitive.name == "complex":
            return inner.operands[part == "imag"]
        case "bitwise_and" | "bitwise_or" as name, [a, b] if a.type is BOOL:
            neutral = TRUE if name == "bitwise_and" else FALSE
            return a if b in (a, neutral) else b if isinstance(b, Const) else None
        case "multiply" | "divide", [a, Const(type=DType(is_complex=False), value=1)]:
            return a
    return None


def _clamp(test: Op | None, chosen: Operand, other: Operand, facts: Facts) -> Operand | None:
    """`max(n, 1)`, which Python's built-in spells as a comparison and a choice."""
    if test is None or test.primitive.name not in ("less", "less_equal") or set(test.operands) != {chosen, other}:
        return None
    if not (isinstance(chosen, Index) and isinstance(other, Index)) or chosen.constant is other.constant is None:
        return None
    return facts.simplify((forms.minimum if chosen == test.operands[0] else forms.maximum)(chosen, other))


def _of_indices(name: str, a: Index, b: Index, facts: Facts) -> Operand | None:
    answer: bool | None = None
    match name:
        case "add" | "subtract" | "multiply":
            exact = _ARITHMETIC[name](a, b)
            return exact if len(exact.terms) <= _MAX_TERMS and facts.fits(exact) else None
        case "minimum" | "maximum":
            return facts.simplify((forms.minimum if name == "minimum" else forms.maximum)(a, b))
        case "floor_divide" | "remainder" if facts.less(0, b):
            return facts.simplify((forms.floordiv if name == "floor_divide" else forms.mod)(a, b))
        case "add_overflows" | "subtract_overflows" | "multiply_overflows":
            answer = False if facts.fits(_ARITHMETIC[name.removesuffix("_overflows")](a, b)) else None
        case "less":
            answer = facts.less(a, b)
        case "less_equal":
            answer = facts.at_most(a, b)
        case "equal" | "not_equal":
            same = facts.equal(a, b)
            answer = None if same is None else same == (name == "equal")
    return None if answer is None else TRUE if answer else FALSE
