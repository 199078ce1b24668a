"""After an error, looks for independent ones in the statements that follow it."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msc.compiler.frontend import classes, statements
from msc.compiler.frontend.checkpoints import Checkpoint
from msc.compiler.frontend.scopes import assigned_names, own_nodes
from msc.compiler.frontend.signals import Unreachable
from msc.compiler.frontend.values import Array, Known, Scalar, Text

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


def look_further(cx: Interpreter, block: Sequence[ast.stmt], before: Checkpoint) -> None:
    """The first statement of `block` has ended its path. It began at `before`."""
    found = cx.problems[before.problems :]
    if cx.frame.in_library or not any(not problem.raises or cx.regions == 0 for problem in found):
        return
    spoilt: set[str] = set()
    for statement in block:
        if statement is not block[0] and spoilt.isdisjoint(_mentioned(statement)):
            before = Checkpoint(cx)
            with contextlib.suppress(Unreachable):
                statements.run_block(cx, [statement])
                if cx.flow.leaving:
                    return
                continue
            if len(cx.problems) == before.problems:
                return
        elif statement is not block[0]:
            before = Checkpoint(cx)
        # What follows a test that may leave can rely on that test.
        if any(
            isinstance(part, ast.Return | ast.Break | ast.Continue | ast.Raise | ast.Assert)
            for part in own_nodes([statement])
        ):
            return
        problems = list(cx.problems)
        before.restore(cx)
        cx.problems[:] = problems
        spoilt |= assigned_names([statement]) | {name for name in _mentioned(statement) if _may_change(cx, name)}


def _mentioned(statement: ast.stmt) -> set[str]:
    return {part.id for part in ast.walk(statement) if isinstance(part, ast.Name)}


def _may_change(cx: Interpreter, name: str) -> bool:
    value = cx.store.entries[cx.frame.key].get(name)
    if value is None:
        return name in cx.frame.cells or classes.is_mutable(cx.frame.globals.get(name))
    return classes.is_mutable(value.value) if isinstance(value, Known) else not isinstance(value, Scalar | Array | Text)
