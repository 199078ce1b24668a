"""A digest of all that a model's exports can reach, which is the same in every process."""

from __future__ import annotations

import hashlib
import linecache
import sys
import types
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from msc.compiler.frontend.constants import memory_of, owner_of
from msc.snapshots import reach
from msc.snapshots.snapshot import Snapshot
from msc.snapshots.terms import Generality, Token

_MOST_FILES = 100


class _OpaqueError(Exception):
    """Something is reached whose state can't be told."""


class _Lasting(Snapshot):
    """Knows functions, classes and modules by their text and names, in place of their addresses."""

    def __init__(self, roots: Sequence[object]) -> None:
        self.files: set[str] = set()
        super().__init__((None, tuple(roots), {}), {}, Generality.ARRAYS, opened=None)

    def _identity(self, item: Any) -> Token:
        if isinstance(item, types.CodeType):
            if len(self.files) > _MOST_FILES:
                raise _OpaqueError  # a large library, which takes longer to go through than the model to analyse
            self.files.add(item.co_filename)
            return item.co_filename, item.co_qualname, item.co_code, tuple(item.co_positions())
        if isinstance(item, dict):
            return item.get("__name__")
        if isinstance(item, types.ModuleType):
            return item.__name__, getattr(item, "__version__", None)
        if getattr(item, "__msc_constexpr__", False) and not reach.is_settled(item.__module__):
            raise _OpaqueError  # it may read a file
        if isinstance(item, type) or (callable(item) and hasattr(item, "__name__")):
            name = getattr(item, "__qualname__", item.__name__)
            marks = sorted(pair for pair in getattr(item, "__dict__", {}).items() if pair[0].startswith("__msc_"))
            return _package(item), name, repr(getattr(item, "__dataclass_params__", None)), repr(marks)
        if isinstance(item, property | staticmethod | classmethod) or hasattr(type(item), "__set_name__"):
            return type(item)
        if " at 0x" in (text := repr(item)) or "..." in text:
            raise _OpaqueError
        return text


def _package(item: object) -> Token:
    name = str(getattr(item, "__module__", None))
    return name, getattr(sys.modules.get(name.partition(".")[0]), "__version__", None)


def _is_artifact(item: object) -> bool:
    """Whether it is a loaded artifact or one of its functions, which would be inlined from its files."""
    owner = item.__self__ if isinstance(item, types.BuiltinFunctionType) else item
    return "__msc__" in getattr(owner, "__dict__", ())


def fingerprint(roots: Sequence[object], links: Sequence[Path]) -> str | None:
    """None if there is no telling whether something that is reached has changed."""
    try:
        snapshot = _Lasting(roots)
    except _OpaqueError:
        return None
    if not snapshot.imports <= sys.modules.keys() or any(_is_artifact(item) for item, *_ in snapshot.nodes):
        return None
    digest = hashlib.sha256(repr(snapshot.key).encode(errors="backslashreplace"))
    for file in sorted(snapshot.files):
        linecache.checkcache(file)
        digest.update(repr(linecache.getlines(file)).encode(errors="backslashreplace"))
    for link in links or snapshot.links:
        headers = sorted(link.parent.glob("*.h")) if link.suffix == ".c" else []
        digest.update(repr([file.read_bytes() for file in (link, *headers) if file.is_file()]).encode())
    owners: dict[int, tuple[int, Any]] = {}
    for array in snapshot.inputs.values():
        number, owner = owners.setdefault(id(owner := owner_of(array)), (len(owners), owner))
        digest.update(repr((number, array.ctypes.data - owner.ctypes.data, array.strides)).encode())
    with ThreadPoolExecutor(4) as pool:
        digest.update(b"".join(pool.map(_contents, (owner for _, owner in owners.values()))))
    return digest.hexdigest()


def _contents(owner: Any) -> bytes:
    return hashlib.sha256(memory_of(owner).view(np.uint8).data).digest()
