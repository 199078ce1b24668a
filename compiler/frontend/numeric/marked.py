"""Finding the functions that carry marks, and the real objects that their dotted names stand for."""

import functools
import importlib
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

from msc.compiler.library import numpy as library
from msc.compiler.library.numpy.marks import Mark, marks_of

Marked = tuple[Callable[..., Any], Mark]


def marked_in(modules: Iterable[ModuleType]) -> Iterator[Marked]:
    for module in modules:
        for function in vars(module).values():
            if getattr(function, "__module__", None) == module.__name__:
                yield from ((function, mark) for mark in marks_of(function))


@functools.cache
def library_functions() -> tuple[Marked, ...]:
    names = [module.name for module in pkgutil.walk_packages(library.__path__, f"{library.__name__}.")]
    return tuple(marked_in(map(importlib.import_module, names)))


def resolve(name: str) -> Any:
    """The object with a dotted name. None if this version lacks it, or if nothing has imported its package."""
    module, parts = name, list[str]()
    while module and module not in sys.modules:
        module, _, last = module.rpartition(".")
        parts.insert(0, last)
    # SciPy imports a subpackage when it is first named, which a model that doesn't use it shouldn't wait for.
    found: Any = None if module == "scipy" else sys.modules.get(module)
    for part in parts:
        found = getattr(found, part, None)
    return found


def element_function(ufunc: np.ufunc, kind: str) -> Callable[..., Any] | None:
    """The library function that computes one element of `ufunc` for inputs of a dtype kind."""
    for function, mark in _element_functions():
        if kind in mark.kinds and any(resolve(name) is ufunc for name in mark.names if name.endswith(ufunc.__name__)):
            return function
    return None


@functools.cache
def _element_functions() -> tuple[Marked, ...]:
    return tuple(entry for entry in library_functions() if entry[1].role == "element")
