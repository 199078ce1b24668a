"""SciPy's sparse classes, whose members compiled code takes from classes of the library."""

import importlib


def stand_in_for(cls: type) -> type | None:
    if not str(cls.__module__).startswith("scipy.sparse."):
        return None
    # SciPy is optional, and so is the part of the library that imports it.
    table: dict[type, type] = importlib.import_module("msc.compiler.library.sparse.formats").STAND_INS
    return table.get(cls)
