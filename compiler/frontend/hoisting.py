"""Takes each `yield` out of the expression that it is part of, keeping the order in which the parts are evaluated."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from msc.compiler.frontend.scopes import Comprehension, yields_in

Block = list[ast.stmt]
_Place = tuple[ast.AST, str, int | None]
"""Where an operand is: its parent, the field, and the position if the field is a list."""
_HEADS: dict[type, str] = {ast.If: "test", ast.For: "iter", ast.Match: "subject", ast.IfExp: "test", ast.Raise: "exc"}
_WRAPPERS = (ast.Starred, ast.keyword, ast.FormattedValue, ast.Slice)


class Hoister:
    """A `yield` that runs only on some condition, as in `a or (yield)`, is left where it is."""

    def __init__(self, names: Iterator[str]) -> None:
        self._names = names

    def statement(self, node: ast.stmt) -> Block:
        before: Block = []
        match node:
            case ast.Expr(ast.Yield() | ast.YieldFrom() as point) | ast.Assign(
                _, ast.Yield() | ast.YieldFrom() as point
            ):
                self._operands(list(_places(point)), before)
            case ast.While(test, body, []) if yields_in([test]):
                leave = ast.copy_location(ast.If(ast.UnaryOp(ast.Not(), test), [ast.Break()], []), test)
                node.test, node.body = ast.Constant(True), [leave, *body]
            case ast.AugAssign(target, op, value) if yields_in([value]) and not yields_in([target]):
                for place in _places(target):
                    self._stash(place, before)
                current = type(target)(**{**dict(ast.iter_fields(target)), "ctx": ast.Load()})
                held = self._held(ast.copy_location(current, target), before)
                update = ast.copy_location(ast.AugAssign(ast.Name(held.id, ast.Store()), op, value), node)
                self._operands([(update, "value", None)], before)
                before.append(update)
                node = ast.copy_location(ast.Assign([target], held), node)
            case ast.Expr() | ast.Assign() | ast.AnnAssign(value=ast.expr()) | ast.Return(ast.expr()):
                self._operands([(node, "value", None)], before)
            case _ if type(node) in _HEADS:
                self._operands(list(_places(node)), before)
        return [ast.fix_missing_locations(statement) for statement in (*before, node)]

    def _operands(self, places: list[_Place], before: Block) -> None:
        """Evaluates into variables all the operands up to the last that yields."""
        last = max((at for at, place in enumerate(places) if yields_in([_get(place)])), default=-1)
        for at, place in enumerate(places[: last + 1]):
            self._operands(list(_places(_get(place))), before)
            if at < last or isinstance(_get(place), ast.Yield | ast.YieldFrom):
                self._stash(place, before)

    def _stash(self, place: _Place, before: Block) -> None:
        parent, field, position = place
        if not isinstance(operand := _get(place), ast.Constant):
            held = self._held(operand, before)
            setattr(parent, field, held) if position is None else getattr(parent, field).__setitem__(position, held)

    def _held(self, value: ast.expr, before: Block) -> ast.Name:
        name = next(self._names)
        before.append(ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], value), value))
        return ast.copy_location(ast.Name(name, ast.Load()), value)


def _get(place: _Place) -> ast.expr:
    parent, field, position = place
    found: ast.expr = getattr(parent, field) if position is None else getattr(parent, field)[position]
    return found


def _places(node: ast.AST) -> Iterator[_Place]:
    """The operands that are always evaluated, in order."""
    found: list[_Place]
    match node:
        case _ if type(node) in _HEADS:
            found = [(node, _HEADS[type(node)], None)]
        case ast.BoolOp():
            found = [(node, "values", 0)]
        case ast.Compare():
            found = [(node, "left", None), (node, "comparators", 0)]
        case ast.Dict(keys):
            found = [(node, field, at) for at in range(len(keys)) for field in ("keys", "values")]
        case ast.NamedExpr() | ast.FormattedValue():
            found = [(node, "value", None)]
        case _ if isinstance(node, ast.Lambda | Comprehension):
            found = []
        case _:
            fields = ast.iter_fields(node)
            found = [
                (node, name, at) for name, v in fields for at in (range(len(v)) if isinstance(v, list) else [None])
            ]
    for place in found:
        if isinstance(operand := _get(place), _WRAPPERS):
            yield from _places(operand)
        elif isinstance(operand, ast.expr):
            yield place
