"""Checks what a transform is given, and refuses it at the model's line."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msc.compiler.frontend import kinds, operators
from msc.compiler.frontend.context import Intrinsic, UnsplitIntrinsic
from msc.compiler.frontend.numeric.arguments import index_of, is_array, known
from msc.compiler.frontend.numeric.checks import check_sizes
from msc.compiler.frontend.numeric.construction import as_array
from msc.compiler.frontend.unions import narrow
from msc.compiler.frontend.values import NONE, Abstract, Known, Tuple

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


@UnsplitIntrinsic
def refuse(cx: Interpreter, message: Known, hint: Known, *culprits: Abstract) -> Abstract:
    """Each "{}" in the message takes the type of the next culprit."""
    cx.error(message.value.format(*(kinds.describe(kinds.kind_of(cx, each)) for each in culprits)), hint.value)


@UnsplitIntrinsic
def fixed_items(cx: Interpreter, sequence: Abstract, subject: Known) -> Abstract:
    """A sequence as a tuple."""
    if is_array(sequence) and (shape := as_array(cx, sequence).shape) and shape[0].constant is not None:
        return Tuple(tuple(operators.getitem(cx, sequence, Known(at)) for at in range(shape[0].constant)))
    if (items := cx.items(narrow(cx, sequence))) is None:
        cx.error(f"{subject.value} must be a tuple or a list whose length is known at build time")
    return Tuple(items)


@UnsplitIntrinsic
def with_extra(cx: Interpreter, result: Abstract, has_aux: Abstract) -> Abstract:
    """(value, auxiliary data), from what a function returned."""
    if not known(cx, has_aux, "`has_aux`"):
        return Tuple((result, NONE))
    if (pair := cx.items(narrow(cx, result))) is None or len(pair) != 2:
        found = kinds.describe(kinds.kind_of(cx, result))
        cx.error(f"with `has_aux`, the function must return a pair (value, aux), but it returns {found}")
    return Tuple(pair)


@Intrinsic
def require_sizes(cx: Interpreter, first: Abstract, second: Abstract, message: Known) -> Abstract:
    """Sizes that can never be equal are an error of the build."""
    sizes = index_of(cx, first), index_of(cx, second)
    check_sizes(cx, cx.builder.apply("equal", *sizes), ValueError, message.value, *sizes)
    return NONE
