"""Integer arithmetic under a mask, as hashes and random generators write it: `(a * x + c) & 0xFFFFFFFF`.

The low bits of a sum, product or left shift depend only on the low bits of its operands. So these wrap round, and the
result is CPython's even where what comes between has more than 64 bits.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msc.compiler.frontend import expressions, operators
from msc.compiler.frontend.values import Abstract, Known, Scalar, python_int
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import I64, DType
from msc.compiler.ir.values import Const

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_WRAPPING: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.LShift: "left_shift"},
    **{ast.BitAnd: "bitwise_and", ast.BitOr: "bitwise_or", ast.BitXor: "bitwise_xor"},
}
_SMALLEST = 2**16 - 1
"""Under a narrower mask the arithmetic is most likely an index, whose form the passes need."""


@dataclass(frozen=True)
class _Pending:
    """An operation on ints that is not emitted until it is known whether its result is masked."""

    node: ast.BinOp
    left: Abstract | _Pending
    right: Abstract | _Pending


def masked(cx: Interpreter, node: ast.BinOp) -> Abstract | None:
    """The value of `node` if it has this form; else None, and nothing has been evaluated."""
    if not (isinstance(node.op, ast.BitAnd | ast.Mod) and _may_overflow(node.left)) or cx.frame.in_library:
        return None
    left, right = _gather(cx, node.left), expressions.evaluate(cx, node.right)
    mask = right.value - isinstance(node.op, ast.Mod) if isinstance(right, Known) and type(right.value) is int else 0
    is_mask = _SMALLEST <= mask < 2**63 and (isinstance(node.op, ast.BitAnd) or mask & (mask + 1) == 0)
    if not (is_mask and isinstance(left, _Pending)):
        return _exact(cx, _Pending(node, left, right))
    cx.at(node)
    return python_int(cx.builder.apply("bitwise_and", cx.builder.cast(_wrapped(cx, left), I64), mask))


def _may_overflow(node: ast.expr) -> bool:
    if not (isinstance(node, ast.BinOp) and type(node.op) in _WRAPPING):
        return False
    return isinstance(node.op, ast.Mult | ast.LShift) or _may_overflow(node.left) or _may_overflow(node.right)


def _gather(cx: Interpreter, node: ast.expr) -> Abstract | _Pending:
    if not (isinstance(node, ast.BinOp) and type(node.op) in _WRAPPING):
        return expressions.evaluate(cx, node)
    left, right = _gather(cx, node.left), _gather(cx, node.right)
    are_ints = all(
        isinstance(v, _Pending) or (isinstance(v, Known | Scalar) and cx.type_of(v) is int) for v in (left, right)
    )
    can_wrap = are_ints and (
        not isinstance(node.op, ast.LShift) or (isinstance(right, Known) and 0 <= right.value < 64)
    )
    is_constant = isinstance(left, Known) and isinstance(right, Known)
    return _Pending(node, left, right) if can_wrap and not is_constant else _exact(cx, _Pending(node, left, right))


def _exact(cx: Interpreter, value: Abstract | _Pending) -> Abstract:
    if not isinstance(value, _Pending):
        return value
    left, right = _exact(cx, value.left), _exact(cx, value.right)
    cx.at(value.node)
    return operators.binary(cx, expressions.OPERATORS[type(value.node.op)], left, right)


def _wrapped(cx: Interpreter, value: Abstract | _Pending) -> Operand:
    if isinstance(value, _Pending):
        return cx.builder.apply(_WRAPPING[type(value.node.op)], _wrapped(cx, value.left), _wrapped(cx, value.right))
    if isinstance(value, Known):
        return Const(value.value % 2**64, DType.U64)
    assert isinstance(value, Scalar)
    return cx.builder.cast(value.operand, DType.U64)
