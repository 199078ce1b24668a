"""Closures as results. One leaves in a cell on the heap, and gets an entry of its own that takes the cell."""

from __future__ import annotations

import ast
import functools
import re
import types
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msc
from msc.compiler.frontend import classes, functions, kinds, objects, result_types
from msc.compiler.frontend.boundary import Exit, closure_site
from msc.compiler.frontend.context import Intrinsic, UnsplitIntrinsic
from msc.compiler.frontend.declared_types import Annotations, literal_text
from msc.compiler.frontend.sources import is_library
from msc.compiler.frontend.values import NONE, Abstract, Known, Struct, Union, tuple_items
from msc.compiler.ir.nodes import Operand
from msc.compiler.library.python import forwarding
from msc.compiler.library.python.marks import replaces
from msc.runtime import schema
from msc.runtime.signatures import SignatureError, parse_types

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_MAX_GENERATIONS = 6
_MAX_GUESSED = 2  # parameters, as the body is compiled for every combination of their types
_TYPING = re.compile(r"<typing (\d+)>")  # names a field of a closure, so that closures typed otherwise stay apart
_HINT = 'annotate it, as in `def step(x: "f64[n]", rate: float)`, or mark the function with `@msc.export("...")`'


def is_closure(value: Abstract) -> bool:
    return classes.type_of(value) in (types.FunctionType, types.MethodType, functools.partial) or _is_transform(value)


def is_typed(value: Abstract) -> bool:
    return isinstance(value, Struct) and any(map(_TYPING.fullmatch, value.names))


def _is_transform(value: Abstract) -> bool:
    """Whether it is what the likes of `msc.grad` give: a record of msc's own, whose first field is the function."""
    cls = classes.type_of(value)
    return cls.__module__.startswith("msc.compiler.") and "__call__" in vars(cls) and kinds.parts(value) is not None


def typed(cx: Interpreter, function: Abstract, parameters: Sequence[schema.Type]) -> Abstract:
    """The function, which takes `parameters` if it becomes a result."""
    if not (isinstance(function, Struct) and function.cls is types.FunctionType):
        function = cx.run(forwarding.forwarded, function)
    assert isinstance(function, Struct)
    typings = cx.compilation.boundary.typings
    if tuple(parameters) not in typings:
        typings.append(tuple(parameters))
    mark = f"<typing {typings.index(tuple(parameters))}>"
    return Struct(function.cls, (*function.names, mark), (*function.items, NONE))


def typed_like(cx: Interpreter, function: Abstract, examples: Sequence[Abstract]) -> Abstract:
    """As `typed`, with the types of `examples`. Sizes are left open. If one has no such type, it stays as it is."""
    parameters = result_types.argument_types(cx, examples)
    return function if parameters is None else typed(cx, function, parameters)


@UnsplitIntrinsic
def like(cx: Interpreter, function: Abstract, *examples: Abstract) -> Abstract:
    return typed_like(cx, function, examples)


def _parsed(cx: Interpreter, text: str, namespace: dict[str, Any]) -> tuple[schema.Type, ...]:
    reader = Annotations(namespace)
    try:
        parameters = parse_types(text, resolve_name=reader.named)
    except (SignatureError, TypeError) as fault:
        cx.error(f"in the signature `{text}`: {getattr(fault, 'reason', fault)}")
    cx.compilation.boundary.records.update(reader.classes)
    return parameters


@Intrinsic
def _exported(cx: Interpreter, signature: Known, function: Abstract) -> Abstract:
    return typed(cx, function, _parsed(cx, signature.value, cx.frame.globals))


@replaces(msc.export)
@Intrinsic
def export(cx: Interpreter, signature: Abstract) -> Abstract:
    """`msc.export` on a function inside another."""
    if not (isinstance(signature, Known) and isinstance(signature.value, str)):
        cx.need_constant("the signature")
    return cx.run(functools.partial, Known(_exported), signature)


def _unwrapped(
    value: Abstract, given: int = 0, named: frozenset[str] = frozenset()
) -> tuple[Abstract, int, frozenset[str]]:
    """The function under methods and partials, how many positional arguments they give it, and which keywords."""
    match value:
        case Struct(types.MethodType, _, [function, _]):
            return _unwrapped(function, given + 1, named)
        case Struct(functools.partial, names, [function, first, *_]):
            return _unwrapped(function, given + len(tuple_items(first) or ()), named.union(names[2:]))
        case Known(types.MethodType() as method):
            return _unwrapped(Known(method.__func__), given + 1, named)
        case Known(functools.partial() as partial):
            return _unwrapped(Known(partial.func), given + len(partial.args), named.union(partial.keywords))
    if not isinstance(value, Union) and _is_transform(value) and (found := kinds.parts(value)):
        return _unwrapped(found[2][0], given, named)
    return value, given, named


def _given_types(cx: Interpreter, function: Abstract) -> Sequence[schema.Type] | None:
    if isinstance(function, Struct):
        marks = [found for name in function.names if (found := _TYPING.fullmatch(name))]
        return cx.compilation.boundary.typings[int(marks[-1][1])] if marks else None
    assert isinstance(function, Known)
    signatures = getattr(function.value, "__msc_exports__", ())
    return _parsed(cx, signatures[-1], function.value.__globals__) if signatures else None


def _likely_type(cx: Interpreter) -> schema.Type:
    """For a parameter that says nothing: an int, a float, or any number, text or array that the export takes."""
    given = schema.walk(*cx.compilation.boundary.parameters[cx.name])
    options = [
        schema.ArrayType(each.dtype, (schema.Dim(),) * len(each.dims)) if isinstance(each, schema.ArrayType) else each
        for each in given
        if isinstance(each, schema.PythonType | schema.ScalarType | schema.ArrayType)
    ]
    return schema.UnionType(tuple(dict.fromkeys((schema.INT, schema.FLOAT, *options))))


def _annotated(cx: Interpreter, definition: functions.Definition, parameter: ast.arg, may_guess: bool) -> schema.Type:
    label = f"`{parameter.arg}` of the returned function `{definition.scope.name}`"
    if (node := parameter.annotation) is None:
        if not may_guess:
            cx.error(f"the type of {label} is not known", _HINT)
        cx.warn(f"{label} has no type, so it takes only `{(type_ := _likely_type(cx))}`", _HINT)
        return type_
    reader, is_text = Annotations(definition.globals), isinstance(node, ast.Constant) and isinstance(node.value, str)
    try:
        type_ = reader.read(ast.literal_eval(node) if is_text else ast.unparse(node), parameter.arg)
    except TypeError:
        cx.error(f"msc can't read the annotation of {label}", _HINT)
    cx.compilation.boundary.records.update(reader.classes)
    return type_


def _signature(cx: Interpreter, value: Abstract) -> tuple[str, tuple[schema.Parameter, ...]]:
    function, given, named = _unwrapped(value)
    if isinstance(function, Union) or classes.type_of(function) is not types.FunctionType:
        cx.error(
            "an export can return only a function that is written in Python", "wrap it in a `def` with annotations"
        )
    definition, known = functions.definition_of(cx, function), _given_types(cx, function)
    if not is_library(definition.scope.filename):
        cx.frame.location = cx.compilation.locate(definition.scope.filename, definition.scope.node)
    syntax, defaults = definition.scope.arguments, definition.parameters.defaults
    declared = [*syntax.posonlyargs, *syntax.args]
    if known is None and syntax.vararg:
        cx.error(f"the returned function `{definition.scope.name}` takes any number of arguments", _HINT)
    parameters, may_guess = [], len(declared) - len(defaults) - given <= _MAX_GUESSED
    for at in range(given, len(declared if known is None else known)):
        name = declared[at].arg if at < len(declared) else f"arg{at}"
        if name in named or (known is None and name in defaults and declared[at].annotation is None):
            break
        type_ = _annotated(cx, definition, declared[at], may_guess) if known is None else known[at]
        default = defaults.get(name)
        parameters.append(
            schema.Parameter(name, type_, literal_text(default.value) if isinstance(default, Known) else None)
        )
    return definition.scope.name.strip("<>"), tuple(parameters)


def type_of(cx: Interpreter, value: Abstract) -> schema.ClosureType:
    """Its call has no result yet: `entries.spec_of` adds that."""
    exits, (name, parameters) = cx.compilation.boundary.exits, _signature(cx, value)
    if (key := (cx.name, name, parameters)) not in exits:
        if cx.name.count("_closure") >= _MAX_GENERATIONS:
            cx.error("this function returns functions that return functions without end", "return their data instead")
        entry = f"{cx.name}_closure{len(exits)}"
        label = next(label for label in ("closure", "_closure") if all(p.name != label for p in parameters))
        call = schema.ExportSpec(
            name, entry, (schema.Parameter(label, schema.HandleType(entry)), *parameters), schema.NONE
        )
        exits[key] = Exit(call, cx.frame.location)
    return schema.ClosureType(exits[key].call)


def handle(cx: Interpreter, value: Abstract, type_: schema.ClosureType) -> Operand:
    cell = objects.allocate(cx, types.CellType, closure_site(type_.call.entry))
    objects.write(cx, cell, "value", value)
    return cell.record
