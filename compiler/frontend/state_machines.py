"""Rewrites a generator function as one that returns a `Generator`, whose step runs the body to its next `yield`.

The body keeps its structure. A step that resumes has `_seek_` set to the `yield` it left by, and skips all until there.
The variables belong to the outer function, so they are cells, which dissolve or go on the heap like any others.
"""

from __future__ import annotations

import ast
import copy
import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from msc.compiler.frontend.hoisting import Hoister
from msc.compiler.frontend.scopes import Scope, guarded_yields, own_nodes, yields_in
from msc.compiler.library.python import generators

Block = list[ast.stmt]


def resumable_form(scope: Scope, counted: bool) -> Scope:
    """If `counted`, it keeps count of when it waits inside `with` or `try`/`finally`."""
    body = copy.deepcopy(scope.body)
    for node in own_nodes(body):
        match node:
            case ast.Call(ast.Name("super"), []) if scope.parameters:
                node.args = [
                    ast.copy_location(ast.Name(n, ast.Load()), node) for n in ("__class__", scope.parameters[0])
                ]
    body = _Simplifier(guarded_yields(body) if counted else ()).block(body)
    kept = sorted(_lasting(scope, body))
    step = _block(body)
    template = """
def _generator_():
    def _step_(_self_):
        SHARED
        _seek_ = _self_.wake()
        STEP
        return False
    return _library_.Generator(_step_)
    DECLARED
"""
    declared = [ast.Assign([ast.Name(name, ast.Store()) for name in kept], ast.Constant(None))]
    shared = [ast.Nonlocal([*kept, *scope.nonlocals]), ast.Global([*scope.globals])]
    (outer,) = _fill(template, scope.node, SHARED=shared, STEP=step, DECLARED=declared)
    assert isinstance(outer, ast.FunctionDef)
    outer.args.args = [ast.arg(name) for name in scope.parameters]
    made = Scope(outer, scope.filename)
    inner = made.children[outer.body[0]]
    made.name = inner.name = scope.name
    inner.is_generator, inner.traps_stop = False, scope.traps_stop
    return made


def _lasting(scope: Scope, body: Block) -> set[str]:
    """The variables that must outlast a step. The others stay plain variables of it."""
    (whole,) = _fill("def _whole_():\n    BODY", scope.node, BODY=body)
    assert isinstance(whole, ast.FunctionDef)
    simple = Scope(whole, scope.filename)
    body[:], liveness = simple.body, simple.liveness
    names = {*simple.cells, *liveness.always}
    for statement, live in liveness.after.items():
        if isinstance(statement, ast.Expr | ast.Try) and yields_in([statement]):
            names |= live | liveness.at_head.get(statement, frozenset())
    return (names & simple.locals) - scope.nonlocals | set(scope.parameters)


def _constant(item: Any) -> ast.Constant:
    """`item` must not be syntax, which would be taken for a part of the tree."""
    return ast.Constant(item)


def _fill(template: str, place: ast.AST, **parts: Any) -> Block:
    """The statements of `template`, at `place`. A part is syntax, a block, or the name of a variable."""
    parts["_library_"] = ast.copy_location(_constant(generators), place)

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> Any:
            part = parts.get(node.id, node)
            return ast.copy_location(ast.Name(part, node.ctx), place) if isinstance(part, str) else part

        def visit_Expr(self, node: ast.Expr) -> Any:
            part = parts.get(node.value.id) if isinstance(node.value, ast.Name) else None
            return part if isinstance(part, list) else self.generic_visit(node)

    tree = ast.parse(template)
    for node in ast.walk(tree):
        ast.copy_location(node, place)
    return [ast.fix_missing_locations(statement) for statement in Filler().visit(tree).body]


class _Simplifier:
    """Leaves each `yield` as a statement of its own, under nothing but `if`, `while` and the body of a `try`."""

    def __init__(self, counted: Collection[ast.AST]) -> None:
        self._names = (f"_{number}_" for number in itertools.count())
        self._counted = counted
        self._hoister = Hoister(self._names)

    def block(self, block: Block) -> Block:
        hoisted = (part for statement in block for part in self._hoister.statement(statement))
        return [simple for statement in hoisted for simple in self._statement(statement)]

    def _statement(self, node: ast.stmt) -> Block:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            return [node]
        for holder in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            for name in ("body", "orelse", "finalbody"):
                if hasattr(holder, name):
                    setattr(holder, name, self.block(getattr(holder, name)))
        match node:
            case ast.Return(value):
                return _fill("_self_.result = VALUE\nreturn False", node, VALUE=value or ast.Constant(None))
            case ast.Expr(ast.Yield() as point):
                return self._pause(point, point, "_self_.go_on()")
            case ast.Assign(_, ast.Yield() as point):
                node.value = _expression("_self_.sent", node)
                return [*self._pause(point, point, "_self_.go_on()"), node]
            case ast.Expr(ast.YieldFrom() as point):
                return self._delegation(point, next(self._names))
            case ast.Assign(_, ast.YieldFrom() as point):
                inner = next(self._names)
                node.value = _expression("_library_.result_of(INNER)", node, INNER=inner)
                return [*self._delegation(point, inner), node]
            case ast.For(target, source, body, orelse) if yields_in([node]):
                template = """
ITEMS = _library_.resumable(SOURCE)
while ITEMS.has_next():
    TARGET = ITEMS.take()
    BODY
else:
    ORELSE
"""
                return _fill(
                    template, node, ITEMS=next(self._names), SOURCE=source, TARGET=target, BODY=body, ORELSE=orelse
                )
            case ast.With(items, body) if yields_in(body):
                for item in reversed(items):
                    body = self._managed(node, item, body)
                return body
            case ast.Try(_, handlers, orelse) if yields_in([*handlers, *orelse]):
                return self._with_clauses_after(node)
            case ast.Match(_, cases) if yields_in(cases):
                chosen = next(self._names)
                return [*_fill("CHOSEN = -1", node, CHOSEN=chosen), node, *_moved_out(node, chosen, cases)]
        return [node]

    def _pause(self, original: ast.AST, point: ast.Yield, then: str) -> Block:
        counting = "_library_.count_waiting(1)\nPOINT\n_library_.count_waiting(-1)"
        return _fill(f"{counting if original in self._counted else 'POINT'}\n{then}", original, POINT=point)

    def _delegation(self, point: ast.YieldFrom, inner: str) -> Block:
        item = ast.Yield(_expression("INNER.take()", point, INNER=inner))
        pause = self._pause(point, ast.copy_location(item, point), f"_self_.hand_on({inner})")
        template = "INNER = _library_.resumable(SOURCE)\nwhile INNER.has_next():\n    PAUSE"
        return _fill(template, point, INNER=inner, SOURCE=point.value, PAUSE=pause)

    def _managed(self, place: ast.stmt, item: ast.withitem, body: Block) -> Block:
        template = """
MANAGER = SOURCE
TARGET = MANAGER.__enter__()
CLEAN = True
try:
    BODY
except _library_.ANY as _error_:
    CLEAN = False
    if not MANAGER.__exit__(_error_.__class__, _error_, None):
        raise
finally:
    if CLEAN:
        MANAGER.__exit__(None, None, None)
"""
        manager, clean, target = next(self._names), next(self._names), item.optional_vars or next(self._names)
        return _fill(template, place, MANAGER=manager, CLEAN=clean, SOURCE=item.context_expr, TARGET=target, BODY=body)

    def _with_clauses_after(self, node: ast.Try) -> Block:
        chosen, error = next(self._names), next(self._names)
        for handler in node.handlers:
            for bare in _bare_raises(handler.body):
                bare.exc = ast.copy_location(ast.Name(error, ast.Load()), bare)
            handler.body[:0] = _fill("NAME = ERROR", node, NAME=handler.name, ERROR=error) if handler.name else []
        after = _moved_out(node, chosen, node.handlers)
        for handler in node.handlers:
            handler.name = "_error_"
            handler.body += _fill("ERROR = _error_", node, ERROR=error)
        after += _fill("if CHOSEN < 0:\n    ORELSE", node, CHOSEN=chosen, ORELSE=node.orelse) if node.orelse else []
        attempt = ast.copy_location(ast.Try(node.body, node.handlers, [], []), node)
        whole = [*_fill("CHOSEN = -1", node, CHOSEN=chosen), attempt, *after]
        return [ast.copy_location(ast.Try(whole, [], [], node.finalbody), node)] if node.finalbody else whole


def _bare_raises(block: Block) -> Iterator[ast.Raise]:
    nodes = list(own_nodes(block))
    nested = {part for node in nodes if isinstance(node, ast.ExceptHandler) for part in own_nodes(node.body)}
    return (node for node in nodes if isinstance(node, ast.Raise) and node.exc is None and node not in nested)


def _moved_out(place: ast.stmt, chosen: str, clauses: Sequence[ast.ExceptHandler | ast.match_case]) -> Block:
    """Has each clause only note that it was chosen. Gives what then runs its body."""
    after = []
    for number, clause in enumerate(clauses):
        after += _fill(f"if CHOSEN == {number}:\n    BODY", place, CHOSEN=chosen, BODY=clause.body)
        clause.body = _fill(f"CHOSEN = {number}", place, CHOSEN=chosen)
    return after


def _expression(template: str, place: ast.AST, **parts: Any) -> ast.expr:
    (statement,) = _fill(template, place, **parts)
    assert isinstance(statement, ast.Expr)
    return statement.value


def _seeks(place: ast.AST, points: tuple[ast.AST | None, ...]) -> ast.expr:
    return _expression("_library_.is_one_of(_seek_, POINTS)", place, POINTS=_constant(points))


def _block(block: Block) -> Block:
    made: Block = []
    for suspends, group in itertools.groupby(block, lambda statement: bool(yields_in([statement]))):
        for run in ([statement] for statement in group) if suspends else [list(group)]:
            test = _seeks(run[0], (None, *yields_in(run)))
            made.append(ast.copy_location(ast.If(test, _suspending(run[0]) if suspends else run, []), run[0]))
    return made


def _suspending(node: ast.stmt) -> Block:
    """A `yield` in any other position stays, and is refused when it is met."""
    match node:
        case ast.Expr(ast.Yield(value) as point):
            template = """
if _seek_ is None:
    _self_.pause(POINT[0], VALUE)
    return True
_seek_ = None
"""
            return _fill(template, node, POINT=_constant((point,)), VALUE=value or ast.Constant(None))
        case ast.If(test, body, orelse) | ast.While(test, body, orelse):
            if yields_in(orelse) or not (isinstance(test, ast.Constant) and test.value):
                inside = _seeks(node, yields_in(body))
                node.test = _expression("(not not TEST) if _seek_ is None else INSIDE", test, TEST=test, INSIDE=inside)
            node.body, node.orelse = _block(body), _block(orelse)
        case ast.Try(body, _, _, final):
            node.body = _block(body)
            node.finalbody = _fill("if _self_.at is _library_.ENDED:\n    FINAL", node, FINAL=final) if final else []
    return [node]
