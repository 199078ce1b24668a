"""Calls, with the `*items` and `**table` in them. A size known only at run time picks among the callee's arities."""

from __future__ import annotations

import ast
import types
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msc.compiler.frontend import classes, expressions, functions, iteration, operators, storage, variables
from msc.compiler.frontend.binding import Parameters, as_rest
from msc.compiler.frontend.buffers import index_of
from msc.compiler.frontend.sources import is_foreign
from msc.compiler.frontend.unions import dispatch
from msc.compiler.frontend.values import NONE, Abstract, Known, Slice, Struct, Union, make_struct
from msc.compiler.library.python import builtin_functions

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_MAX_OPTIONAL = 4


def call(cx: Interpreter, node: ast.Call) -> Abstract:
    callee, args, kwargs = expressions.evaluate(cx, node.func), list[Abstract](), dict[str, Abstract]()
    spread: tuple[int, Abstract] | None = None
    table: Abstract | None = None
    for arg in node.args:
        value = expressions.evaluate(cx, arg.value if isinstance(arg, ast.Starred) else arg)
        items = iteration.unpacked(cx, value) if isinstance(arg, ast.Starred) else [value]
        whole = builtin_functions.UNSTARRED.get(id(callee.value)) if isinstance(callee, Known) else None
        if items is None and whole is not None and len(node.args) == 1:
            callee, items = Known(whole), [value]
        if items is None:
            cx.at(arg)
            items = cx.items(value := cx.run(list, value))
        if items is None and spread is not None:
            cx.need_constant("the number of items that a second `*` passes")
        spread = (len(args), value) if items is None else spread
        args += items or ()
    for keyword in node.keywords:
        value = expressions.evaluate(cx, keyword.value)
        named = [(keyword.arg, value)] if keyword.arg else _keywords(cx, value)
        if named is None and (table or spread):
            cx.need_constant("the keys that `**` passes")
        table = value if named is None else table
        for name, item in named or ():
            if name in kwargs:
                cx.reject(TypeError, f"got multiple values for keyword argument '{name}'")
            kwargs[name] = item
    cx.at(node)
    if isinstance(callee, Known) and callee.value is super and not args:
        return make_struct(super, after=variables.load(cx, "__class__"), receiver=cx.frame.arguments[0])
    if spread is not None:
        at, rows = spread
        return dispatch(cx, callee, lambda one: _with_items(cx, one, args[:at], rows, args[at:], kwargs))
    if table is not None:
        return dispatch(cx, callee, lambda one: _with_table(cx, one, args, kwargs, table))
    return cx.call(callee, args, kwargs)


def _keywords(cx: Interpreter, mapping: Abstract) -> list[tuple[str, Abstract]] | None:
    if isinstance(mapping, Union) or not issubclass(cx.type_of(mapping), dict):
        cx.error("`**` in a call takes a dict")
    keys, values = (storage.static_rows(cx, mapping, column) for column in ("#keys", "#values"))
    if keys is None or values is None:
        return None
    return [(key.value, value) for key, value in zip(keys, values) if isinstance(key, Known)]


def _parameters(cx: Interpreter, callee: Abstract) -> tuple[Parameters, int] | None:
    """Those of the model's function that the call leads to, and how many of them are bound on the way."""
    inner: Abstract
    match callee:
        case Struct(types.FunctionType):
            return functions.definition_of(cx, callee).parameters, 0
        case Known(types.FunctionType() as function):
            is_own = not is_foreign(function) and not hasattr(function, "__msc_constexpr__")
            return (Parameters.of_function(function), 0) if is_own else None
        case Struct(types.MethodType):
            inner = callee["__func__"]
        case Known(types.MethodType() as method):
            inner = Known(method.__func__)
        case Known(type() as cls) if not issubclass(cls, BaseException):
            inner = Known(cls.__new__ if issubclass(cls, tuple) else classes.class_attribute(cls, "__init__"))
        case _:
            inner = Known(classes.class_attribute(cx.type_of(callee), "__call__"))
            if not classes.is_model_class(cx.type_of(callee)):
                return None
    found = _parameters(cx, inner)
    return found and (found[0], found[1] + 1)


def _with_items(
    cx: Interpreter,
    callee: Abstract,
    before: Sequence[Abstract],
    items: Abstract,
    after: Sequence[Abstract],
    kwargs: Mapping[str, Abstract],
) -> Abstract:
    if (found := _parameters(cx, callee)) is None or (found[0].rest and after):
        cx.need_constant("the number of items that `*` passes")
    parameters, count = found[0], index_of(cx, cx.run(len, items))
    room = len(parameters.positional) - found[1] - len(before) - len(after)
    if room < 0 and parameters.rest:
        kept = max(len(before) + room, 0)
        before, items, room = before[:kept], cx.run(list.__add__, cx.new_list(before[kept:]), items), 0

    def first(number: int) -> list[Abstract]:
        return [*before, *(operators.getitem(cx, items, Known(at)) for at in range(number))]

    def at_least(number: int) -> Abstract:
        if number >= room and parameters.rest:
            rest = cx.run(tuple, operators.getitem(cx, items, Slice(Known(room), NONE, NONE)))
            return cx.call(callee, [*first(room), as_rest(rest)], kwargs)
        if number > room:
            cx.throw(TypeError, f"{parameters.function}() was given too many positional arguments")
        return cx.fork(
            cx.builder.apply("equal", count, number),
            lambda: cx.call(callee, [*first(number), *after], kwargs),
            lambda: at_least(number + 1),
        )

    earlier = len(cx.problems)
    result = at_least(0)
    cx.forgive(earlier)
    return result


def _with_table(
    cx: Interpreter, callee: Abstract, args: Sequence[Abstract], kwargs: Mapping[str, Abstract], table: Abstract
) -> Abstract:
    match callee:
        case Struct(types.MethodType, _, [Known(str.format), template]) if not args and not kwargs:
            return cx.run(str.format_map, template, cx.run(dict, table))
    if (found := _parameters(cx, callee)) is None or found[0].named:
        cx.need_constant("the keys that `**` passes")
    parameters = found[0]
    open_names = parameters.positional[max(found[1] + len(args), parameters.positional_only) :]
    names = [name for name in (*open_names, *parameters.keyword_only) if name not in kwargs]
    if len(parameters.defaults.keys() & names) > _MAX_OPTIONAL:
        cx.need_constant(f"the keys that `**` passes to a function with more than {_MAX_OPTIONAL} defaults")

    def choose(at: int, taken: Mapping[str, Abstract]) -> Abstract:
        if at == len(names):
            all_taken = cx.builder.apply("equal", index_of(cx, cx.run(len, table)), len(taken))
            cx.builder.check(all_taken, "TypeError", f"{parameters.function}() got an unexpected keyword argument")
            return cx.call(callee, args, {**kwargs, **taken})
        name = names[at]

        def absent() -> Abstract:
            if name not in parameters.defaults:
                cx.throw(TypeError, f"{parameters.function}() missing a required argument: '{name}'")
            return choose(at + 1, taken)

        def present() -> Abstract:
            return choose(at + 1, {**taken, name: operators.getitem(cx, table, Known(name))})

        return cx.fork(operators.contains(cx, table, Known(name)), present, absent)

    return choose(0, {})
