"""Refuses the operations through which a derivative would silently be lost."""

from collections.abc import Iterator
from typing import NoReturn

from msc.compiler.diagnostics import Diagnostic, ModelError, Note
from msc.compiler.ir.nodes import Module, Op
from msc.compiler.ir.types import DType
from msc.compiler.primitives import control, memory
from msc.compiler.primitives.externs import EXTERN
from msc.compiler.primitives.rules import element_of
from msc.compiler.primitives.scalar_functions import ScalarFunction
from msc.passes.transforms.activity import Activity, is_inexact
from msc.passes.transforms.partials import has_rule

_ADVICE = "wrap its arguments in `msc.stop_gradient`, or the call in an `msc.primitive` with a derivative rule"


def refuse_underivable(module: Module, activity: Activity) -> Module:
    def refuse(op: Op, what: str, advice: str = _ADVICE) -> NoReturn:
        note = Note("it is differentiated here", activity.segment.closing.location)
        raise ModelError(Diagnostic(f"{what} has no derivative", op.location, (note,), advice))

    for op in _answers_to_active(activity):
        refuse(op, "what this callback returns")
    for op in activity.ops:
        if not any(operand in activity for operand in op.operands):
            continue
        if op.primitive is memory.REINTERPRET:
            source, view = element_of(op.operands[0]), element_of(op.result)
            if (
                isinstance(source, DType)
                and isinstance(view, DType)
                and is_inexact(view)
                and source.part is not view.part
            ):
                refuse(op, f"a view of {source} as {view}", "convert the array with `astype`")
        elif isinstance(op.primitive, ScalarFunction):
            dtype = op.result.type
            if isinstance(dtype, DType) and is_inexact(dtype) and not has_rule(op.primitive.name, dtype.is_complex):
                refuse(op, f"`{op.primitive.name}` of {dtype}")
        elif op.primitive is EXTERN and "signature" in op.attributes:
            refuse(op, "this C function")
    return module


def _answers_to_active(activity: Activity) -> Iterator[Op]:
    """The floats read from a callback that was sent something active. A callback is `output`s, an extern, `input`s."""
    is_sending = has_sent = False
    for op in activity.ops:
        if op.primitive is control.OUTPUT:
            is_sending |= op.operands[0] in activity
        elif op.primitive is EXTERN and "signature" in op.attributes:
            is_sending, has_sent = False, is_sending
        elif op.primitive is control.INPUT and has_sent and is_inexact(op.result.type):
            yield op
