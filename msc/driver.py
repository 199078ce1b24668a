"""The whole way from a model file to an artifact.

Later parts are imported where they are first needed, so that neither `msc check` nor a cached build waits for them.
"""

from __future__ import annotations

import dataclasses
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msc
from msc import build_cache
from msc.build_cache import Report
from msc.compiler.diagnostics import CompilerFault, Diagnostic
from msc.compiler.frontend.analysis import Analysis, Model, analyse, load_model
from msc.compiler.frontend.deep_stack import with_deep_stack
from msc.compiler.ir.nodes import Module
from msc.compiler.ir.printer import print_module
from msc.compiler.ir.types import is_counted
from msc.compiler.ir.verifier import verify
from msc.compiler.primitives.collectives import ranks_of
from msc.compiler.primitives.host_calls import callbacks_in, linked_in
from msc.faults import blaming
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.machine import machines_for
from msc.passes.options import Options
from msc.runtime.artifact import check_destination, write_artifact
from msc.runtime.cache import cached, version_of
from msc.runtime.closures import with_written_slots
from msc.runtime.manifest import ArtifactError
from msc.runtime.program import Global, Program
from msc.runtime.schema import NONE, ExportSpec
from msc.runtime.signatures import parse_signature
from msc.settings import FORMATS, PRECISIONS, QUANTIZATIONS, Settings, UsageError
from msc.snapshots.snapshot import Snapshot
from msc.snapshots.terms import Generality

if TYPE_CHECKING:
    from msc.passes.pipeline import Pass

_Result = TypeVar("_Result")


class Compilation:
    """One model under one set of flags. Each stage is made from the one above it, once, when it is first asked for.

    `progress` is told of each step as it starts. With a list of CPUs, the stages are those for the oldest.
    """

    def __init__(
        self,
        path: Path,
        settings: Settings,
        progress: Callable[[str], None] = lambda step: None,
        analysis: Analysis | None = None,
    ) -> None:
        self.path, self.settings, self.progress = path, settings, progress
        self.options, *self._newer = _options(settings)
        self.timings: dict[str, float] = defaultdict(float)
        """The seconds that each step has taken, in order."""
        self._fetched: Report | None = None
        if analysis is not None:
            self.analysis = analysis

    @cached_property
    def model(self) -> Model:
        # On the caller's own thread, where the top level may set signal handlers or open a window.
        return self._timed("top level", lambda: load_model(self.path, self.settings.exports))

    @cached_property
    def analysis(self) -> Analysis:
        return self._step("analysis", partial(analyse, self.model))

    @cached_property
    def stored(self) -> Module:
        """As `typed`, but with the markers that the transforms of another model would heed."""
        from msc.passes.pipeline import TRANSFORM

        self._step("verification", partial(verify, self.analysis.module), self.analysis.module)
        return self._run(TRANSFORM[:-1], self.analysis.module)

    @cached_property
    def typed(self) -> Module:
        from msc.passes.pipeline import TRANSFORM

        return self._run(TRANSFORM[-1:], self.stored)

    @cached_property
    def optimized(self) -> Module:
        from msc.passes.pipeline import OPTIMIZE

        return self._run(OPTIMIZE, self.typed)

    @cached_property
    def kernels(self) -> Module:
        from msc.passes.pipeline import LOWER

        return self._run(LOWER, self.optimized)

    @cached_property
    def mlir(self) -> str:
        from msc.compiler.codegen.lowering import emit_mlir

        return self._step("mlir", partial(emit_mlir, self.kernels, self.options, self.settings.debug), self.kernels)

    @cached_property
    def llvm(self) -> str:
        from msc.compiler.codegen.toolchain import to_llvm

        return self._step("llvm", partial(to_llvm, self.mlir, self.options.machine, self.settings.debug), self.mlir)

    @cached_property
    def asm(self) -> str:
        from msc.compiler.codegen.toolchain import to_assembly

        return self._step("machine code", partial(to_assembly, self.llvm, self.options.machine), self.llvm)

    @cached_property
    def ptx(self) -> str:
        from msc.compiler.codegen.toolchain import to_ptx

        if self.settings.target != "cuda":
            raise UsageError("the stage ptx goes with --target cuda")
        return self._step("ptx", partial(to_ptx, self.mlir, self.options.machine), self.mlir)

    @cached_property
    def object_code(self) -> bytes:
        from msc.compiler.codegen import toolchain

        def compile_object() -> bytes:
            return self._step("machine code", partial(toolchain.to_object, self.llvm, self.options.machine), self.llvm)

        if not self.settings.cache:
            return compile_object()
        # Weights are not in the MLIR, so a retrained model finds its code here too.
        recipe = Path(toolchain.__file__).read_text(encoding="utf-8")
        versions = [version_of(name) for name in toolchain.DISTRIBUTIONS]
        return cached(repr((self.mlir, self.options.machine, recipe, versions)), compile_object, "code")

    @cached_property
    def exports(self) -> tuple[ExportSpec, ...]:
        """The signatures, each with the array arguments that it may write to."""
        # Before the transforms, whose tapes would blur which argument is which.
        aliasing = self._step("aliasing", partial(Aliasing, self.analysis.module), self.analysis.module)
        return tuple(with_written_slots(export, aliasing.written_slots) for export in self.analysis.exports)

    @property
    def links(self) -> tuple[Path, ...]:
        """The files given with `--link`, or else those that the model's C primitives name."""
        if self.settings.links or not linked_in(self.typed):
            return self.settings.links
        return Snapshot((None, tuple(self.analysis.functions.values()), {}), {}, Generality.ARRAYS, opened=None).links

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        from msc.passes.sharding.reports import sharding_warnings

        return *self.analysis.warnings, *sharding_warnings(self.optimized)

    @property
    def report(self) -> Report:
        """Asked for after `deliver`, it needs no analysis if that didn't."""
        return self._fetched or Report(self.exports, self.warnings)

    def deliver(self, directory: Path | None = None) -> Path:
        """Does what `msc build` does: by default into dist/MODEL, or for a wheel into dist. Returns what it made."""
        try:
            if self.settings.format != "wheel":
                return self._through_cache(directory or Path("dist", self.path.stem))
            from msc.runtime.wheels import check_version, write_wheel

            version = check_version(vars(self.model.file.module).get("__version__", "0"))
            with tempfile.TemporaryDirectory(prefix="msc-") as folder:
                return write_wheel(self._through_cache(Path(folder, "artifact")), version, directory or Path("dist"))
        except ArtifactError as error:
            raise UsageError(str(error)) from None

    def write(self, directory: Path | None = None) -> Path:
        """Makes the artifact of these very stages in `directory`, by default dist/MODEL, and returns where it is."""
        try:
            return self._link(directory or Path("dist", self.path.stem))
        except ArtifactError as error:
            raise UsageError(str(error)) from None

    def after_each_pass(self) -> Iterator[tuple[str, Module]]:
        """The name of each pass in turn, with the IR that it leaves."""
        module = self.analysis.module
        for each in _all_passes():
            module = self._apply(each, module, verifying=True)
            yield each.name, module

    def text_of(self, stage: str) -> str:
        """The model as it stands at one of `settings.STAGES`."""
        form: Module | str = getattr(self, stage)
        return form if isinstance(form, str) else self._step("printing", partial(print_module, form))

    def text_after(self, pass_name: str) -> str:
        check_pass_name(pass_name)
        module = next(module for name, module in self.after_each_pass() if name == pass_name)
        return self._step("printing", partial(print_module, module))

    def _through_cache(self, directory: Path) -> Path:
        check_destination(directory)
        flags = self.settings, self.options, self._newer
        find = partial(build_cache.entry_for, self.model, flags, self.settings.links)
        if not self.settings.cache or (entry := self._step("cache", find)) is None:
            return self._link(directory)
        fetch = partial(self._timed, "cache", partial(entry.fetch, directory))
        self._fetched = fetch()
        if self._fetched is None:
            entry.store(self._link, self.warnings)
            self._fetched = fetch()
        return directory if self._fetched else self._link(directory)

    def _link(self, directory: Path) -> Path:
        check_destination(directory)
        program = self._program()
        if self._newer:
            program = dataclasses.replace(program, newer=tuple(self._at(each)._program() for each in self._newer))
        self._timed("linking", partial(write_artifact, directory, program), passing=(ArtifactError,))
        return directory

    def _at(self, options: Options) -> Compilation:
        """The same model for another CPU."""
        other = Compilation(self.path, self.settings, self.progress, self.analysis)
        other.options, other.timings, other.typed, other.exports = options, self.timings, self.typed, self.exports
        other.stored = self.stored
        return other

    def _run(self, passes: Sequence[Pass], given: Module) -> Module:
        """Verifies only the last result. After a fault it starts again, verifying each, to name the guilty pass."""
        module = given
        try:
            for each in passes:
                module = self._apply(each, module, verifying=False)
            if module is not given:
                self._step("verification", partial(verify, module), module)
        except CompilerFault:
            for each in passes:
                given = self._apply(each, given, verifying=True)
            raise
        return module

    def _apply(self, each: Pass, module: Module, verifying: bool) -> Module:
        from msc.passes.pipeline import run_passes

        return self._step(each.name, partial(run_passes, module, (each,), self.options, verifying), module)

    def _program(self) -> Program:
        from msc.passes.sharding.reports import shares_in, weight_bytes
        from msc.stored_ir import ir_arrays, ir_text

        machine, objects, module = self.options.machine, (self.object_code,), self.kernels
        narrow = {flag: kind for flag in ("precision", "quantize") if (kind := getattr(self.settings, flag))}
        shares = shares_in(module)
        return Program(
            name=self.path.stem,
            objects=objects,
            exports=self.exports,
            globals=tuple(
                Global(
                    name,
                    array.data,
                    array in module.writable_globals,
                    dataclasses.astuple(array.parameter) if array.parameter else None,
                    shares=shares.get(array, ()),
                )
                for name, array in module.globals.items()
            ),
            callbacks=callbacks_in(self.typed),
            linked=linked_in(self.typed),
            links=self.links,
            state_slots=len(module.state),
            state_pointers=sum(map(is_counted, module.state)),
            initializer=module.initializer,
            target=machine.target,
            cpu=machine.cpu,
            cpu_features=machine.features,
            ir=None if self.settings.strip else ir_text(self.stored),
            ir_arrays=() if self.settings.strip else ir_arrays(self.stored, module),
            sources=self.analysis.sources,
            options={"strict": self.settings.strict, "fast_math": self.settings.fast_math, **narrow},
            compiler_version=msc.__version__,
            keep_symbols=self.settings.debug,
            ranks=ranks_of(module),
            weight_bytes=weight_bytes(module),
            static=self.settings.format == "static",
            device=self.settings.target if machine.gpu else None,
        )

    def _step(self, name: str, work: Callable[[], _Result], given: Module | str = "") -> _Result:
        return with_deep_stack(partial(self._timed, name, work, given))

    def _timed(
        self,
        name: str,
        work: Callable[[], _Result],
        given: Module | str = "",
        passing: tuple[type[Exception], ...] = (),
    ) -> _Result:
        self.progress(name)
        start = time.perf_counter()
        with blaming(name, given, passing):
            result = work()
        self.timings[name] += time.perf_counter() - start
        return result


def check_pass_name(name: str) -> None:
    if name not in (names := [each.name for each in _all_passes()]):
        raise UsageError(f"there is no pass {name!r}; the passes are {', '.join(names)}")


def _options(settings: Settings) -> list[Options]:
    """For each CPU, oldest first. Checks the flags, so that a mistake is reported before any of the model runs."""
    if settings.format not in FORMATS:
        raise UsageError(f"there is no format {settings.format!r}; the formats are {', '.join(FORMATS)}")
    for flag, known in (("precision", PRECISIONS), ("quantize", QUANTIZATIONS)):
        if getattr(settings, flag) not in (None, *known):
            raise UsageError(f"--{flag} takes {' or '.join(known)}, not {getattr(settings, flag)!r}")
    if settings.precision and settings.quantize:
        raise UsageError("--precision and --quantize each choose how weights are stored: give one of them")
    if missing := [link for link in settings.links if not link.is_file()]:
        raise UsageError(f"there is no file {missing[0]} to link")
    try:
        for text in settings.exports:
            parse_signature(text, resolve_name=lambda name: NONE)  # The model's own names aren't known yet.
        machines = machines_for(settings.target, settings.cpu, settings.gpu_arch)
    except ValueError as error:
        raise UsageError(str(error)) from None
    return [
        Options(machine, settings.strict, settings.fast_math, settings.precision or settings.quantize)
        for machine in machines
    ]


def _all_passes() -> tuple[Pass, ...]:
    from msc.passes.pipeline import LOWER, OPTIMIZE, TRANSFORM

    return (*TRANSFORM, *OPTIMIZE, *LOWER)
