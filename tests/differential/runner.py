"""Builds a program once and runs its cases on each engine, in a child process that may crash or hang."""

import dataclasses
import functools
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

from msc import engines
from msc.compiler.diagnostics import CompilerFault, ModelError
from msc.driver import Compilation
from msc.faults import save_evidence
from msc.settings import Settings
from tests.differential.cases import Case
from tests.differential.child import Child

ENGINES = ("vm_typed", "vm_optimized", "vm_kernels", "native", "emulated")
USUAL_ENGINES = ("vm_typed", "vm_kernels", "native")
HANG_SECONDS = 300


class Runner:
    """Runs cases of one program. Call `close` at the end."""

    def __init__(self, path: Path, cases: Sequence[Case], scratch: Path, hang_seconds: float = HANG_SECONDS) -> None:
        self.compilation = Compilation(path, Settings(tuple(dict.fromkeys(case.signature for case in cases))))
        self._cases, self._artifact, self._hang_seconds = cases, scratch / "artifact", hang_seconds
        self._children: dict[str, Child] = {}
        self._refusals: dict[str, str] = {}

    def differences(self, case: Case, engine: str) -> list[str]:
        """How `engine` departs from CPython. Failing to build, crashing and hanging count as differences."""
        if refusal := self.refusal(engine):
            return [refusal]
        return self._children[engine].differences(case, self._hang_seconds)

    def refusal(self, engine: str) -> str | None:
        """Builds for `engine` if that hasn't been tried, and says why it failed."""
        if engine not in self._children and engine not in self._refusals:
            try:
                self._children[engine] = Child(self._cases, self._prepare(engine), describe)
            except (ModelError, CompilerFault) as error:
                self._refusals[engine] = describe(error)
        return self._refusals.get(engine)

    def close(self) -> None:
        for child in self._children.values():
            child.stop()

    def _prepare(self, engine: str) -> Callable[[], engines.Engine]:
        """Compiles here, where the engines share the work, and returns what the child does to load the result."""
        exports = self.compilation.exports
        if engine == "native":
            return functools.partial(engines.in_library, self.compilation.write(self._artifact), exports)
        if engine == "emulated":
            folder = on_gpu(self.compilation, "cuda-emulated").write(self._artifact.with_name("emulated"))
            return functools.partial(engines.in_library, folder, exports)
        return functools.partial(engines.on_vm, getattr(self.compilation, engine.removeprefix("vm_")), exports)


def on_gpu(compilation: Compilation, target: str) -> Compilation:
    """The same model for another target, without analysing it again."""
    other = Compilation(compilation.path, dataclasses.replace(compilation.settings, target=target))
    other.analysis = compilation.analysis
    return other


def describe(error: Exception) -> str:
    if isinstance(error, ModelError):
        notes = [f"\n  {note.location}: {note.message}" for each in error.diagnostics for note in each.notes]
        return f"refused: {error}{''.join(notes)}"
    text = "".join(traceback.format_exception(error.__cause__ or error, limit=-8))
    if isinstance(error, CompilerFault):
        return f"fault in {error}\n{text}saved: {', '.join(map(str, save_evidence(error)))}"
    return text
