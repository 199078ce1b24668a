"""Executes statements. `break`, `continue` and `return` become flags here, in `Flow`."""

from __future__ import annotations

import ast
import importlib
import types
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from msc.compiler.frontend import (
    attempts,
    attributes,
    branches,
    classes,
    exceptions,
    expressions,
    folding,
    iteration,
    local_classes,
    loops,
    operators,
    patterns,
    recovery,
    variables,
)
from msc.compiler.frontend.checkpoints import Checkpoint
from msc.compiler.frontend.liveness import Liveness
from msc.compiler.frontend.signals import Restart, Unreachable
from msc.compiler.frontend.sources import is_numpy_library
from msc.compiler.frontend.state import RETURNED, Label
from msc.compiler.frontend.unions import dispatch, narrow
from msc.compiler.frontend.values import NONE, NOTHING, UNBOUND, Abstract, Known, Union, tuple_items
from msc.compiler.ir.values import FALSE, TRUE
from msc.compiler.library.python import sequences

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_MAX_PEELED = 64
_INSTEAD: dict[type, str] = {ast.TryStar: "use a plain `except`"}


def liveness(cx: Interpreter) -> Liveness:
    assert cx.frame.scope is not None
    return cx.frame.scope.liveness


def run_block(cx: Interpreter, block: Sequence[ast.stmt]) -> None:
    """`checkpoints` has one for each statement that has begun."""
    checkpoints: list[Checkpoint] = []
    while True:
        try:
            return _run_rest(cx, block, checkpoints)
        except Restart as request:
            position = sum(checkpoint.keys < request.since for checkpoint in checkpoints) - 1
            if position < 0:
                raise
            checkpoints[position].restore(cx)
            del checkpoints[position:]
        except Unreachable:
            if cx.name in cx.compilation.failed:
                recovery.look_further(cx, block[len(checkpoints) - 1 :], checkpoints[-1])
            raise


def _run_rest(cx: Interpreter, block: Sequence[ast.stmt], checkpoints: list[Checkpoint]) -> None:
    for statement in block[len(checkpoints) :]:
        checkpoints.append(Checkpoint(cx))
        cx.at(statement)
        if (rule := _RULES.get(type(statement))) is None:
            cx.error("this kind of statement is not supported in compiled code", _INSTEAD.get(type(statement)))
        rule(cx, statement)
        if cx.builder.scope.ended:
            raise Unreachable
        if cx.flow.leaving:
            if rest := block[len(checkpoints) :]:
                cx.prune(liveness(cx).after[statement])
                branches.unless_leaving(cx, arm(cx, rest, liveness(cx).after[block[-1]]))
            return


def arm(cx: Interpreter, block: Sequence[ast.stmt], live: frozenset[str]) -> Callable[[], None]:
    """A block as one path of a branch, which ends with only `live` variables."""

    def run() -> None:
        run_block(cx, block)
        cx.prune(frozenset() if cx.flow.running == FALSE else live)

    return run


def assign(cx: Interpreter, target: ast.expr, value: Abstract) -> None:
    """Assigns to a target, or deletes it if the value is `UNBOUND`."""
    match target:
        case ast.Name(name):
            if value is UNBOUND:
                variables.load(cx, name)
            variables.store(cx, name, value)
        case ast.Attribute(owner, name):
            holder = expressions.evaluate(cx, owner)
            cx.at(target)
            attributes.put(cx, holder, name, value)
        case ast.Subscript(owner, index):
            holder, key = expressions.evaluate(cx, owner), expressions.evaluate(cx, index)
            cx.at(target)
            operators.delitem(cx, holder, key) if value is UNBOUND else operators.setitem(cx, holder, key, value)
        case ast.Tuple(parts) | ast.List(parts):
            cx.at(target)
            for part, item in zip(parts, [value] * len(parts) if value is UNBOUND else _unpack(cx, parts, value)):
                assign(cx, part.value if isinstance(part, ast.Starred) else part, item)


def _unpack(cx: Interpreter, targets: Sequence[ast.expr], value: Abstract) -> Sequence[Abstract]:
    star = next((at for at, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
    if star is None and (items := iteration.unpacked(cx, value)) is not None and len(items) == len(targets):
        return items
    shape = map(Known, (len(targets), False, 0) if star is None else (star, True, len(targets) - star - 1))
    arguments = list(shape)
    return tuple_items(dispatch(cx, value, lambda option: cx.run(sequences.unpack, option, *arguments))) or ()


def _assignment(cx: Interpreter, node: ast.Assign | ast.AnnAssign) -> None:
    if node.value is not None:
        value = expressions.evaluate(cx, node.value)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            assign(cx, target, value)


def _augmented(cx: Interpreter, node: ast.AugAssign) -> None:
    def updated(old: Abstract) -> Abstract:
        operand = expressions.evaluate(cx, node.value)
        cx.at(node)
        return operators.inplace(cx, expressions.OPERATORS[type(node.op)], old, operand)

    match node.target:
        case ast.Name(name):
            old = variables.load(cx, name)
            if (new := updated(old)) is not old or cx.frame.scope is None or name in cx.frame.scope.locals:
                variables.store(cx, name, new)
        case ast.Attribute(owner, name):
            holder = expressions.evaluate(cx, owner)
            old = attributes.get(cx, holder, name)
            if (new := updated(old)) is not old or not _is_plain_attribute(holder, name):
                attributes.put(cx, holder, name, new)
        case ast.Subscript(owner, index):
            holder, key = expressions.evaluate(cx, owner), expressions.evaluate(cx, index)
            cx.at(node.target)
            old = operators.getitem(cx, holder, key)
            if (new := updated(old)) is not old or not _is_plain_item(holder, key):
                operators.setitem(cx, holder, key, new)


def _is_plain_attribute(holder: Abstract, name: str) -> bool:
    """Whether assigning a top-level object's attribute what it holds does nothing, so the object stays constant."""
    if not isinstance(holder, Known):
        return False
    member, hook = (classes.class_attribute(type(holder.value), each) for each in (name, "__setattr__"))
    is_computed = hasattr(member, "__set__") and not isinstance(member, types.MemberDescriptorType)
    return not is_computed and not (isinstance(hook, types.FunctionType) and not hook.__module__.startswith("msc."))


def _is_plain_item(holder: Abstract, key: Abstract) -> bool:
    """Likewise for an item: a table of arrays stays constant when one of them is updated in place."""
    if isinstance(holder, Union) or not issubclass(cls := classes.type_of(holder), classes.CONTAINERS):
        return False
    keys = key.options if isinstance(key, Union) else [key]
    may_be_slice = any(one is not NOTHING and classes.type_of(one) is slice for one in keys)
    hooks = (classes.class_attribute(cls, name) for name in ("__getitem__", "__setitem__"))
    return not may_be_slice and not any(isinstance(hook, types.FunctionType) for hook in hooks)


def _delete(cx: Interpreter, node: ast.Delete) -> None:
    for target in node.targets:
        assign(cx, target, UNBOUND)


def _expression(cx: Interpreter, node: ast.Expr) -> None:
    if not isinstance(node.value, ast.Yield | ast.YieldFrom):
        expressions.evaluate(cx, node.value)
        return
    value = NONE if node.value.value is None else expressions.evaluate(cx, node.value.value)
    consumer = cx.frame.consumer
    cx.at(node)
    if consumer is None:
        cx.error("`yield` inside `finally` is not supported", "move it after the `try`")
    consumer(value) if isinstance(node.value, ast.Yield) else iteration.iterate(cx, value, consumer)


def return_value(cx: Interpreter, value: Abstract) -> None:
    cx.store.set(cx.frame.key, RETURNED, narrow(cx, value))
    branches.leave(cx, cx.frame.exit)


def _if(cx: Interpreter, node: ast.If) -> None:
    test, live = expressions.condition(cx, node.test), liveness(cx).after[node]
    cx.fork(test, arm(cx, node.body, live), arm(cx, node.orelse, live))


class _Loop:
    """What `for` and `while` share: labels, one iteration, and the `else` clause."""

    def __init__(self, cx: Interpreter, node: ast.For | ast.While) -> None:
        self._cx, self._node = cx, node
        self._head, self._after = liveness(cx).at_head[node], liveness(cx).after[node]
        self._labels = Label(cx.frame.key, self._after), Label(cx.frame.key, self._head)
        cx.prune(self._head)
        cx.at(node)

    def iteration(self) -> None:
        cx, frame = self._cx, self._cx.frame
        enclosing, frame.loops = frame.loops, (*frame.loops, self._labels)
        try:
            run_block(cx, self._node.body)
        finally:
            frame.loops = enclosing
        branches.arrive(cx, self._labels[1])
        cx.prune(frozenset() if cx.flow.running == FALSE else self._head)

    def finish(self) -> None:
        if self._node.orelse:
            branches.unless_leaving(self._cx, arm(self._cx, self._node.orelse, self._after))
        branches.arrive(self._cx, self._labels[0])


def _for(cx: Interpreter, node: ast.For) -> None:
    iterable = expressions.evaluate(cx, node.iter)
    loop = _Loop(cx, node)

    def body(item: Abstract) -> None:
        assign(cx, node.target, item)
        loop.iteration()

    iteration.iterate(cx, iterable, body)
    loop.finish()


def _while(cx: Interpreter, node: ast.While) -> None:
    loop, done = _Loop(cx, node), Label(cx.frame.key, liveness(cx).after[node] | liveness(cx).at_head[node])
    tests = []

    def step() -> None:
        tests.append(cx.builder.current(expressions.condition(cx, node.test)))
        cx.fork(tests[-1], loop.iteration, lambda: branches.leave(cx, done))

    def rolled() -> None:
        cx.at(node)
        loops.repeat(cx, None, lambda _: step())

    def peeled() -> None:
        for _ in range(_MAX_PEELED):
            branches.unless_leaving(cx, step)
            if cx.flow.running == FALSE or tests[-1] != TRUE:
                break
        branches.unless_leaving(cx, rolled)

    if isinstance(node.test, ast.Constant):
        rolled()
    else:
        loops.or_unrolled(cx, iteration.SHORT if is_numpy_library(cx.filename) else _MAX_PEELED, rolled, peeled)
    branches.arrive(cx, done)
    loop.finish()


def _definition(cx: Interpreter, node: ast.FunctionDef) -> None:
    decorators = [expressions.evaluate(cx, decorator) for decorator in node.decorator_list]
    function = expressions.closure(cx, node)
    for decorator in reversed(decorators):
        function = cx.call(decorator, [function])
    variables.store(cx, node.name, function)


def _import(cx: Interpreter, node: ast.Import | ast.ImportFrom) -> None:
    def load(name: str, names: Sequence[str] = ()) -> Any:
        level = node.level if isinstance(node, ast.ImportFrom) else 0
        return folding.evaluate(cx, lambda: importlib.__import__(name, cx.frame.globals, None, names, level), True)

    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            value = attributes.get(cx, Known(load(node.module or "", [alias.name])), alias.name)
        else:
            value = Known(load(alias.name, ["__name__"] if alias.asname else []))
        variables.store(cx, alias.asname or alias.name.partition(".")[0], value)


_RULES: dict[type, Callable[[Interpreter, Any], None]] = {
    ast.Assign: _assignment,
    ast.AnnAssign: _assignment,
    ast.AugAssign: _augmented,
    ast.Delete: _delete,
    ast.Expr: _expression,
    ast.Return: lambda cx, node: return_value(cx, NONE if node.value is None else expressions.evaluate(cx, node.value)),
    ast.Break: lambda cx, node: branches.leave(cx, cx.frame.loops[-1][0]),
    ast.Continue: lambda cx, node: branches.leave(cx, cx.frame.loops[-1][1]),
    ast.If: _if,
    ast.For: _for,
    ast.While: _while,
    ast.FunctionDef: _definition,
    ast.ClassDef: lambda cx, node: local_classes.define(cx, node),
    ast.Import: _import,
    ast.ImportFrom: _import,
    ast.Match: lambda cx, node: patterns.run_match(cx, node),
    ast.Raise: lambda cx, node: exceptions.run_raise(cx, node),
    ast.Assert: lambda cx, node: exceptions.run_assert(cx, node),
    ast.Try: lambda cx, node: attempts.run_try(cx, node),
    ast.With: lambda cx, node: attempts.run_with(cx, node),
    **dict.fromkeys((ast.Pass, ast.Global, ast.Nonlocal), lambda cx, node: None),
}
