"""The commands that compile: build, check and dump-ir."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from msc.cli.command import MODEL, with_build_flags, with_reporter
from msc.settings import STAGES, Settings, UsageError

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
@click.argument("model", type=MODEL)
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), metavar="DIR", help="[default: dist/MODEL, or dist for a wheel]"
)
@with_build_flags
@with_reporter
def build(model: Path, output: Path | None, settings: Settings, reporter: Reporter) -> None:
    """Builds MODEL into a library, with its C header and Python loader."""
    start = time.monotonic()
    with compiling(model, settings, reporter) as compilation:
        directory = compilation.deliver(output)
    seconds = time.monotonic() - start
    signatures = list(map(str, compilation.exports))
    reporter.show(f"Built {directory} in {seconds:.1f} s" + "".join(f"\n  {signature}" for signature in signatures))
    reporter.record(artifact=str(directory), exports=signatures, seconds=round(seconds, 3))


@click.command()
@click.argument("model", type=MODEL)
@with_build_flags
@with_reporter
def check(model: Path, settings: Settings, reporter: Reporter) -> None:
    """Analyses MODEL, and prints each export's signature or the errors."""
    with compiling(model, settings, reporter) as compilation:
        signatures = list(map(str, compilation.analysis.exports))
    reporter.show("\n".join(signatures))
    reporter.record(exports=signatures)


@click.command()
@click.argument("model", type=MODEL)
@click.option("--stage", metavar="STAGE", help=f"One of {', '.join(STAGES)}.  [default: optimized]")
@click.option("--after", metavar="PASS", help="Print the IR that this pass leaves. An unknown name lists them.")
@with_build_flags
@with_reporter
def dump_ir(model: Path, stage: str | None, after: str | None, settings: Settings, reporter: Reporter) -> None:
    """Prints MODEL at one stage of its compilation."""
    if stage not in (None, *STAGES):
        raise UsageError(f"there is no stage {stage!r}; the stages are {', '.join(STAGES)}")
    if after is not None and stage not in (None, "optimized", "kernels"):
        raise UsageError(f"--after names a pass, and none runs in the stage {stage!r}")
    with compiling(model, settings, reporter) as compilation:
        text = compilation.text_of(stage or "optimized") if after is None else compilation.text_after(after)
    reporter.record(ir=text)
    if reporter.is_terminal and stage in _LEXERS:
        from rich.syntax import Syntax

        reporter.show(Syntax(text, _LEXERS[stage], theme="ansi_dark").highlight(text))
    elif not reporter.as_json:
        sys.stdout.write(text)
