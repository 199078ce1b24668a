"""Runs a model file under CPython, apart from any compilation of it."""

import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import cast

from msc.compiler.frontend.loading import ModelFile


def import_model(path: Path) -> ModuleType:
    """Runs the file's top level afresh. Raises ModelError if that fails."""
    keep_siblings_importable(path)
    return ModelFile(path).module


def keep_siblings_importable(path: Path) -> None:
    """A model's function may import a module beside it only when it is called."""
    if (folder := str(path.absolute().parent)) not in sys.path:
        sys.path.append(folder)


def find_export(owner: object, name: str) -> Callable[..., object] | None:
    """The callable in a model that would be exported as `name`: `net_encode` may stand for `net.encode`."""
    if callable(found := getattr(owner, name, None)):
        return cast(Callable[..., object], found)
    for at in (at for at, letter in enumerate(name) if letter == "_" and hasattr(owner, name[:at])):
        if (inner := find_export(getattr(owner, name[:at]), name[at + 1 :])) is not None:
            return inner
    return None
