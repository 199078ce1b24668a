"""A call of a loaded artifact's function, which becomes a call of the IR that the artifact stores."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from msc.compiler.frontend import attempts, exceptions, operators
from msc.compiler.frontend.binding import Parameters
from msc.compiler.frontend.models import stored, words
from msc.compiler.frontend.models.parts import Part
from msc.compiler.frontend.numeric import layout
from msc.compiler.frontend.numeric.checks import check
from msc.compiler.frontend.numeric.contiguity import copied
from msc.compiler.frontend.transforms.surroundings import BATCHING
from msc.compiler.frontend.unions import split
from msc.compiler.frontend.values import Abstract, Array, Known
from msc.compiler.ir import forms
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Function, Operand
from msc.compiler.ir.values import Value
from msc.compiler.primitives import memory, transforms
from msc.nn.graph import artifact_of
from msc.parameters import Parameter
from msc.runtime.schema import ExportSpec

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

Keywords = Mapping[str, Abstract]


def call(
    cx: Interpreter, function: Any, own: Mapping[str, Parameter], args: Sequence[Abstract], kwargs: Keywords
) -> Abstract:
    """`own` are used in place of the artifact's parameters."""
    part = cx.compilation.parts.open(cx, artifact_of(function))
    signatures = [export for export in part.exports if export.name == function.__name__]
    _check_inlinable(cx, part, signatures)

    def run(*values: Abstract) -> Abstract:
        return first_of(_fitting(cx, signatures, values[: len(args)], dict(zip(kwargs, values[len(args) :]))))

    def first_of(choices: Sequence[tuple[ExportSpec, words.Encoder]]) -> Abstract:
        """Sizes may choose between signatures at run time."""
        (export, encoder), *others = choices

        def invoke() -> Abstract:
            callee = cx.compilation.parts.inlinable(cx, part, export.entry)
            return _invoke(cx, callee.entry, cx.compilation.parts.holdings(cx, part, callee, own), export, encoder)

        sizes_fit = cx.builder.all_of([holds for holds, _, _ in encoder.conditions])
        return cx.fork(sizes_fit, invoke, lambda: first_of(others)) if others else invoke()

    return split(cx, [*args, *kwargs.values()], run, deep=True)


def _check_inlinable(cx: Interpreter, part: Part, signatures: Sequence[ExportSpec]) -> None:
    if not signatures:
        cx.error("a closure that a built function returned can't be inlined")
    for export in signatures:
        reason = stored.obstacle(part.module, export.entry)
        if export.updated or not all(map(words.is_fixed, (*export.types, export.result))):
            reason = (
                "only numbers, strings, arrays, tuples, records and dicts with fixed keys can go in and out, "
                "and only arrays can be changed"
            )
        if reason is not None:
            cx.error(f"the built function `{export}` can't be inlined: {reason}", "import its source instead")
        first = next(iter(part.module.functions[export.entry].body.ops), None)
        if first and first.primitive is transforms.OMITTED_RULE and cx.surroundings.orders - {BATCHING}:
            cx.error(
                f"the built function `{export}` can't be differentiated: "
                f"its artifact lacks the derivative rule of the call at {exceptions.place_of(first.location)}",
                "import its source instead, or call it outside the function that is differentiated",
            )


def _fitting(
    cx: Interpreter, signatures: Sequence[ExportSpec], args: Sequence[Abstract], kwargs: Keywords
) -> list[tuple[ExportSpec, words.Encoder]]:
    """The signatures whose types fit exactly, or else those that fit once numbers are converted."""
    candidates = [export for export in signatures if _takes(export, len(args), kwargs)] or signatures[:1]
    for widen in (False, True):
        encoded = [(export, _encoded(cx, export, args, kwargs, widen)) for export in candidates]
        if fitting := [(export, encoder) for export, encoder in encoded if encoder is not None]:
            return fitting
    cx.reject(TypeError, f"these arguments don't fit {' or '.join(f'`{export}`' for export in signatures)}")


def _takes(export: ExportSpec, count: int, kwargs: Keywords) -> bool:
    rest = {parameter.name: parameter.default for parameter in export.parameters[count:]}
    is_complete = all(name in kwargs or default is not None for name, default in rest.items())
    return count <= len(export.parameters) and is_complete and set(kwargs) <= set(rest)


def _encoded(
    cx: Interpreter, export: ExportSpec, args: Sequence[Abstract], kwargs: Keywords, widen: bool
) -> words.Encoder | None:
    defaults = {p.name: Known(ast.literal_eval(p.default)) for p in export.parameters if p.default is not None}
    names = tuple(parameter.name for parameter in export.parameters)
    values = list(Parameters(export.name, names, 0, (), None, None, defaults).bind(cx, args, kwargs).values())
    if not all(words.fits(cx, *pair, widen) for pair in zip(values, export.types)):
        return None
    encoder = words.Encoder(cx, export.name)
    for value, parameter in zip(values, export.parameters):
        encoder.add(value, parameter.type, parameter.name)
    return encoder


def _invoke(
    cx: Interpreter, entry: Function, holdings: list[Operand], export: ExportSpec, encoder: words.Encoder
) -> Abstract:
    for holds, message, numbers in encoder.conditions:
        check(cx, holds, ValueError, message, *numbers)
    written = [encoder.arrays[slot] for slot in sorted(export.written_slots)]
    for given, _ in written:
        layout.require_writeable(cx, given, f"{export.name}() writes to an argument that is read-only")
    copies = [(given, passed) for given, passed in written if passed is not given]

    def copy_back(exception: Operand | None = None) -> None:
        for given, passed in copies:
            operators.setitem(cx, given, Known(...), passed)
        if exception is not None:
            exceptions.reraise(cx, exception)

    def run() -> Abstract:
        return _result(cx, entry, [*holdings, *encoder.words], export, encoder.arrays)

    result = attempts.protect(cx, set(), run, copy_back) if copies else run()
    copy_back()
    return result


def _result(
    cx: Interpreter, entry: Function, operands: list[Operand], export: ExportSpec, arrays: Sequence[tuple[Array, Array]]
) -> Abstract:
    results = cx.builder.call(entry.name, operands, entry.results)
    given: dict[object, Operand] = dict(zip(entry.body.params, operands))
    sizes = {param: operand for param, operand in given.items() if isinstance(operand, Index)}
    made = {op.result for op in entry.body.ops if op.primitive in (memory.THAW, memory.ALLOC)}
    keeps_nothing = memory.SET_FIELD not in entry.primitives
    fresh = {result for word, result in zip(entry.body.yields, results) if word in made and keeps_nothing}

    def seen_from_here(word: Operand, result: Operand) -> Operand:
        """Sizes and strides that follow from the arguments' stay known to the caller."""
        if isinstance(word, Index):
            return forms.substitute(word, sizes.get) if all(value in sizes for value in word.values) else result
        return given.get(word, result) if isinstance(word, Value) else word

    def own(array: Array) -> Array:
        """As from the loader, a view of an argument stays one, and what the part may still hold is copied."""
        for original, passed in arrays:
            if array.ref == passed.ref:
                is_whole = (array.offset, array.shape, array.strides) == (passed.offset, passed.shape, passed.strides)
                return original if is_whole else replace(array, writeable=original.writeable and passed is original)
        return array if array.ref in fresh else copied(cx, array, array.dtype, layout.c_order(len(array.shape)))

    return words.decode(cx, map(seen_from_here, entry.body.yields, results), export.result, own)
