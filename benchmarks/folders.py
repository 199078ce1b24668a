"""What the commands that time one folder of programs have in common: their options, and the run itself."""

import contextlib
import functools
import statistics
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from benchmarks import contest
from benchmarks.contest import Setup
from benchmarks.programs import FOLDER, Program
from benchmarks.suite import Row, build, is_right, report

Setups = Callable[[Path], dict[str, Setup]]
"""Every engine, given the folder of the artifacts. The first is msc."""


def command(text: str | None, setups: Setups) -> Callable[[Callable[..., Any]], click.Command]:
    engines = click.Choice(setups(Path()))
    decorators = (
        click.option("--seconds", default=0.15, show_default=True, help="Time for one engine and program in a round."),
        click.option("--rounds", default=3, type=click.IntRange(1), show_default=True),
        click.option(
            "--threads", default=contest.available_cores, type=click.IntRange(1), help="[default: every core]"
        ),
        click.option("--engine", "-e", "engines", multiple=True, type=engines, help="Run only these, and msc."),
        click.option("--kernel", "-k", "words", multiple=True, help="Run only programs whose name has this in it."),
        click.command(help=text),
    )
    return lambda function: functools.reduce(lambda inner, decorate: decorate(inner), decorators, function)


def rows_of(suite: str, words: Sequence[str], kind: type[Program] = Program) -> dict[Program, Row]:
    names = [path.stem for path in sorted((FOLDER / suite).glob("[a-z]*.py"))]
    rows = {kind(suite, name): Row() for name in names if any(word in name for word in words or [""])}
    if not rows:
        raise click.UsageError(f"no program matches; there are {', '.join(names)}")
    return rows


@contextlib.contextmanager
def built(rows: Mapping[Program, Row]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        for program, row in rows.items():
            build(program, row, Path(folder), "native")
        yield Path(folder)


def chosen(setups: Mapping[str, Setup], engines: Sequence[str]) -> dict[str, Setup]:
    return {name: setup for name, setup in setups.items() if name in (*engines, "msc") or not engines}


def checked(
    contestants: Sequence[contest.Contestant], rows: Mapping[Program, Row]
) -> dict[contest.Contestant, list[Program]]:
    """The programs that each gets right, which are all that it is timed on."""
    return {one: [each for each, row in rows.items() if is_right(one, each, row)] for one in contestants}


def show(rows: Mapping[Program, Row], times: contest.Times, threads: int, measured: Sequence[str]) -> None:
    """Prints the times of every engine, and the memory of the `measured` ones."""
    for engine, cases in times.items():
        for program, samples in cases.items():
            rows[program].seconds[engine] = statistics.median(samples)
    click.echo(f"ms a call on {threads} threads. The ratio is the fastest peer's time over msc's: above 1, msc wins.\n")
    click.echo("\n".join(report(next(iter(rows)).suite, rows, list(times), measured)))
