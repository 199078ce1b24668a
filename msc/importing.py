"""Runs a model file under CPython, apart from any compilation of it."""

import importlib.machinery
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import cast


def import_model(path: Path) -> ModuleType:
    """Runs the file's top level afresh, with the modules beside it importable."""
    path = path.resolve()
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))  # It stays, as a function may import a sibling when it is called.
    # A name of its own, so that a model called random.py shadows nothing.
    loader = importlib.machinery.SourceFileLoader(f"_msc_model_{uuid.uuid4().hex}", str(path))
    module = ModuleType(loader.name)
    module.__file__, module.__loader__ = loader.path, loader
    sys.modules[loader.name] = module  # Dataclasses look their module up while they are made.
    exec(loader.source_to_code(path.read_bytes(), loader.path), vars(module))
    return module


def find_export(owner: object, name: str) -> Callable[..., object] | None:
    """The callable in a model that would be exported as `name`: `net_encode` may stand for `net.encode`."""
    if callable(found := getattr(owner, name, None)):
        return cast(Callable[..., object], found)
    for at in (at for at, letter in enumerate(name) if letter == "_" and hasattr(owner, name[:at])):
        if (inner := find_export(getattr(owner, name[:at]), name[at + 1 :])) is not None:
            return inner
    return None
