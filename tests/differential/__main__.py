"""Compares programs with CPython from the command line."""

import contextlib
import itertools
import sys
import tempfile
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from tests.differential.cases import Case, read_cases
from tests.differential.runner import ENGINES, USUAL_ENGINES, Runner


def verdicts(path: Path, cases: Sequence[Case], engines: Sequence[str], timeout: float) -> Iterator[bool]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.closing(Runner(path, cases, Path(scratch), timeout)) as run,
    ):
        shown: list[str] = []
        for engine, case in itertools.product(engines, cases):
            differences = run.differences(case, engine)
            if differences and differences != shown:  # A failed build is the same for every case.
                click.echo(f"{path.name} {case} {case.signature} on {engine}:")
                click.echo(textwrap.indent("\n".join(differences), "    "))
                shown = differences
            yield not differences


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--engine", "-e", "engines", multiple=True, default=USUAL_ENGINES, type=click.Choice(ENGINES))
@click.option("-k", "words", multiple=True, default=[""], help="Build only functions whose name contains this.")
@click.option("--each", is_flag=True, help="Build each function apart, so that one refusal doesn't fail the rest.")
@click.option("--timeout", default=30.0, show_default=True, help="Seconds after which a case counts as hung.")
def main(files: Sequence[Path], engines: Sequence[str], words: Sequence[str], each: bool, timeout: float) -> None:
    """Runs the CASES of FILES under CPython and on each engine, and prints the differences."""
    results: list[bool] = []
    for path in files:
        builds: dict[str, list[Case]] = {}
        for case in read_cases(path):
            if any(word in case.name for word in words):
                builds.setdefault(case.name if each else "", []).append(case)
        for cases in builds.values():
            results += verdicts(path, cases, engines, timeout)
    click.echo(f"{sum(results)} of {len(results)} runs agree with CPython")
    sys.exit(0 if results and all(results) else 1)


main()
