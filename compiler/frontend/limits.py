"""Refuses a model whose build would take without bound, before it has."""

from __future__ import annotations

import ast
import operator
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn

from msc.compiler.diagnostics import ModelError

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

MAX_COPIES = 10_000
"""How often unrolling and inlining may repeat one of the model's expressions in one export."""
MAX_CONSTANT = 1 << 24
"""The bits of an int, or the items of a string or tuple, that an operator may make at build time."""
_SAMPLE = 2  # iterations from which a loop's copies are foretold
_MARGIN = 4  # how many times the limit those must come to


class Copies:
    """Counts how often each of the model's expressions is interpreted."""

    def __init__(self, cx: Interpreter) -> None:
        self._cx = cx
        self._counts: Counter[ast.AST] = Counter()
        self._most = 0

    def add(self, node: ast.AST) -> None:
        self._counts[node] += 1
        self._most = max(self._most, self._counts[node])
        if self._most > MAX_COPIES:
            self._refuse()

    def unrolling(self, loop: ast.AST | None, count: int) -> Iterator[int]:
        """`range(count)`, which gives up once its first iterations show that the loop will end far past the limit."""
        growth = []
        for at in range(count):
            before = self._most
            yield at
            growth.append(self._most - before)
            if len(growth) == _SAMPLE and min(growth) * count > _MARGIN * MAX_COPIES and _runs_to_its_end(loop):
                self._refuse()

    def _refuse(self) -> NoReturn:
        """It ends the whole analysis, which would otherwise go on along the other paths."""
        message = f"unrolled loops and inlined calls repeat this more than {MAX_COPIES:,} times"
        raise ModelError(self._cx.diagnostic(message, "loop over a `range` or an array, whose items all have one type"))


def _runs_to_its_end(loop: ast.AST | None) -> bool:
    ways_out = ast.Break | ast.Continue | ast.Return | ast.Yield
    return isinstance(loop, ast.For) and not any(isinstance(node, ways_out) for node in ast.walk(loop))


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
