"""Runs the top level of a model file, as an import would."""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import linecache
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from msc.compiler.diagnostics import Diagnostic, Location, ModelError, Note
from msc.compiler.frontend.attributes import suggestion


class ModelFile:
    """A model file whose top level has run. It leaves no trace in `sys`, except while it is `importable`."""

    def __init__(self, path: Path) -> None:
        """Raises ModelError if the top level fails."""
        self.path, name = path.absolute(), path.stem
        if name in sys.modules or name in sys.stdlib_module_names or not name.isidentifier():
            name = f"model_{name.encode().hex()}"
        self.module = ModuleType(name)
        self.module.__file__ = str(self.path)
        self._modules = {name: self.module}
        importlib.invalidate_caches()
        bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True  # it would be left beside the model
        try:
            with self.importable():
                _execute(self.path, self.module)
        finally:
            sys.dont_write_bytecode = bytecode

    @contextlib.contextmanager
    def importable(self) -> Iterator[None]:
        """Lets the model, and the modules beside it, be imported."""
        folder = str(self.path.parent)
        hidden = {name: sys.modules[name] for name in self._modules if name in sys.modules}
        sys.modules.update(self._modules)
        before = set(sys.modules)
        sys.path.insert(0, folder)
        try:
            yield
        finally:
            with contextlib.suppress(ValueError):
                sys.path.remove(folder)
            self._modules |= _modules_beside(self.path, set(sys.modules) - before)
            for name in self._modules:
                sys.modules.pop(name, None)
            sys.modules.update(hidden)

    def digests(self) -> dict[str, str]:
        """The SHA-256 of the file and of the modules beside it that it has imported, by relative path."""
        files = [self.path, *(Path(str(each.__file__)) for each in self._modules.values() if each is not self.module)]
        return {str(f.relative_to(self.path.parent)): hashlib.sha256(f.read_bytes()).hexdigest() for f in files}


def _modules_beside(path: Path, names: set[str]) -> dict[str, ModuleType]:
    """Those of the loaded modules that were found in the model's folder."""
    found = {}
    for name in sorted(names):
        file, top = getattr(sys.modules.get(name), "__dict__", {}).get("__file__"), name.partition(".")[0]
        if isinstance(file, str) and top != "msc":
            own = Path(file)
            if own.is_relative_to(path.parent / top) or own == path.parent / f"{top}.py":
                found[name] = sys.modules[name]
    return found


def _execute(path: Path, module: ModuleType) -> None:
    try:
        source = path.read_bytes()
    except OSError as failure:
        raise ModelError(Diagnostic(f"can't read {path}: {failure.strerror}")) from None
    linecache.cache.pop(str(path), None)
    try:
        exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
    except SyntaxError as fault:
        end = fault.end_offset or 0 if fault.end_lineno == fault.lineno else 0
        place = Location(fault.filename or str(path), fault.lineno or 1, max(fault.offset or 1, 1), max(end, 0))
        raise ModelError(Diagnostic(f"{type(fault).__name__}: {fault.msg}", place)) from None
    except (Exception, SystemExit) as raised:
        raise ModelError(_top_level_failure(path, module, raised)) from None


def _top_level_failure(path: Path, module: ModuleType, raised: BaseException) -> Diagnostic:
    frames = [frame for frame in traceback.extract_tb(raised.__traceback__)[1:] if _is_beside(path, frame.filename)]
    places = [
        Location(
            f.filename, f.lineno or 1, (f.colno or 0) + 1, (f.end_colno or 0) + 1 if f.end_lineno == f.lineno else 0
        )
        for f in reversed(frames)
    ]
    hint = "building runs the file's top level, as an import does"
    if isinstance(raised, SystemExit):
        hint += '; put what only a script should do under `if __name__ == "__main__":`'
    elif isinstance(raised, NameError) and raised.name:
        hint = suggestion(raised.name, vars(module)) or hint
    notes = tuple(Note("called here", place) for place in places[1:12])
    return Diagnostic(
        f"{type(raised).__name__}: {raised}", places[0] if places else Location(str(path), 1, 1), notes, hint
    )


def _is_beside(path: Path, filename: str) -> bool:
    return Path(filename).is_relative_to(path.parent) and "-packages" not in filename[len(str(path.parent)) :]
