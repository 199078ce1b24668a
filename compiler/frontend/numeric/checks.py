"""Run-time checks with NumPy's and CPython's exception types, and the conditions that they test."""

from collections.abc import Sequence
from pathlib import Path

from msc.compiler.frontend.context import Context
from msc.compiler.ir.index import Index, IndexLike
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.values import FALSE
from msc.compiler.library import numpy as library

_LIBRARY = Path(library.__file__).parent
_COUNTING_ROWS = ("deques", "hashing", "heaps", "rows", "sorting")
_TRUSTED = (str(_LIBRARY), *(str(_LIBRARY.with_name("python") / f"{name}.py") for name in _COUNTING_ROWS))


def is_trusted(cx: Context) -> bool:
    """Whether library code is running whose arithmetic, being on sizes and positions, needs no checks."""
    return cx.filename.startswith(_TRUSTED)


def may_raise(cx: Context) -> bool:
    """False while the element of a `build` or `reduce` is being interpreted."""
    return not cx.builder.facts.in_parallel_region


def shape_holes(ndim: int) -> str:
    """A shape as NumPy's messages spell it, with a hole for each size."""
    return "(" + ",".join(["{}"] * ndim) + ("," if ndim == 1 else "") + ")"


def _kind(error: type[BaseException]) -> str:
    names = []
    for cls in error.__mro__:
        names.append(cls.__name__)
        if cls.__module__ == "builtins":
            break
    return " ".join(names)


def _filled(cx: Context, message: str, numbers: Sequence[IndexLike]) -> str:
    known = [cx.builder.facts.simplify(Index.of(number)).constant for number in numbers]
    return message.format(*("?" if number is None else number for number in known))


def check(cx: Context, holds: Operand, error: type[BaseException], message: str, *numbers: IndexLike) -> None:
    """Raises at run time unless `holds`. Each "{}" in the message takes the next number."""
    b = cx.builder
    if b.current(holds) == FALSE:
        b.check(FALSE, _kind(error), message, *numbers)
        cx.throw(error, _filled(cx, message, numbers))  # never reached, but it ends the interpreter's path
    b.check(holds, _kind(error), message, *numbers)


def check_sizes(cx: Context, holds: Operand, error: type[BaseException], message: str, *numbers: IndexLike) -> None:
    """As `check`, but sizes that can never match are an error of the build."""
    if cx.builder.current(holds) == FALSE:
        cx.reject(error, _filled(cx, message, numbers))
    check(cx, holds, error, message, *numbers)
