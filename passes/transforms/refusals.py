"""Refuses the operations through which a derivative would silently be lost."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NoReturn

from msc.compiler.diagnostics import Diagnostic, ModelError, Note
from msc.compiler.ir.nodes import Module, Op, Operand, values_of
from msc.compiler.ir.types import BOOL, DType, Ref
from msc.compiler.primitives import arrays, memory
from msc.compiler.primitives.externs import APPEND, EXTERN
from msc.compiler.primitives.rules import numbers_of
from msc.compiler.primitives.scalar_functions import BITCAST, ScalarFunction
from msc.passes.transforms.activity import MERGING, Activity, is_inexact, merges, reached
from msc.passes.transforms.partials import has_rule

_ADVICE = "wrap what it takes in `msc.stop_gradient`, or the whole in an `msc.primitive` with a derivative rule"
_RECASTS = (BITCAST, memory.REINTERPRET)


def refuse_underivable(module: Module, activity: Activity) -> Module:
    def refuse(op: Op, what: str, advice: str = _ADVICE) -> NoReturn:
        note = Note("it is differentiated here", activity.segment.closing.location)
        raise ModelError(Diagnostic(f"{what} has no derivative", op.location, (note,), advice))

    for op in activity.ops:
        if not any(operand in activity for operand in op.operands):
            continue
        if op.primitive is memory.REINTERPRET:
            source, view = numbers_of(op.operands[0]), numbers_of(op.result)
            if is_inexact(view) and is_inexact(source) and source.part is not view.part:
                refuse(op, f"a view of {source} as {view}", "convert the array with `astype`")
        elif isinstance(op.primitive, ScalarFunction) and op.primitive is not BITCAST:
            dtype = op.result.type
            if isinstance(dtype, DType) and is_inexact(dtype) and not has_rule(op.primitive.name, dtype.is_complex):
                refuse(op, f"`{op.primitive.name}` of {dtype}")
        elif op.primitive is EXTERN and "signature" in op.attributes:
            refuse(op, "this C function")
    for op in _floats_from_bits(activity):
        refuse(op, "a float that comes back from a callback or from text, or is made of another's bits,")
    return module


def _floats_from_bits(activity: Activity) -> Iterator[Op]:
    """Where the bits of an active number, which are integers and so not active, become a float again."""
    keys = {op.operands[1] for op in activity.ops if op.attributes.get("name") == "box_of_array"}
    recasts = (op for op in activity.ops if op.primitive in (*_RECASTS, EXTERN) and keys.isdisjoint(op.results))
    leaving = [op for op in recasts if any(operand in activity for operand in op.operands)]
    if leaving:
        found = reached(leaving, _flow_of_bits(activity))
        returning = (op for op in activity.ops if op in found and op.primitive in (*_RECASTS, EXTERN))
        yield from (op for op in returning if op not in leaving and any(is_inexact(each.type) for each in op.results))


def _flow_of_bits(activity: Activity) -> Iterator[tuple[Hashable, Hashable]]:
    """Between operations and the integers that they take and give. An index or a test carries no bits along."""

    def nodes(operands: Iterable[Operand]) -> Iterator[Hashable]:
        for value in values_of(operands):
            if value.type is not BOOL and not is_inexact(value.type):
                yield from activity.aliasing.origins(value) if isinstance(value.type, Ref) else [value]

    callback = None
    for op in activity.ops:
        taken, given, name = op.operands, op.results, op.attributes.get("name", "")
        if op.primitive in MERGING:
            yield from ((a, b) for value, sources in merges(op) for a in nodes(sources) for b in nodes([value]))
            continue
        if op.primitive in (arrays.BUILD, arrays.REDUCE):
            taken = op.body.yields
        elif op.primitive is memory.LOAD:
            taken = taken[:1]
        elif op.primitive is memory.STORE:
            taken, given = taken[2:], tuple(values_of(taken[:1]))
        elif op.primitive is EXTERN:
            callback = op if name == "begin_callback" else callback
            yield from [(op, callback)] * name.startswith("send_") + [(callback, op)] * name.startswith("receive_")
            given = given if name.startswith(("receive_", "format_", APPEND)) else ()
        elif op.primitive in (memory.ALLOC, memory.LENGTH):
            continue
        yield from ((node, op) for node in nodes(taken))
        yield from ((op, node) for node in nodes(given))
