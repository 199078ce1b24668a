"""The commands that compile: build, check and dump-ir."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from msc.cli.command import MODEL, with_build_flags, with_reporter
from msc.projects import Job, read_project
from msc.settings import FORMATS, STAGES, Settings, UsageError

if TYPE_CHECKING:
    from msc.cli.reporting import Reporter
    from msc.driver import Compilation

_LEXERS = {"llvm": "llvm", "asm": "gas"}


@contextlib.contextmanager
def compiling(model: Path, settings: Settings, reporter: Reporter) -> Iterator[Compilation]:
    """Shows the progress of the stages that are asked for inside, after checking the flags and analysing the model."""
    with reporter.progress(model) as progress:
        from msc.driver import Compilation

        compilation = Compilation(model, settings, progress)
        reporter.diagnose(compilation.analysis.warnings)
        yield compilation


@click.command()
@click.argument("model", type=MODEL, required=False)
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), metavar="DIR", help="[default: dist/MODEL, or dist for a wheel]"
)
@click.option("--timings", is_flag=True, help="Show the time that each step took.")
@with_build_flags
@with_reporter
def build(model: Path | None, output: Path | None, timings: bool, settings: Settings, reporter: Reporter) -> None:
    """Builds MODEL into a library, with its C header and Python loader.

    With no MODEL, builds all that [tool.msc] lists in pyproject.toml.
    """
    if model is not None:
        reporter.record(**_build(Job(model, output, settings), timings, reporter))
        return
    context, flags = click.get_current_context(), dataclasses.asdict(settings).items()
    given = {name: value for name, value in flags if context.get_parameter_source(name) is ParameterSource.COMMANDLINE}
    builds: list[dict[str, object]] = []
    reporter.record(builds=builds)
    for job in read_project(Path.cwd(), given, output):
        builds.append(_build(job, timings, reporter))


def _build(job: Job, with_timings: bool, reporter: Reporter) -> dict[str, object]:
    start = time.monotonic()
    with reporter.progress(job.model) as progress:
        from msc.driver import Compilation

        compilation = Compilation(job.model, job.settings, progress)
        made, report = compilation.deliver(job.output), compilation.report
    seconds, signatures = time.monotonic() - start, list(map(str, report.exports))
    reporter.diagnose(report.warnings)
    reporter.show(f"Built {made} in {seconds:.1f} s" + "".join(f"\n  {signature}" for signature in signatures))
    fields: dict[str, object] = {"artifact": str(made), "exports": signatures, "seconds": round(seconds, 3)}
    if with_timings:
        steps = {"imports": seconds - sum(compilation.timings.values()), **compilation.timings}
        reporter.show("".join(f"\n{spent:8.3f} s {spent / seconds:4.0%}  {step}" for step, spent in steps.items()))
        fields["timings"] = {step: round(spent, 4) for step, spent in steps.items()}
    return fields


@click.command()
@click.argument("model", type=MODEL)
@with_build_flags
@with_reporter
def check(model: Path, settings: Settings, reporter: Reporter) -> None:
    """Analyses MODEL, and prints each export's signature or the errors."""
    with compiling(model, settings, reporter) as compilation:
        _ = compilation.typed  # what has no derivative is found only as the transforms are applied
        signatures = list(map(str, compilation.analysis.exports))
    reporter.show("\n".join(signatures))
    reporter.record(exports=signatures)


@click.command()
@click.argument("model", type=MODEL)
@click.option(
    "--stage",
    metavar="STAGE",
    shell_complete=lambda context, option, start: [stage for stage in STAGES if stage.startswith(start)],
    help=f"One of {', '.join(STAGES)}.  [default: optimized]",
)
@click.option("--after", metavar="PASS", help="Print the IR that this pass leaves. An unknown name lists them.")
@click.option("--diff", is_flag=True, help="Print what each pass changes, or only the one named by --after.")
@functools.partial(with_build_flags, formats=(*FORMATS, "html"))
@with_reporter
def dump_ir(
    model: Path, stage: str | None, after: str | None, diff: bool, settings: Settings, reporter: Reporter
) -> None:
    """Prints MODEL at one stage of its compilation.

    With --format html it prints one page that links the source to the IR, the kernels and the graph.
    """
    if stage not in (None, *STAGES):
        raise UsageError(f"there is no stage {stage!r}; the stages are {', '.join(STAGES)}")
    if (after is not None or diff) and stage not in (None, "optimized", "kernels"):
        raise UsageError(f"--{'diff' if diff else 'after'} goes with passes, and none runs in the stage {stage!r}")
    if (is_page := settings.format == "html") and (stage or after or diff):
        raise UsageError("--format html shows every stage, so it takes none of --stage, --after and --diff")
    with compiling(model, dataclasses.replace(settings, format="dir"), reporter) as compilation:
        from msc.inspection import diffs, page

        if is_page or diff:
            text = page.page_of(compilation) if is_page else diffs.changes_of(compilation, after, stage)
        else:
            text = compilation.text_of(stage or "optimized") if after is None else compilation.text_after(after)
    reporter.record(ir=text)
    if reporter.is_terminal and (lexer := "diff" if diff else _LEXERS.get(stage or "")):
        from rich.syntax import Syntax

        reporter.show(Syntax(text, lexer, theme="ansi_dark").highlight(text))
    elif not reporter.as_json:
        sys.stdout.write(text)
