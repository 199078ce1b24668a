"""Calls, with the `*items` and `**table` in them. A size known only at run time picks among the callee's arities."""

from __future__ import annotations

import ast
import builtins
import types
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from msc.compiler.frontend import (
    classes,
    expressions,
    functions,
    iteration,
    literals,
    local_classes,
    loops,
    operators,
    storage,
    variables,
)
from msc.compiler.frontend.binding import OTHERS, Parameters, as_rest
from msc.compiler.frontend.buffers import index_of
from msc.compiler.frontend.numeric.catalog import lookup
from msc.compiler.frontend.scopes import assigned_names
from msc.compiler.frontend.signals import Problem, Unreachable
from msc.compiler.frontend.sources import is_foreign
from msc.compiler.frontend.unions import dispatch
from msc.compiler.frontend.values import (
    NONE,
    UNBOUND,
    Abstract,
    Known,
    Slice,
    Static,
    Struct,
    Union,
    bound_method,
    make_struct,
    make_tuple,
    python_bool,
)
from msc.compiler.ir.index import ZERO
from msc.compiler.ir.nodes import Operand
from msc.compiler.library.python import builtin_functions, namespaces, templates
from msc.compiler.library.python.marks import Unsupported

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_MAX_SPREAD = 6
"""How many items a `*` may pass to a built-in function."""
_Finish = Callable[[Sequence[Abstract]], Abstract]


def call(cx: Interpreter, node: ast.Call) -> Abstract:
    callee, args, kwargs = expressions.evaluate(cx, node.func), list[Abstract](), dict[str, Abstract]()
    rest: Abstract | None = None  # a list of all the arguments from the first `*` of unknown size on
    table: Abstract | None = None
    later: list[str] = []  # the keywords after it
    for arg in node.args:
        value = expressions.evaluate(cx, arg.value if isinstance(arg, ast.Starred) else arg)
        items = iteration.unpacked(cx, value) if isinstance(arg, ast.Starred) else [value]
        whole = builtin_functions.UNSTARRED.get(id(callee.value)) if isinstance(callee, Known) else None
        if items is None and whole is not None and len(node.args) == 1:
            callee, items = Known(whole), [value]
        if items is not None and rest is None:
            args += items
            continue
        cx.at(arg)
        if rest is not None:
            cx.run(list.extend, rest, value if items is None else make_tuple(items))
        elif (items := cx.items(rest := cx.run(list, value))) is not None:
            args, rest = [*args, *items], None
    for keyword in node.keywords:
        value = expressions.evaluate(cx, keyword.value)
        if keyword.arg is None and (isinstance(value, Union) or not issubclass(cx.type_of(value), dict)):
            cx.at(keyword.value)
            value = cx.run(namespaces.as_keywords, value)
        named = [(keyword.arg, value)] if keyword.arg else _keywords(cx, value)
        if named is None and table:
            cx.need_constant("the keys that a second `**` passes")
        table = value if named is None else table
        for name, item in named or ():
            if name in kwargs:
                cx.reject(TypeError, f"got multiple values for keyword argument '{name}'")
            kwargs[name] = item
            later += [name] if table else []
    cx.at(node)
    if isinstance(callee, Known) and callee.value is super and not args:
        return make_struct(super, after=variables.load(cx, "__class__"), receiver=cx.frame.arguments[0])
    if rest is None and table is None:
        result = cx.call(callee, args, kwargs)
        if node.args and isinstance(node.args[0], ast.GeneratorExp):
            _check_consumed(cx, node.args[0], args[0], callee)
        return result

    def spread(one: Abstract) -> Abstract:
        match one:
            case Struct(types.MethodType, _, [Union() as function, receiver]):
                return dispatch(cx, function, lambda option: spread(bound_method(option, receiver)))

        def finish(given: Sequence[Abstract]) -> Abstract:
            return cx.call(one, given, kwargs) if table is None else _with_table(cx, one, given, kwargs, table, later)

        return finish(args) if rest is None else _with_items(cx, one, args, rest, finish)

    return dispatch(cx, callee, spread)


def _check_consumed(cx: Interpreter, node: ast.GeneratorExp, generator: Abstract, callee: Abstract) -> None:
    """Under a name such as `sum` it has taken its variables by value, but the function may be the model's own."""
    scope = cx.frame.scope
    if scope is None or cx.frame.in_library or not scope.children[node].immediate or not _parameters(cx, callee):
        return
    if isinstance(generator, Static) and cx.store.get(generator.key, "spent") is not UNBOUND:
        return
    later = [statement for statement in scope.body if (statement.end_lineno or 0) >= node.lineno]
    if changed := sorted(scope.children[node].free & assigned_names(later) - scope.cells):
        cx.error(f"this generator may run after `{changed[0]}` has changed", "give it a name first, or pass a list")


def _keywords(cx: Interpreter, mapping: Abstract) -> list[tuple[str, Abstract]] | None:
    keys, values = (storage.static_rows(cx, mapping, column) for column in ("#keys", "#values"))
    if keys is None or values is None:
        return None
    if not all(issubclass(cx.type_of(key), str) for key in keys):
        cx.reject(TypeError, "keywords must be strings")
    return [(key.value, value) for key, value in zip(keys, values) if isinstance(key, Known)]


def _parameters(cx: Interpreter, callee: Abstract) -> tuple[Parameters, int] | None:
    """Those of the model's function that the call leads to, and how many of them are bound on the way."""
    inner: Abstract
    match callee:
        case Union():
            return None
        case Struct(types.FunctionType):
            return functions.definition_of(cx, callee).parameters, 0
        case Known(types.FunctionType() as function):
            is_own = not (is_foreign(function) or hasattr(function, "__msc_constexpr__") or lookup(function))
            return (Parameters.of_function(function), 0) if is_own else None
        case Struct(types.MethodType):
            inner = callee["__func__"]
        case Known(types.MethodType() as method):
            inner = Known(method.__func__)
        case _ if (cls := local_classes.real(callee)) and not issubclass(cls, BaseException):
            inner = Known(cls.__new__ if issubclass(cls, tuple) else classes.class_attribute(cls, "__init__"))
        case _:
            inner = Known(classes.class_attribute(cx.type_of(callee), "__call__"))
            if not classes.is_model_class(cx.type_of(callee)):
                return None
    found = _parameters(cx, inner)
    return found and (found[0], found[1] + 1)


def _with_items(
    cx: Interpreter, callee: Abstract, before: Sequence[Abstract], items: Abstract, finish: _Finish
) -> Abstract:
    found = _parameters(cx, callee)
    if found is None:
        loops.prefer_unrolled(cx, 256)
    takes_rest = found is not None and found[0].rest is not None
    room = _MAX_SPREAD if found is None else len(found[0].positional) - found[1] - len(before)
    if room < 0 and takes_rest:
        kept = max(len(before) + room, 0)
        before, items, room = before[:kept], cx.run(list.__add__, cx.new_list(before[kept:]), items), 0
    count, refusals = index_of(cx, cx.run(len, items)), list[Problem]()

    def first(number: int) -> list[Abstract]:
        return [*before, *(operators.getitem(cx, items, Known(at)) for at in range(number))]

    def exactly(number: int) -> Abstract:
        """Most numbers of arguments never occur, so one that the library can't take doesn't fail the build."""
        since = len(cx.problems)
        try:
            return finish(first(number))
        except Unreachable:
            refused = [problem for problem in cx.problems[since:] if not problem.raises and found is None]
            if not refused:
                raise
        refusals.extend(refused)
        del cx.problems[since:]
        cx.throw(Unsupported, refused[0].diagnostic.message)

    def at_least(number: int) -> Abstract:
        if number >= room and takes_rest:
            rest = cx.run(tuple, operators.getitem(cx, items, Slice(Known(room), NONE, NONE)))
            return finish([*first(room), as_rest(rest)])
        if number > room and found is None:
            cx.throw(Unsupported, f"msc can't spread more than {_MAX_SPREAD} items into a built-in function")
        if number > room and found is not None:
            cx.throw(TypeError, f"{found[0].function}() was given too many positional arguments")
        return cx.fork(cx.builder.apply("equal", count, number), lambda: exactly(number), lambda: at_least(number + 1))

    earlier = len(cx.problems)
    try:
        result = at_least(0)
    except Unreachable:
        cx.problems[earlier:] = refusals[-1:] or cx.problems[earlier:]
        raise
    cx.forgive(earlier)
    return result


def _with_table(
    cx: Interpreter,
    callee: Abstract,
    args: Sequence[Abstract],
    kwargs: Mapping[str, Abstract],
    table: Abstract,
    later: Sequence[str],
) -> Abstract:
    match callee:
        case Struct(types.MethodType, _, [Known(str.format), template]):
            return cx.run(templates.filled, template, make_tuple(args), _merged(cx, kwargs, table, later, ()))
        case Known(builtins.dict) | Struct(types.MethodType, _, [Known(dict.update), _]):
            made = cx.call(callee, args)
            cx.run(
                dict.update,
                made if isinstance(callee, Known) else callee["__self__"],
                _merged(cx, kwargs, table, later, ()),
            )
            return made
    if (found := _parameters(cx, callee)) is None:
        cx.need_constant("the keys that `**` passes")
    parameters, function = found[0], found[0].function
    by_name = parameters.positional[parameters.positional_only :] + parameters.keyword_only
    filled = {*parameters.positional[: found[1] + len(args)], *kwargs}
    given, count = dict(kwargs), ZERO

    def value_of(name: str, present: Operand) -> Abstract:
        def default() -> Abstract:
            if name not in parameters.defaults:
                cx.throw(TypeError, f"{function}() missing a required argument: '{name}'")
            return parameters.defaults[name]

        return cx.fork(present, lambda: operators.getitem(cx, table, Known(name)), default)

    for name in by_name:
        present = operators.contains(cx, table, Known(name))
        if name in filled:
            message = f"{function}() got multiple values for argument '{name}'"
            cx.builder.check(cx.builder.apply("invert", present), "TypeError", message)
        else:
            given[name], count = value_of(name, present), count + index_of(cx, python_bool(present))
    if parameters.named is None:
        all_taken = cx.builder.apply("equal", index_of(cx, cx.run(len, table)), count)
        cx.builder.check(all_taken, "TypeError", f"{function}() got an unexpected keyword argument")
    else:
        others = {name: given.pop(name) for name in kwargs if name not in by_name}
        given[OTHERS] = _merged(cx, others, table, later, by_name)
    return cx.call(callee, args, given)


def _merged(
    cx: Interpreter, named: Mapping[str, Abstract], table: Abstract, later: Sequence[str], taken: tuple[str, ...]
) -> Abstract:
    """The keywords in the order of the call, without those of the table that parameters have `taken`."""
    first = literals.new_dict(cx, [(Known(name), value) for name, value in named.items() if name not in later], "first")
    last = literals.new_dict(cx, [(Known(name), value) for name, value in named.items() if name in later], "last")
    merged = cx.run(namespaces.other_keywords, first, table, Known(taken))
    return cx.run(namespaces.other_keywords, merged, last, Known(()))
