"""What each pass changes in the IR."""

import difflib
import re
from collections.abc import Iterator

from msc.compiler.ir.printer import print_module
from msc.driver import Compilation, check_pass_name
from msc.passes.pipeline import OPTIMIZE


def changes_of(compilation: Compilation, only: str | None = None, stage: str | None = None) -> str:
    """A unified diff for each pass that changes anything, as far as `stage`; or for the `only` pass."""
    if only is not None:
        check_pass_name(only)
    last = only or (OPTIMIZE[-1].name if stage == "optimized" else None)
    lines: list[str] = []
    earlier, before = "analysis", print_module(compilation.analysis.module, locations=False).splitlines()
    for name, module in compilation.after_each_pass():
        after = print_module(module, locations=False).splitlines()
        if only in (None, name) and (hunks := list(_hunks(before, after))):
            lines += [f"--- {earlier}", f"+++ {name}", *hunks]
        if name == last:
            break
        earlier, before = name, after
    return "".join(f"{line}\n" for line in lines)


def _hunks(before: list[str], after: list[str]) -> Iterator[str]:
    """Values are numbered in order, so one new operation renumbers the rest. That alone is not shown as a change."""
    old, new = ([re.sub(r"%\d+", "%", line) for line in lines] for lines in (before, after))
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes():
        (_, start, _, new_start, _), (_, _, stop, _, new_stop) = group[0], group[-1]
        yield f"@@ -{start + 1},{stop - start} +{new_start + 1},{new_stop - new_start} @@"
        for tag, old_from, old_to, new_from, new_to in group:
            if tag != "equal":
                yield from (f"-{line}" for line in before[old_from:old_to])
            yield from (f"{' ' if tag == 'equal' else '+'}{line}" for line in after[new_from:new_to])
