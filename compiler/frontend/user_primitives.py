"""A call of an `msc.primitive`. Its rules are compiled like the model, so they work on sizes known only at run time."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from msc.compiler.frontend import folding, linked
from msc.compiler.frontend.buffers import index_of
from msc.compiler.frontend.classes import MISSING
from msc.compiler.frontend.context import Intrinsic
from msc.compiler.frontend.signals import Problem, Unreachable
from msc.compiler.frontend.values import NONE, Abstract, Known, make_tuple
from msc.compiler.ir.types import DType
from msc.compiler.library.python import primitive_results
from msc.compiler.library.python.marks import replaces
from msc.compiler.library.transforms.rules import with_rules
from msc.compiler.primitives import control
from msc.user_primitives import Primitive, Shaped

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

Attributes = Mapping[str, Abstract]
_TRANSFORM_RULES = {"jvp": "jvp", "vjp": "vjp", "batch": "vmap"}


@replaces(Primitive.__call__)
@Intrinsic
def apply(cx: Interpreter, callee: Abstract, /, *args: Abstract, **kwargs: Abstract) -> Abstract:
    if not isinstance(callee, Known):
        cx.error("a primitive can't be made in compiled code", "define it at the file's top level")
    own: Primitive = callee.value
    given, named = folding.evaluate(cx, lambda: own.bind(args, kwargs))
    operands = [_abstract(item) for item in given]
    attributes = {name: _static(cx, own, name, _abstract(item)) for name, item in named.items()}
    _consult(cx, own, "check", operands, attributes)
    types = _consult(cx, own, "infer", operands, attributes)

    def compute(cx: Interpreter, *values: Abstract) -> Abstract:
        if own.symbol is not None:
            return _call_linked(cx, own, types, [*values, *attributes.values()])
        return _conformed(cx, own, types, cx.call(Known(own.body), values, attributes))

    if (folded := _folded(cx, own, operands, attributes)) is not None:
        return _conformed(cx, own, types, folded)
    rules = {
        keyword: cx.call(Known(functools.partial), [Known(own.rules[kind])], attributes)
        for kind, keyword in _TRANSFORM_RULES.items()
        if kind in own.rules
    }
    if not rules:
        return compute(cx, *operands)
    return cx.call(Known(with_rules), [Known(Intrinsic(compute)), *operands], rules)


def _abstract(item: Any) -> Abstract:
    """A default comes as the object itself."""
    return item if isinstance(item, Abstract) else Known(item)


def _static(cx: Interpreter, own: Primitive, name: str, value: Abstract) -> Abstract:
    if (item := folding.constant(cx, value)) is MISSING:
        cx.need_constant(f"the attribute `{name}` of `{own.__name__}`")
    return Known(item)


def _consult(
    cx: Interpreter, own: Primitive, kind: str, operands: Sequence[Abstract], attributes: Attributes
) -> Abstract:
    """A rule that raises whatever the operands hold fails the build, as a call of NumPy's with the wrong types does."""
    if kind not in own.rules:
        return NONE
    problems = len(cx.problems)
    try:
        return cx.call(Known(own.rules[kind]), operands, attributes)
    except Unreachable:
        if len(cx.problems) == problems:
            last = cx.builder.scope.ops[-1]
            is_plain = last.primitive is control.CHECK
            reason = f": {last.attributes['message'].replace('{}', '...')}" if is_plain else ""
            cx.problems.append(Problem(cx.diagnostic(f"`{own.__name__}` refuses these arguments{reason}"), raises=True))
        raise


def _folded(cx: Interpreter, own: Primitive, operands: Sequence[Abstract], attributes: Attributes) -> Abstract | None:
    """An array is a constant only if it is read-only, as compiled code may change any other."""
    items = [folding.constant(cx, operand) for operand in operands]
    fixed = (not item.flags.writeable if isinstance(item, np.ndarray) else folding.is_plain(item) for item in items)
    if "fold" not in own.rules or not all(fixed):
        return None
    result = folding.call_constexpr(cx, own.rules["fold"], operands, attributes)
    return None if isinstance(result, Known) and result.value is NotImplemented else result


def _conformed(cx: Interpreter, own: Primitive, types: Abstract, result: Abstract) -> Abstract:
    return cx.run(primitive_results.conform, Known(own.__name__), types, result) if "infer" in own.rules else result


def _call_linked(cx: Interpreter, own: Primitive, types: Abstract, arguments: Sequence[Abstract]) -> Abstract:
    wanted: list[linked.Result] = []
    for each in cx.items(cx.run(primitive_results.declared, Known(own.__name__), types)) or ():
        shape, dtype = cx.items(each) or ()
        if (sizes := cx.items(shape)) is None or not isinstance(dtype, Known):
            cx.need_constant(f"the rank and dtype of the result of `{own.__name__}`")
        element = folding.evaluate(cx, lambda: DType.of(dtype.value), strict=True)  # noqa: B023
        wanted.append((element, tuple(index_of(cx, size) for size in sizes) or None))
    results = linked.call(cx, str(own.symbol), arguments, wanted)
    return results[0] if cx.type_of(types) is Shaped else make_tuple(results)
