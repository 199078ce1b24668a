"""Calls of a function marked `msc.callback`. Its arguments leave as results do, and its result comes as an argument."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msc.callbacks import Callback, callback
from msc.compiler.frontend import arguments, result_types, results
from msc.compiler.frontend.context import Intrinsic
from msc.compiler.frontend.declared_types import Annotations
from msc.compiler.frontend.values import Abstract
from msc.compiler.frontend.words import CallbackWords
from msc.compiler.library.python.marks import replaces
from msc.compiler.primitives import host_calls
from msc.compiler.primitives.externs import EXTERN
from msc.runtime import schema
from msc.runtime.signatures import SignatureError, parse_types

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


@replaces(callback)
@Intrinsic
def refuse_inner(cx: Interpreter, *args: Abstract, **kwargs: Abstract) -> Abstract:
    cx.error("a callback can't be made at run time", "make it at the top level, and pass it the values that it needs")


def call(cx: Interpreter, callee: Callback, args: Sequence[Abstract], kwargs: Mapping[str, Abstract]) -> Abstract:
    name, values = _name(cx, callee), [*args, *kwargs.values()]
    labels = [*_positional_names(cx, callee, name, args, kwargs), *kwargs]
    parameters = tuple(
        schema.Parameter(label, result_types.type_of(cx, value), by_keyword=at >= len(args))
        for at, (label, value) in enumerate(zip(labels, values))
    )
    spec = host_calls.keyed(schema.ExportSpec(name, "", parameters, _result_type(cx, callee, name)))
    if any(isinstance(type_, schema.ClosureType) for type_ in schema.walk(*spec.types)):
        cx.error(f"the callback `{name}` can't be given a function", "pass it data")
    attributes = {"name": "begin_callback", "signature": host_calls.describe(spec, callee.function)}
    cx.builder.emit(EXTERN, [int(spec.entry, 16)], attributes=attributes)
    for value, type_ in zip(values, spec.types):
        results.ResultWriter(cx, CallbackWords).write(value, type_)
    cx.builder.extern("run_callback")
    reader = arguments.ArgumentReader(cx, cx.compilation.boundary.records, CallbackWords(cx.builder))
    return reader.read_all([spec.result], [f"the result of {name}()"])[0]


def _name(cx: Interpreter, callee: Callback) -> str:
    """That of the global which holds it, if it was given none that a host could spell."""
    held_as = (name for name, value in cx.frame.globals.items() if value is callee)
    name = callee.name if callee.name.isidentifier() else next(held_as, "")
    if not name or cx.compilation.boundary.callbacks.setdefault(name, callee) is not callee:
        cx.error(f"the callback `{callee.name}` has no name of its own", 'give it one: `msc.callback(..., name="log")`')
    return name


def _positional_names(
    cx: Interpreter, callee: Callback, name: str, args: Sequence[Abstract], kwargs: Mapping[str, Abstract]
) -> list[str]:
    try:
        signature = inspect.signature(callee.function)
        signature.bind(*args, **kwargs)
        own = [p.name for p in signature.parameters.values() if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    except ValueError:  # some built-in functions have no signature
        own = []
    except TypeError as mismatch:
        cx.reject(TypeError, f"{name}() {mismatch}")
    return [own[at] if at < len(own) else f"arg{at}" for at in range(len(args))]


def _result_type(cx: Interpreter, callee: Callback, name: str) -> schema.Type:
    reader = Annotations(getattr(inspect.unwrap(callee.function), "__globals__", cx.frame.globals))
    try:
        if callee.result is not None:
            (type_,) = parse_types(f"({callee.result})", resolve_name=reader.named)
        else:
            annotation = getattr(callee.function, "__annotations__", {}).get("return")
            type_ = schema.NONE if annotation is None else reader.read(annotation, "return")
    except (SignatureError, TypeError, ValueError) as fault:
        reason = getattr(fault, "reason", fault)
        cx.error(f"in the result of the callback `{name}`: {reason}", 'give its type, as in `@msc.callback("f64[?]")`')
    cx.compilation.boundary.records.update(reader.classes)
    return type_
