"""Evaluates expressions."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from msc.compiler.frontend import (
    attributes,
    buffers,
    functions,
    iteration,
    literals,
    masks,
    operators,
    spreading,
    variables,
)
from msc.compiler.frontend.unions import dispatch, narrow, split
from msc.compiler.frontend.values import (
    FALSE,
    NONE,
    TRUE,
    Abstract,
    Known,
    Slice,
    Union,
    make_tuple,
    python_bool,
)
from msc.compiler.ir.nodes import Operand
from msc.compiler.library.python import formatting

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv},
    **{ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow, ast.MatMult: operator.matmul},
    **{ast.LShift: operator.lshift, ast.RShift: operator.rshift},
    **{ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor},
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le},
    **{ast.Gt: operator.gt, ast.GtE: operator.ge},
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
}
_COLLECTORS: dict[type, type] = {ast.ListComp: list, ast.SetComp: set, ast.DictComp: dict}
_CONVERSIONS: dict[int, Callable[..., str]] = {ord("s"): str, ord("r"): repr, ord("a"): ascii}


def evaluate(cx: Interpreter, node: ast.expr) -> Abstract:
    rule = _RULES.get(type(node))
    if rule is None:
        cx.at(node)
        if isinstance(node, ast.Yield | ast.YieldFrom):
            cx.error("`yield` is not supported in this part of an expression", "write `value = yield item` on its own")
        cx.error(f"`{ast.unparse(node)[:40]}` is not supported")
    return rule(cx, node)


def condition(cx: Interpreter, node: ast.expr) -> Operand:
    """The truth of an expression, without making the values that `and` and `or` would yield."""
    match node:
        case ast.BoolOp(op, values):
            return _all_or_any(cx, isinstance(op, ast.And), values)
        case ast.UnaryOp(ast.Not(), operand):
            return cx.builder.apply("invert", condition(cx, operand))
    value = evaluate(cx, node)
    cx.at(node)
    return operators.truth(cx, value)


def _all_or_any(cx: Interpreter, needs_all: bool, nodes: Sequence[ast.expr]) -> Operand:
    first = condition(cx, nodes[0])
    if len(nodes) == 1:
        return first

    def rest() -> Abstract:
        return python_bool(_all_or_any(cx, needs_all, nodes[1:]))

    return operators.truth(cx, cx.fork(first, rest, lambda: FALSE) if needs_all else cx.fork(first, lambda: TRUE, rest))


def _short_circuit(cx: Interpreter, first: Abstract, goes_on_if: bool, rest: Callable[[], Abstract]) -> Abstract:
    def stop() -> Abstract:
        return (
            Known(not goes_on_if) if not isinstance(first, Union) and cx.type_of(first) is bool else narrow(cx, first)
        )

    if isinstance(first, Union) and not goes_on_if:  # so that `x or default` is never None
        return dispatch(cx, first, lambda one: cx.branch(one, lambda: one, rest))
    return cx.branch(first, rest, stop) if goes_on_if else cx.branch(first, stop, rest)


def _boolean(cx: Interpreter, node: ast.BoolOp, position: int = 0) -> Abstract:
    first = evaluate(cx, node.values[position])
    if position == len(node.values) - 1:
        return first
    cx.at(node.values[position])
    return _short_circuit(cx, first, isinstance(node.op, ast.And), lambda: _boolean(cx, node, position + 1))


def _compare(cx: Interpreter, node: ast.Compare, position: int = 0, left: Abstract | None = None) -> Abstract:
    left = left or evaluate(cx, node.left)
    right, op = evaluate(cx, node.comparators[position]), node.ops[position]
    cx.at(node)
    if type(op) in OPERATORS:
        result = operators.binary(cx, OPERATORS[type(op)], left, right)
    else:
        is_identity = isinstance(op, ast.Is | ast.IsNot)
        holds = operators.identical(cx, left, right) if is_identity else operators.contains(cx, right, left)
        result = python_bool(holds if isinstance(op, ast.Is | ast.In) else cx.builder.apply("invert", holds))
    if position == len(node.ops) - 1:
        return result
    return _short_circuit(cx, result, True, lambda: _compare(cx, node, position + 1, right))


def _binary(cx: Interpreter, node: ast.BinOp) -> Abstract:
    if (wrapped := masks.masked(cx, node)) is not None:
        return wrapped
    left, right = evaluate(cx, node.left), evaluate(cx, node.right)
    cx.at(node)
    return operators.binary(cx, OPERATORS[type(node.op)], left, right)


def _unary(cx: Interpreter, node: ast.UnaryOp) -> Abstract:
    if isinstance(node.op, ast.Not):
        return python_bool(condition(cx, node))
    operand = evaluate(cx, node.operand)
    cx.at(node)
    return operators.unary(cx, OPERATORS[type(node.op)], operand)


def _conditional(cx: Interpreter, node: ast.IfExp) -> Abstract:
    return cx.fork(condition(cx, node.test), lambda: evaluate(cx, node.body), lambda: evaluate(cx, node.orelse))


def _name(cx: Interpreter, node: ast.Name) -> Abstract:
    cx.at(node)
    return variables.load(cx, node.id)


def _walrus(cx: Interpreter, node: ast.NamedExpr) -> Abstract:
    value = evaluate(cx, node.value)
    variables.store(cx, node.target.id, value)
    return value


def _attribute(cx: Interpreter, node: ast.Attribute) -> Abstract:
    owner = evaluate(cx, node.value)
    cx.at(node)
    return attributes.get(cx, owner, node.attr)


def _subscript(cx: Interpreter, node: ast.Subscript) -> Abstract:
    owner, key = evaluate(cx, node.value), evaluate(cx, node.slice)
    cx.at(node)
    return operators.getitem(cx, owner, key)


def _slice(cx: Interpreter, node: ast.Slice) -> Abstract:
    return Slice(*(NONE if part is None else evaluate(cx, part) for part in (node.lower, node.upper, node.step)))


def _sequence(cx: Interpreter, node: ast.Tuple | ast.List | ast.Set) -> Abstract:
    items: list[Abstract] = []
    growing: Abstract | None = None  # once a `*` has given an unknown number of items
    for element in node.elts:
        value = evaluate(cx, element.value if isinstance(element, ast.Starred) else element)
        cx.at(node)
        more = iteration.unpacked(cx, value) if isinstance(element, ast.Starred) else [value]
        if more is not None and growing is None:
            items += more
        else:
            growing = growing or literals.new_list(cx, items)
            cx.run(list.extend, growing, value if more is None else make_tuple(more))
    cx.at(node)
    if isinstance(node, ast.List):
        return growing or literals.new_list(cx, items)
    if isinstance(node, ast.Set):
        return cx.run(set, growing or make_tuple(items))
    return make_tuple(items) if growing is None else cx.run(tuple, growing)


def _dict(cx: Interpreter, node: ast.Dict) -> Abstract:
    leading = next((at for at, key in enumerate(node.keys) if key is None), len(node.keys))
    pairs = [(evaluate(cx, key), evaluate(cx, item)) for key, item in zip(node.keys[:leading], node.values) if key]
    cx.at(node)
    made = literals.new_dict(cx, pairs)
    for key, item in zip(node.keys[leading:], node.values[leading:]):
        given = [evaluate(cx, part) for part in (key, item) if part]
        cx.at(node)
        cx.run(dict.update if key is None else dict.__setitem__, made, *given)
    return made


def _comprehension(cx: Interpreter, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> Abstract:
    source = evaluate(cx, node.generators[0].iter)
    cx.at(node)
    if cx.frame.scope is not None and not cx.frame.scope.children[node].immediate:
        source = dispatch(cx, source, lambda option: iteration.started(cx, option))
    generator = cx.call(functions.make_closure(cx, node, {}), [source])
    return generator if isinstance(node, ast.GeneratorExp) else cx.run(_COLLECTORS[type(node)], generator)


def closure(cx: Interpreter, node: ast.Lambda | ast.FunctionDef) -> Abstract:
    a = node.args
    positional = [*a.posonlyargs, *a.args]
    given = [*zip(positional[len(positional) - len(a.defaults) :], a.defaults), *zip(a.kwonlyargs, a.kw_defaults)]
    return functions.make_closure(cx, node, {p.arg: evaluate(cx, default) for p, default in given if default})


def formatted(cx: Interpreter, node: ast.FormattedValue, value: Abstract) -> Abstract:
    """The fields inside the spec stay values, so that a run-time width leaves the rest of it constant."""
    parts = []
    for part in node.format_spec.values if isinstance(node.format_spec, ast.JoinedStr) else ():
        is_bare = isinstance(part, ast.FormattedValue) and part.format_spec is None and part.conversion < 0
        parts.append(evaluate(cx, part.value if is_bare and isinstance(part, ast.FormattedValue) else part))
    value = value if node.conversion < 0 else cx.run(_CONVERSIONS[node.conversion], value)
    if not all(isinstance(part, Known) for part in parts):
        return cx.run(formatting.by_parts, value, *parts)
    return cx.run(format, value, buffers.joined(cx, [cx.run(str, part) for part in parts]))


_RULES: dict[type, Callable[[Interpreter, Any], Abstract]] = {
    ast.Constant: lambda cx, node: Known(node.value),
    ast.Name: _name,
    ast.NamedExpr: _walrus,
    ast.Attribute: _attribute,
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.Call: lambda cx, node: spreading.call(cx, node),
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: _compare,
    ast.IfExp: _conditional,
    ast.Lambda: closure,
    ast.Dict: _dict,
    ast.JoinedStr: lambda cx, node: split(cx, [evaluate(cx, v) for v in node.values], lambda *v: buffers.joined(cx, v)),
    ast.FormattedValue: lambda cx, node: formatted(cx, node, evaluate(cx, node.value)),
    **dict.fromkeys((ast.Tuple, ast.List, ast.Set), _sequence),
    **dict.fromkeys((*_COLLECTORS, ast.GeneratorExp), _comprehension),
}
