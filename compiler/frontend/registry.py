"""The table from Python's own callables to the library functions and intrinsics that stand in for them."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from typing import Any

import msc.compiler.library.python
from msc.compiler.frontend.context import Intrinsic


def _entries(member: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(member, list):
        yield from (entry for item in member for entry in _entries(item))
    marks = getattr(member, "__dict__", {})
    for original in marks.get("__msc_replaces__", ()):
        yield original, member
    for cls in marks.get("__msc_methods_of__", ()):
        for name, method in marks.items():
            if name in vars(cls) and (hasattr(method, "__code__") or isinstance(method, Intrinsic)):
                yield getattr(vars(cls)[name], "__func__", vars(cls)[name]), method


@functools.cache
def replacements() -> Mapping[int, Any]:
    """By the `id` of the original, which need not be hashable and lives as long as its module."""
    library = msc.compiler.library.python
    names = [f"{library.__name__}.{module.name}" for module in pkgutil.iter_modules(library.__path__)]
    modules = map(
        importlib.import_module,
        [
            *names,
            "msc.compiler.frontend.builtin_calls",
            "msc.compiler.library.transforms.markers",
            "msc.compiler.library.transforms.pullbacks",
            "msc.compiler.frontend.closures",
            "msc.compiler.frontend.callbacks",
            "msc.compiler.frontend.user_primitives",
            "msc.compiler.frontend.attribute_calls",
            "msc.compiler.frontend.models.cells",
            "msc.compiler.library.sparse.replacements",
        ],
    )
    members = (member for module in modules for member in vars(module).values())
    return {id(original): stand_in for member in members for original, stand_in in _entries(member)}
