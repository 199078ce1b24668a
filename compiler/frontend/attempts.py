"""`try` and `with`.

A handler starts from the state before the `try`. So the variables that it reads and the body assigns are mirrored in
heap cells, and the objects that the body changes go on the heap.
"""

from __future__ import annotations

import ast
import types
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from msc.compiler.frontend import (
    attributes,
    branches,
    exceptions,
    expressions,
    handlers,
    objects,
    operators,
    statements,
    variables,
)
from msc.compiler.frontend.scopes import assigned_names, own_nodes
from msc.compiler.frontend.state import RETURNED, RUNNING, Flow
from msc.compiler.frontend.values import FALSE, NONE, NOTHING, TRUE, UNBOUND, Abstract, Known, Union
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import I64, RECORD
from msc.compiler.ir.values import Value
from msc.compiler.library.python.marks import Unsupported
from msc.compiler.primitives import control

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


def protect(
    cx: Interpreter, shared: set[str], body: branches.Path, handler: Callable[[Operand], Abstract | None]
) -> Abstract:
    """`body()`, or `handler(exception)` if it raises. The handler sees the latest values of the `shared` variables."""
    frame, builder = cx.frame, cx.builder
    cells = {}
    for name in sorted(shared & (frame.scope.locals - frame.scope.cells if frame.scope else set())):
        cells[name] = objects.allocate(cx, types.CellType, (*frame.path, frame.node, name))
        if (value := cx.store.get(frame.key, name)) is not NOTHING:
            objects.write(cx, cells[name], "value", value)
    born, earlier = Value(I64).serial, len(cx.problems)
    mirrors, barrier = frame.mirrors, cx.barrier
    frame.mirrors, cx.barrier = (*mirrors, cells), cx.keys
    try:
        first = branches.explore(cx, builder.open(), body)
    finally:
        frame.mirrors, cx.barrier = mirrors, barrier
    rejected = len(cx.problems)
    scope = builder.open([RECORD])

    def handle() -> Abstract | None:
        for name, cell in cells.items():
            cx.store.set(frame.key, name, objects.read(cx, cell, "value"))
        handling, cx.handling = cx.handling, (*cx.handling, scope.arguments[0])
        try:
            return handler(scope.arguments[0])
        finally:
            cx.handling = handling

    second = branches.explore(cx, scope, handle)
    if second.store is not None:
        cx.problems[earlier:rejected] = [problem for problem in cx.problems[earlier:rejected] if not problem.raises]
    return branches.join(cx, first, second, born, lambda types, blocks: builder.emit(control.TRY, [], types, blocks))


def on_the_way_out(cx: Interpreter, cleanup: Callable[[], object]) -> None:
    """Runs `cleanup` on every path, then lets each go where it was going, unless `cleanup` itself leaves."""
    flow, key = cx.flow, cx.frame.key
    waiting = cx.store.entries[key]
    cx.flow = RUNNING
    cleanup()

    def resume() -> None:
        cx.flow = Flow(flow.running, flow.leaving)
        cx.store.entries[key] = {**waiting, **cx.store.entries[key]}
        if RETURNED in waiting:
            cx.store.set(key, RETURNED, waiting[RETURNED])

    branches.unless_leaving(cx, resume)


def run_try(cx: Interpreter, node: ast.Try) -> None:
    if not node.finalbody:
        return _try_except(cx, node)

    def body() -> Abstract:
        _try_except(cx, node)
        return TRUE

    def failed(record: Operand) -> Abstract:
        statements.run_block(cx, node.finalbody)
        branches.unless_leaving(cx, lambda: exceptions.reraise(cx, record))
        return FALSE  # the `finally` has left by itself, and must not run again

    shared = assigned_names([*node.body, *node.handlers, *node.orelse]) & statements.liveness(cx).in_finally[node]
    completed = operators.truth(cx, protect(cx, shared, body, failed))
    on_the_way_out(cx, lambda: cx.fork(completed, lambda: statements.run_block(cx, node.finalbody), lambda: None))


def _try_except(cx: Interpreter, node: ast.Try) -> None:
    if not node.handlers:
        return statements.run_block(cx, node.body)
    liveness = statements.liveness(cx)
    live = liveness.after[node.handlers[0].body[-1]]

    def body() -> Abstract:
        statements.arm(cx, node.body, liveness.after[node.body[-1]])()
        return TRUE

    def handle(record: Operand, position: int = 0) -> Abstract:
        if position == len(node.handlers):
            exceptions.reraise(cx, record)
        clause = node.handlers[position]
        wanted = Known(BaseException) if clause.type is None else expressions.evaluate(cx, clause.type)

        def run() -> Abstract:
            if handlers.may_match(cx, wanted, Unsupported):
                handlers.pass_refusal_on(cx, record)
            if clause.name is not None:
                variables.store(cx, clause.name, handlers.as_bound(cx, record, wanted))
            statements.run_block(cx, clause.body)
            if clause.name is not None:
                variables.store(cx, clause.name, UNBOUND)
            cx.prune(live)
            return FALSE

        return cx.fork(handlers.matches(cx, record, wanted), run, lambda: handle(record, position + 1))

    completed = protect(cx, assigned_names(node.body) & (liveness.at_head[node] | liveness.always), body, handle)
    if node.orelse:
        otherwise = statements.arm(cx, node.orelse, live)
        branches.unless_leaving(cx, lambda: cx.fork(operators.truth(cx, completed), otherwise, lambda: cx.prune(live)))


def run_with(cx: Interpreter, node: ast.With, position: int = 0) -> None:
    if position == len(node.items):
        return statements.run_block(cx, node.body)
    item, liveness = node.items[position], statements.liveness(cx)
    if _only_silences_warnings(cx, item.context_expr):
        return run_with(cx, node, position + 1)
    manager = expressions.evaluate(cx, item.context_expr)
    cx.at(item.context_expr)
    leave = attributes.get(cx, manager, "__exit__")
    entered = cx.call(attributes.get(cx, manager, "__enter__"))
    if isinstance(item.optional_vars, ast.Name):
        statements.assign(cx, item.optional_vars, entered)
    guarded = [] if isinstance(item.optional_vars, ast.Name | None) else [item.optional_vars]  # assigning may raise

    def body() -> Abstract:
        for target in guarded:
            statements.assign(cx, target, entered)
        run_with(cx, node, position + 1)
        cx.prune(liveness.after[node])
        return TRUE

    def failed(record: Operand) -> Abstract:
        details = [handlers.caught(record, type), handlers.caught(record, BaseException), NONE]
        swallows = operators.truth(cx, cx.call(leave, details))
        cx.fork(swallows, lambda: handlers.pass_refusal_on(cx, record), lambda: exceptions.reraise(cx, record))
        cx.prune(liveness.after[node])
        return FALSE

    assigned = assigned_names([*guarded, *node.items[position + 1 :], *node.body])
    shared = assigned & liveness.after[node] if _may_swallow(cx, manager) else set()
    completed = protect(cx, shared, body, failed)
    on_the_way_out(cx, lambda: cx.branch(completed, lambda: cx.call(leave, [NONE] * 3) and NONE, lambda: NONE))


def _only_silences_warnings(cx: Interpreter, node: ast.expr) -> bool:
    """Whether this is `np.errstate(...)`. Compiled code gives no floating-point warnings to begin with."""
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Attribute)):
        return False
    name = node.func.id if isinstance(node.func, ast.Name) else node.func.attr
    if (
        name != "errstate"
        or not isinstance(callee := expressions.evaluate(cx, node.func), Known)
        or callee.value is not np.errstate
    ):
        return False
    for keyword in node.keywords:
        if not isinstance(mode := expressions.evaluate(cx, keyword.value), Known) or mode.value not in (
            "ignore",
            "warn",
            None,
        ):
            cx.error("`np.errstate` can only ignore or warn in compiled code", "test the result with `np.isfinite`")
    return True


def _may_swallow(cx: Interpreter, manager: Abstract) -> bool:
    method = None if isinstance(manager, Union) else getattr(cx.type_of(manager), "__exit__", None)
    scope = cx.compilation.sources.scope_of(method.__code__) if isinstance(method, types.FunctionType) else None
    returned = [node.value for node in own_nodes(scope.body) if isinstance(node, ast.Return)] if scope else []
    return scope is None or any(v and not (isinstance(v, ast.Constant) and not v.value) for v in returned)
