"""Intrinsics for the library's commonest steps, which take less analysis and tell the passes more than Python would."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msc.compiler.builder import as_index
from msc.compiler.frontend.buffers import code, index_of, length_of
from msc.compiler.frontend.context import Intrinsic, UnsplitIntrinsic
from msc.compiler.frontend.numeric.checks import check
from msc.compiler.frontend.values import Abstract, Known, Scalar, python_bool, python_int
from msc.compiler.ir import forms
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.types import I64
from msc.compiler.ir.values import FALSE

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


def _is_int(value: Abstract) -> bool:
    if isinstance(value, Known):
        return type(value.value) is int and -(2**63) <= value.value < 2**63
    return isinstance(value, Scalar) and value.python and value.dtype is I64


def for_two_ints(name: str, general: Callable[..., Any]) -> UnsplitIntrinsic:
    """`general`, except that a call with just two ints is the scalar function of that name."""

    def run(cx: Interpreter, /, *args: Abstract, **kwargs: Abstract) -> Abstract:
        if kwargs or len(args) != 2 or not all(map(_is_int, args)):
            return cx.call(Known(general), args, kwargs)
        return python_int(as_index(cx.builder.apply(name, *(index_of(cx, arg) for arg in args))))

    return UnsplitIntrinsic(run)


@Intrinsic
def checked_offset(cx: Interpreter, index: Abstract, count: Abstract, message: Known) -> Abstract:
    """An int that may count from the end, as an offset. Outside `count` items it raises IndexError."""
    builder, at, size = cx.builder, index_of(cx, index), index_of(cx, count)
    if not builder.facts.within(at, size):
        inside = builder.all_of([builder.apply("less_equal", -size, at), builder.apply("less", at, size)])
        check(cx, inside, IndexError, message.value)
    return python_int(builder.facts.simplify(forms.wrap(at, size)))


@Intrinsic
def is_spelled(cx: Interpreter, text: Abstract, word: Known) -> Abstract:
    """Whether a text equals a short constant of its own class."""
    builder = cx.builder

    def has_letters() -> list[Operand]:
        pairs = [[index_of(cx, code.run(cx, one, Known(at))) for one in (text, word)] for at in range(len(word.value))]
        return [builder.all_of([builder.apply("equal", *pair) for pair in pairs])]

    has_length = builder.apply("equal", length_of(cx, text), len(word.value))
    return python_bool(builder.branch(has_length, has_letters, lambda: [FALSE])[0] if word.value else has_length)
