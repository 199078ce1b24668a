"""The `match` statement."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from msc.compiler.frontend import attributes, expressions, local_classes, operators, statements, variables
from msc.compiler.frontend.unions import dispatch, narrow, satisfies
from msc.compiler.frontend.values import FALSE, TRUE, UNBOUND, Abstract, Known, Slice, make_tuple, python_bool
from msc.compiler.library.python import dicts

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

Test = Callable[[], Abstract]
_MATCH_THEMSELVES = (bool, bytes, dict, float, frozenset, int, list, set, str, tuple)


def run_match(cx: Interpreter, node: ast.Match) -> None:
    subject, live = expressions.evaluate(cx, node.subject), statements.liveness(cx).after[node]

    def from_case(position: int) -> None:
        if position == len(node.cases):
            return cx.prune(live)
        case = node.cases[position]
        guard = case.guard
        tests: list[Test] = [lambda: _matches(cx, case.pattern, subject)]
        tests += [lambda: python_bool(expressions.condition(cx, guard))] if guard else []
        holds = operators.truth(cx, _all(cx, tests))
        cx.fork(holds, statements.arm(cx, case.body, live), lambda: from_case(position + 1))

    from_case(0)


def _all(cx: Interpreter, tests: Sequence[Test]) -> Abstract:
    return cx.branch(tests[0](), lambda: _all(cx, tests[1:]), lambda: FALSE) if tests else TRUE


def _capture(cx: Interpreter, name: str | None, value: Callable[[], Abstract]) -> Abstract:
    if name is not None:
        variables.store(cx, name, value())
    return TRUE


def _matches(cx: Interpreter, pattern: ast.pattern, subject: Abstract) -> Abstract:
    cx.at(pattern)
    match pattern:
        case ast.MatchValue(value):
            return operators.binary(cx, operator.eq, subject, expressions.evaluate(cx, value))
        case ast.MatchSingleton(value):
            return python_bool(operators.identical(cx, subject, Known(value)))
        case ast.MatchAs(inner, name):
            tests: list[Test] = [lambda: _matches(cx, inner, subject)] if inner else []
            return _all(cx, [*tests, lambda: _capture(cx, name, lambda: subject)])
        case ast.MatchOr([first, *rest]):
            others = ast.copy_location(ast.MatchOr(rest), pattern)
            otherwise: Test = (lambda: _matches(cx, others, subject)) if rest else lambda: FALSE
            return cx.branch(_matches(cx, first, subject), lambda: TRUE, otherwise)
    return dispatch(cx, subject, lambda option: _all(cx, _structure(cx, pattern, option)))


def _structure(cx: Interpreter, pattern: ast.pattern, subject: Abstract) -> list[Test]:
    def item(inner: ast.pattern, key: Abstract) -> Test:
        if isinstance(inner, ast.MatchStar):
            return lambda: _capture(cx, inner.name, lambda: cx.run(list, operators.getitem(cx, subject, key)))
        return lambda: _matches(cx, inner, operators.getitem(cx, subject, key))

    def has(key: Abstract) -> Test:
        return lambda: python_bool(operators.contains(cx, subject, key))

    cls = cx.type_of(subject)
    match pattern:
        case ast.MatchSequence(parts) if issubclass(cls, Sequence) and not issubclass(cls, str | bytes | bytearray):
            star = next((at for at, part in enumerate(parts) if isinstance(part, ast.MatchStar)), len(parts))
            compare, wanted = (operator.eq, len(parts)) if star == len(parts) else (operator.ge, len(parts) - 1)
            middle = Slice(Known(star), Known(star + 1 - len(parts) or None), Known(None))
            keys = [middle if at == star else Known(at - len(parts) * (at > star)) for at in range(len(parts))]
            return [lambda: operators.binary(cx, compare, cx.run(len, subject), Known(wanted)), *map(item, parts, keys)]
        case ast.MatchMapping(nodes, parts, rest) if issubclass(cls, Mapping):
            names = [expressions.evaluate(cx, key) for key in nodes]
            others: Test = lambda: cx.run(dicts.without, subject, make_tuple(names))  # noqa: E731
            return [*map(has, names), *map(item, parts, names), lambda: _capture(cx, rest, others)]
        case ast.MatchClass():
            return _instance(cx, pattern, subject)
    return [lambda: FALSE]


def _instance(cx: Interpreter, pattern: ast.MatchClass, subject: Abstract) -> list[Test]:
    cls = expressions.evaluate(cx, pattern.cls)
    if (real := local_classes.real(cls)) is None:
        cx.need_constant("the class of a pattern")

    def field(inner: ast.pattern, name: str | None) -> Test:
        if name is None:
            return lambda: _matches(cx, inner, subject)

        def test() -> Abstract:
            found = attributes.get(cx, subject, name, lambda: UNBOUND)
            is_missing = satisfies(cx, found, lambda option: option is UNBOUND)
            return cx.fork(is_missing, lambda: FALSE, lambda: _matches(cx, inner, narrow(cx, found)))

        return test

    positional = getattr(real, "__match_args__", (None,) if issubclass(real, _MATCH_THEMSELVES) else ())
    if len(pattern.patterns) > len(positional):
        cx.reject(TypeError, f"{real.__name__}() accepts {len(positional)} positional sub-patterns")
    fields = [*map(field, pattern.patterns, positional), *map(field, pattern.kwd_patterns, pattern.kwd_attrs)]
    return [lambda: cx.run(isinstance, subject, cls), *fields]
