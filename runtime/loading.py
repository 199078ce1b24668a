"""Imports an artifact by its path."""

from __future__ import annotations

import importlib.util
from pathlib import Path
from types import ModuleType

from msc.runtime.manifest import read_manifest


def load(directory: Path | str) -> ModuleType:
    """The module that `import DIR` gives, with a state of its own. It is not entered in `sys.modules`.

    Raises ArtifactError if the folder is not an artifact, and ImportError if it is one that cannot run here.
    """
    folder = Path(directory).absolute()
    read_manifest(folder)
    spec = importlib.util.spec_from_file_location(folder.name, folder / "__init__.py")
    assert spec is not None and spec.loader is not None, "a path that ends in .py always has a loader"
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if not hasattr(module.__msc__, "directory"):
        _bring_up_to_date(module, folder)
    return module


def _bring_up_to_date(module: ModuleType, folder: Path) -> None:
    """An artifact carries its own loader, and the first of those lacked what inlining one of its functions needs."""
    vars(module.__msc__).update(directory=str(folder), parameters={})
    for name in module.__all__:
        getattr(module, name).__self__.__msc__ = module.__msc__
