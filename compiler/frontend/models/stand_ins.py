"""SciPy's sparse classes and functions, for which compiled code uses those of the library."""

import importlib
from typing import Any


def stand_in_for(item: object) -> Any:
    """A class whose members stand for those of the class `item`, a function for a function, or None."""
    if not str(getattr(item, "__module__", "")).startswith(("scipy.sparse.", "scipy._lib._sparse")):
        return None
    # SciPy is optional, and so is the part of the library that imports it.
    modules = (importlib.import_module(f"msc.compiler.library.sparse.{name}") for name in ("formats", "diagonals"))
    return next((stand_in for each in modules for real, stand_in in each.STAND_INS.items() if real is item), None)
