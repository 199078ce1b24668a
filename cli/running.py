"""The commands that call exports: run, verify and bench."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from msc.cli.command import ARTIFACT, MODEL, with_build_flags, with_reporter
from msc.settings import Settings, UsageError

if TYPE_CHECKING:
    from msc.cli.reporting import Reporter

# Otherwise -1 would be taken for an option.
_NEGATIVE_NUMBERS = {"ignore_unknown_options": True}
_artifact_flag = click.option("--artifact", type=ARTIFACT, metavar="DIR", help="Use this build, not a fresh one.")
_seed_flag = click.option("--seed", default=0, type=click.IntRange(0), metavar="N", help="Seeds the generated inputs.")
_size_flag = click.option("--size", type=click.IntRange(0), metavar="N", help="Generate every free size as N.")
_tolerance_flag = click.option(
    "--tolerance",
    type=click.FloatRange(0),
    metavar="X",
    help="The relative error allowed.  [default: 2e-5 for f32, 1e-9 for f64]",
)


@click.command(context_settings=_NEGATIVE_NUMBERS)
@click.argument("source", metavar="MODEL|DIR", type=click.Path(exists=True, path_type=Path))
@click.argument("export")
@click.argument("words", metavar="[ARG]...", nargs=-1)
@click.option("--engine", type=click.Choice(["native", "vm", "python"]), default="native", show_default=True)
@click.option("--save", type=click.Path(dir_okay=False, path_type=Path), help="Write the result to this .npy file.")
@with_build_flags
@with_reporter
def run(
    source: Path,
    export: str,
    words: Sequence[str],
    engine: str,
    save: Path | None,
    settings: Settings,
    reporter: Reporter,
) -> None:
    """Calls EXPORT once, and prints its result. Each ARG is a .npy file or a Python literal."""
    from msc.cli.calling import call_once

    call_once(source, export, words, engine, save, settings, reporter)


@click.command(context_settings=_NEGATIVE_NUMBERS)
@click.argument("model", type=MODEL)
@click.argument("words", metavar="[EXPORT [ARG]...]", nargs=-1)
@_artifact_flag
@click.option(
    "--trials", default=12, type=click.IntRange(1), metavar="N", show_default=True, help="Inputs for each signature."
)
@_seed_flag
@_size_flag
@_tolerance_flag
@click.option("--bisect", is_flag=True, help="Trace a wrong result to the pass that caused it, with the VM.")
@with_build_flags
@with_reporter
def verify(
    model: Path,
    words: Sequence[str],
    artifact: Path | None,
    trials: int,
    seed: int,
    size: int | None,
    tolerance: float | None,
    bisect: bool,
    settings: Settings,
    reporter: Reporter,
) -> None:
    """Compares a build of MODEL with CPython.

    Every export is tried on generated inputs, unless you name one and give its arguments as for `msc run`. It fails
    if results, exceptions, changes to arguments or printed text differ, or if every input only raised.
    """
    from msc.cli.comparing import Inputs, paired, verify_all

    if bisect and artifact is not None:
        raise UsageError("--bisect needs a fresh build, so it can't be used with --artifact")
    pair = paired(model, artifact, tolerance, settings, reporter)
    verify_all(pair, Inputs(words, trials, seed, size), bisect, reporter)


@click.command(context_settings=_NEGATIVE_NUMBERS)
@click.argument("model", type=MODEL)
@click.argument("words", metavar="[EXPORT [ARG]...]", nargs=-1)
@_artifact_flag
@click.option(
    "--seconds", default=1.0, type=click.FloatRange(0), metavar="X", show_default=True, help="Time for each side."
)
@_seed_flag
@_size_flag
@_tolerance_flag
@click.option("--profile", is_flag=True, help="Also show the time by source line and by kernel.")
@with_build_flags
@with_reporter
def bench(
    model: Path,
    words: Sequence[str],
    artifact: Path | None,
    seconds: float,
    seed: int,
    size: int | None,
    tolerance: float | None,
    profile: bool,
    settings: Settings,
    reporter: Reporter,
) -> None:
    """Times a build of MODEL beside CPython.

    Every export is checked and then timed on a generated input, unless you name one and give its arguments as for
    `msc run`.
    """
    from msc.cli.comparing import Inputs, bench_all, paired

    if profile and artifact is not None:
        raise UsageError("--profile needs a fresh build, so it can't be used with --artifact")
    if profile and (settings.target or "").startswith("cuda"):
        raise UsageError("--profile times the CPU, which doesn't wait for a GPU's kernels; use Nsight Systems")
    pair = paired(model, artifact, tolerance, settings, reporter)
    bench_all(pair, Inputs(words, seed=seed, size=size), seconds, profile, reporter)
