"""Makes a command start sooner. For a small model, importing the compiler is most of the build."""

import atexit
import contextlib
import gc
import hashlib
import marshal
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import MAGIC_NUMBER, source_hash
from pathlib import Path
from types import CodeType

from msc.runtime.cache import cache_folder, evict, read_entry, write_entry

_PACKAGES = ("msc.", "numpy.", "mlir.")
_KEPT_ENTRIES, _KEPT_BYTES = 4096, 128 << 20


def prepare_process() -> None:
    """Only for a process that is the `msc` command and nothing else."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # spares the last collection its walk over the whole compiler
    if sys.dont_write_bytecode and (folder := cache_folder()) is not None:
        sys.meta_path.insert(0, _Finder(folder / "bytecode"))


class _Finder:
    """Where Python may not write bytecode beside the source, as in many containers, msc keeps it in its cache."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(_PACKAGES) else None
        if spec is not None and spec.origin and spec.cached and not os.path.exists(spec.cached):
            entry = self._folder / hashlib.sha256(os.fsencode(spec.origin) + MAGIC_NUMBER).hexdigest()
            spec.loader = _Loader(name, spec.origin, entry)
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, entry: Path) -> None:
        super().__init__(name, path)
        self._entry = entry

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        version = source_hash(source) + bytes([sys.flags.optimize])
        code: CodeType
        if (stored := read_entry(self._entry)) is not None and stored.startswith(version):
            code = marshal.loads(stored[len(version) :])
        else:
            code = self.source_to_code(source, self.path)
            write_entry(self._entry, version + marshal.dumps(code))
            atexit.unregister(_trim)  # so that it runs once
            atexit.register(_trim, self._entry.parent)
        return code


def _trim(folder: Path) -> None:
    with contextlib.suppress(OSError):
        evict(folder, _KEPT_ENTRIES, _KEPT_BYTES)
