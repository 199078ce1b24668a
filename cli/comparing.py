"""The work of `msc verify` and `msc bench`: a build and CPython, side by side."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np

from msc.callbacks import Callback
from msc.cli import opening
from msc.cli.building import compiling
from msc.cli.calling import checked_arguments, ending_at_ctrl_c
from msc.cli.profiles import duration, profile_json, profile_text
from msc.cli.reporting import Reporter
from msc.comparison import NARROW_TOLERANCES, Comparison
from msc.compiler.diagnostics import Diagnostic, ModelError, Note
from msc.driver import Compilation
from msc.engines import check_arguments
from msc.importing import find_export, keep_siblings_importable
from msc.inputs import generate
from msc.profiling.profiler import Profiler
from msc.runtime.schema import ExportSpec
from msc.settings import Settings, UsageError
from msc.timing import median_seconds
from msc.verification import Trial, Verifier, first_wrong_stage

_MOST_NOTES = 5


@dataclass(frozen=True)
class Pair:
    """A model under CPython and a build of it. `compilation` is None for a build that was made earlier."""

    model: ModuleType
    exports: Sequence[ExportSpec]
    verifier: Verifier
    compilation: Compilation | None
    weights: str | None  # the narrow type that holds them


@dataclass(frozen=True)
class Inputs:
    """`words` are an export's name and arguments, or only its name, or nothing. The rest is generated."""

    words: Sequence[str]
    count: int = 12
    seed: int = 0
    size: int | None = None

    def calls(self, pair: Pair) -> Iterator[tuple[ExportSpec, Iterator[tuple[object, ...]]]]:
        exports = opening.signatures_named(self.words[0], pair.exports) if self.words else pair.exports
        if len(self.words) > 1:
            arguments = checked_arguments(self.words[1:], exports, pair.model)
            yield next(export for export in exports if _accepts(export, arguments)), iter([arguments])
            return
        for export in exports:
            yield export, self._generated(export, pair.model)

    def _generated(self, export: ExportSpec, model: ModuleType) -> Iterator[tuple[object, ...]]:
        try:
            yield from generate(export.types, model, self.count if export.types else 1, self.seed, self.size)
        except Exception as error:  # They don't fit in memory, or a record's own class refuses its fields.
            raise UsageError(f"can't generate arguments for `{export.name}`: {error}") from None


def paired(path: Path, artifact: Path | None, tolerance: float | None, settings: Settings, reporter: Reporter) -> Pair:
    def comparison(weights: str | None) -> Comparison:
        loose = NARROW_TOLERANCES.get(weights or "")
        return Comparison(tolerance=loose if tolerance is None else tolerance, by_largest=loose is not None)

    if artifact is None:
        with compiling(path, settings, reporter) as compilation:
            built = opening.open_fresh_build(compilation)
        keep_siblings_importable(path)
        # The very import that was compiled: another might draw other random weights.
        verifier = Verifier(built, compilation.analysis.functions, comparison(compilation.options.weights))
        return Pair(
            compilation.analysis.python_module, compilation.exports, verifier, compilation, compilation.options.weights
        )
    manifest, model = opening.open_manifest(artifact, checking_files=True), opening.open_model(path)
    if hashlib.sha256(path.read_bytes()).hexdigest() not in manifest.sources.values():
        reporter.diagnose([Diagnostic(f"{artifact} was not built from this version of {path}", severity="warning")])
    reference = {}
    for export in manifest.exports:
        if (function := find_export(model, export.name)) is None:
            raise ModelError(Diagnostic(f"{artifact} exports `{export.name}`, which {path} does not define"))
        reference[export.name] = function
    callbacks = {item.name: item for item in vars(model).values() if isinstance(item, Callback)}
    weights = next(
        (str(manifest.options[flag]) for flag in ("precision", "quantize") if flag in manifest.options), None
    )
    verifier = Verifier(opening.open_library(artifact, manifest.exports, callbacks), reference, comparison(weights))
    return Pair(model, manifest.exports, verifier, None, weights)


def verify_all(pair: Pair, inputs: Inputs, bisect: bool, reporter: Reporter) -> None:
    history: list[Trial] = []
    failures: list[Diagnostic] = []
    summaries: list[dict[str, object]] = []
    for export, calls in inputs.calls(pair):
        trials: list[Trial] = []
        for arguments in calls:
            with ending_at_ctrl_c():
                trials.append(pair.verifier.attempt(export, arguments))
            if trials[-1].differences:
                break
        history += trials
        raised = sum(trial.expected.error is not None for trial in trials)
        agrees = not trials[-1].differences
        summaries.append({"export": str(export), "agrees": agrees, "inputs": len(trials), "raised": raised})
        if pair.weights:
            summaries[-1]["error"] = error = max(trial.error for trial in trials)
        if not agrees:
            failures.append(_disagreement(trials[-1], _culprit(pair, history, reporter) if bisect else ""))
        elif raised == len(trials):
            failures.append(_only_raised(trials[0]))
        else:
            counts = f"{len(trials)} input{'s' * (len(trials) != 1)}" + (f" (both raise on {raised})" if raised else "")
            reporter.show(f"{export}\n  agrees with CPython on {counts}")
            if pair.weights:
                reporter.show(
                    f"  with weights in {pair.weights}, errors reach {error:.1e} of a result's largest element"
                )
    reporter.record(exports=summaries)
    if failures:
        raise ModelError(failures)


def bench_all(pair: Pair, inputs: Inputs, seconds: float, profile: bool, reporter: Reporter) -> None:
    with reporter.progress("preparing"):
        profiler = Profiler(pair.compilation) if profile and pair.compilation else None
    timings: list[dict[str, object]] = []
    reporter.record(timings=timings)
    for export, calls in inputs.calls(pair):
        for arguments in calls:
            with ending_at_ctrl_c():
                trial = pair.verifier.attempt(export, arguments)
            if trial.differences:
                raise ModelError(_disagreement(trial, ""))
            if trial.expected.error is None:
                break
        else:
            raise ModelError(_only_raised(trial))
        functions = pair.verifier.reference[export.name], pair.verifier.compiled[export.name]
        with reporter.progress(f"timing {export.name}"):
            python, native = median_seconds(functions, arguments, bool(export.written_slots or export.updated), seconds)
        verdict = f"{python / native:.1f}x faster" if native <= python else f"{native / python:.1f}x slower"
        reporter.show(f"{_call(trial)}\n  CPython {duration(python)}, msc {duration(native)}: {verdict}")
        timings.append({"call": _call(trial), "python_seconds": python, "native_seconds": native})
        if profiler:
            with reporter.progress(f"profiling {export.name}"):
                measured = profiler.profile(export.name, arguments, seconds)
            reporter.show(profile_text(measured))
            timings[-1] |= profile_json(measured)


def _accepts(export: ExportSpec, arguments: Sequence[object]) -> bool:
    try:
        check_arguments([export], arguments)
    except (TypeError, ValueError, OverflowError):
        return False
    return True


def _culprit(pair: Pair, history: Sequence[Trial], reporter: Reporter) -> str:
    assert pair.compilation is not None
    with reporter.progress("bisecting"):
        stage = first_wrong_stage(pair.compilation, history, pair.verifier.comparison)
    reporter.record(first_wrong_stage=stage)
    if stage == "analysis":
        return "the typed IR is already wrong on the VM, before any pass; see `msc dump-ir --stage typed`"
    if stage == "codegen":
        return "the VM is right after every pass, so the fault is in code generation or the runtime"
    return f"the result first goes wrong in the pass `{stage}`; see `msc dump-ir --after {stage}`"


def _disagreement(trial: Trial, hint: str) -> Diagnostic:
    notes = tuple(map(Note, trial.differences[:_MOST_NOTES]))
    return Diagnostic(f"{_call(trial)} differs from CPython", notes=notes, help=hint)


def _only_raised(trial: Trial) -> Diagnostic:
    return Diagnostic(
        f"every input to `{trial.export.name}` only raised, so no result was compared",
        notes=(Note(f"{_call(trial)} raised {trial.expected.error!r}"),),
        help=f"give arguments that it accepts after the model's file: {trial.export.name} ARG...",
    )


def _call(trial: Trial) -> str:
    return f"{trial.export.name}({', '.join(map(_brief, trial.arguments))})"


def _brief(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype}[{', '.join(map(str, value.shape))}]"
    text = f"{value:.6g}" if isinstance(value, float) else repr(value)
    return text if len(text) <= 40 and "\n" not in text else f"a {type(value).__name__}"
