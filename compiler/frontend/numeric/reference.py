"""Writes docs/numpy.md from the catalog: `python -m msc.compiler.frontend.numeric.reference > docs/numpy.md`."""

import inspect
import sys
from collections import defaultdict
from pathlib import Path

from msc.compiler.frontend.context import Intrinsic
from msc.compiler.frontend.numeric.catalog import Entry, entries
from msc.compiler.frontend.numeric.construction import make_scalar
from msc.compiler.frontend.numeric.ufuncs import call_ufunc

_INTRODUCTION = Path(__file__).with_suffix(".md.in")
_RECEIVERS = ("numpy.ndarray", "numpy.ufunc", "numpy.random.Generator")


def _parameters(entry: Entry, owner: str) -> str:
    parameters = list(inspect.signature(entry.source).parameters.values())
    hidden = isinstance(entry.meaning, Intrinsic) + (owner in _RECEIVERS or owner.startswith("builtins."))
    stars = {inspect.Parameter.VAR_POSITIONAL.name: "*", inspect.Parameter.VAR_KEYWORD.name: "**"}
    return ", ".join(stars.get(parameter.kind.name, "") + parameter.name for parameter in parameters[hidden:])


def _listing(title: str, note: str, names: list[str]) -> str:
    return f"## {title}\n\n{note}\n\n" + ", ".join(f"`{name}`" for name in names) + "\n"


def page() -> str:
    public = sorted((entry for entry in entries() if not entry.name.startswith("msc.")), key=lambda entry: entry.name)
    tables: dict[str, list[str]] = defaultdict(list)
    for entry in public:
        owner, _, name = entry.name.rpartition(".")
        if entry.source not in (call_ufunc, make_scalar):
            tables[owner].append(f"| `{name}` | {_parameters(entry, owner)} |")

    def named(source: object) -> list[str]:
        return [entry.name.removeprefix("numpy.") for entry in public if entry.source is source]

    owners = sorted(tables, key=lambda owner: (not owner.startswith("numpy"), owner))
    sections = [
        _INTRODUCTION.read_text().format(count=len(public)),
        _listing("Ufuncs", "Each takes `out`, `where`, `dtype` and `casting`.", named(call_ufunc)),
        _listing("Scalar types", "Each converts a number or an array.", named(make_scalar)),
        *(f"## `{owner}`\n\n| Name | Parameters |\n|---|---|\n" + "\n".join(tables[owner]) + "\n" for owner in owners),
    ]
    return "\n".join(sections)


if __name__ == "__main__":
    sys.stdout.write(page())
