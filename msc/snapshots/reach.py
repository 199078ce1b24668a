"""What a function's code can name, and which code is the user's, and so may be redefined."""

from __future__ import annotations

import dis
import functools
import re
import sys
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from msc.compiler.frontend.classes import NATIVE_PACKAGES

_GLOBAL_ACCESSES = frozenset({"LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"})
_SETTLED_PACKAGES = frozenset({*sys.stdlib_module_names, *NATIVE_PACKAGES, "msc"}) - {"__main__"}


class Names(NamedTuple):
    globals: tuple[str, ...]
    attributes: frozenset[str]
    """With every string constant, as `getattr` may be given one."""
    imports: tuple[str, ...]


@functools.lru_cache(maxsize=10_000)
def names_in(code: CodeType) -> Names:
    """In the code, and in the functions and comprehensions inside it."""
    codes = [code]
    for outer in codes:
        codes += (constant for constant in outer.co_consts if isinstance(constant, CodeType))
    steps = [step for each in codes for step in dis.get_instructions(each)]
    return Names(
        tuple(dict.fromkeys(step.argval for step in steps if step.opname in _GLOBAL_ACCESSES)),
        frozenset(name for each in codes for name in (*each.co_names, *each.co_consts) if isinstance(name, str)),
        tuple(step.argval for step in steps if step.opname == "IMPORT_NAME"),
    )


@functools.lru_cache(maxsize=4096)
def is_settled(module_name: object) -> bool:
    """Whether the module is Python's, NumPy's or msc's own, whose globals are taken never to change."""
    return str(module_name).partition(".")[0] in _SETTLED_PACKAGES


@functools.lru_cache(maxsize=4096)
def installed_package(module_name: object) -> str | None:
    """The package that the module is of, if that was installed and is not settled."""
    top = sys.modules.get(str(module_name).partition(".")[0])
    return None if is_settled(module_name) else package_of(str(getattr(top, "__file__", "")))


def package_of(filename: str) -> str | None:
    found = re.search(r"-packages/([^/.]+)", filename)
    return found[1] if found and not is_settled(found[1]) else None


def origin_of(function: Any) -> tuple[object, ...]:
    """What stays the same between the fresh closures, methods and wrappers that one line of a loop makes."""
    found: list[object] = []
    while function is not None and len(found) < 16:
        if isinstance(function, FunctionType):
            return (*found, function.__code__)
        found.append(type(function))
        if isinstance(function, MethodType | functools.partial):
            function = function.__func__ if isinstance(function, MethodType) else function.func
        else:
            function = next(filter(callable, getattr(function, "__dict__", {}).values()), None)
    return tuple(found)
