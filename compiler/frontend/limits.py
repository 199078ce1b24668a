"""Refuses a model whose build would take without bound, before it has."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msc.compiler.diagnostics import ModelError

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

MAX_COPIES = 10_000
"""How often unrolling and inlining may repeat one of the model's expressions in one export."""
MAX_CONSTANT = 1 << 24
"""The bits of an int, or the items of a string or tuple, that an operator may make at build time."""


def refuse_copies(cx: Interpreter) -> ModelError:
    """It ends the whole analysis, which would otherwise go on along the other paths."""
    message = f"unrolled loops and inlined calls repeat this more than {MAX_COPIES:,} times"
    return ModelError(cx.diagnostic(message, "loop over a `range` or an array, whose items all have one type"))


def check_constant(cx: Interpreter, op: Callable[..., Any], a: object, b: object) -> None:
    """Before `op(a, b)` is folded."""
    size = 0
    if isinstance(a, int) and isinstance(b, int):
        size = (abs(a).bit_length() - 1) * b if op is operator.pow else b if op is operator.lshift and a else 0
        size = size if b > 0 else 0
    elif op is operator.mul:
        items, count = (b, a) if isinstance(a, int) else (a, b)
        size = len(items) * count if isinstance(items, str | bytes | tuple) and isinstance(count, int) else 0
    if size > MAX_CONSTANT:
        cx.error(f"this constant is too large: the limit is {MAX_CONSTANT:,} bits or items", "use an array or a list")
