"""Times the plain kernels and scalar programs, built by msc, beside their ports to NumPy, Numba, JAX and Pythran.

Every result is checked against the plain source's before anything is timed. The first run compiles the peers, which
takes some minutes; they are kept in build/benchmarks.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click

from benchmarks import contest
from benchmarks.programs import SUITES, Program, programs
from benchmarks.suite_engines import setups


@dataclass
class Row:
    """What is found out about one program."""

    build_seconds: float | None = None
    peak_bytes: dict[str, int | None] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    right: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)

    def fail(self, engine: str, reason: str) -> None:
        self.failed.add(engine)
        click.echo(reason, err=True)

    def cell(self, engine: str) -> str:
        if engine in self.seconds:
            return f"{self.seconds[engine] * 1e3:.2f}"
        return "FAILED" if engine in self.failed else "right" if engine in self.right else "-"

    @property
    def ratio(self) -> float | None:
        peers = [seconds for engine, seconds in self.seconds.items() if engine != "msc"]
        return min(peers) / self.seconds["msc"] if peers and "msc" in self.seconds else None


def build(program: Program, row: Row, artifacts: Path, cpu: str) -> None:
    """Times the whole command, as a user would see it."""
    command = [sys.executable, "-m", "msc", "build", program.path, "-o", artifacts / program.name, "--cpu", cpu]
    start = time.perf_counter()
    done = subprocess.run([*command, "--no-cache"], capture_output=True, text=True)
    if done.returncode:
        row.fail("msc", done.stderr)
    else:
        row.build_seconds = time.perf_counter() - start


def is_right(contestant: contest.Contestant, program: Program, row: Row) -> bool:
    try:
        answer = contestant.answer(program)
    except contest.EngineError as error:
        row.fail(contestant.name, error.message)
        return False
    if answer is None:
        return False
    expected = program.expected()
    row.peak_bytes |= {contestant.name: answer.peak_bytes, "numpy": expected.peak_bytes}
    if difference := answer.difference(expected):
        row.fail(contestant.name, f"{contestant.name} is wrong on {program}: {difference}")
    else:
        row.right.add(contestant.name)
    return not difference


def report(
    suite: str, rows: Mapping[Program, Row], engines: Sequence[str], measured: Sequence[str] = ("msc", "numpy")
) -> Iterator[str]:
    def shown(value: float | None, scale: float = 1) -> str:
        return "-" if value is None else f"{value * scale:.2f}"

    table = [[suite, *engines, "ratio", "build s", *(f"{engine} MB" for engine in measured)]]
    for program, row in rows.items():
        memory = [shown(row.peak_bytes.get(engine), 1e-6) for engine in measured]
        table.append([program.name, *map(row.cell, engines), shown(row.ratio), shown(row.build_seconds), *memory])
    first, *widths = (max(map(len, column)) for column in zip(*table))
    for name, *cells in table:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])
    if ratios := {program.name: row.ratio for program, row in rows.items() if row.ratio}:
        lowest = min(ratios, key=ratios.__getitem__)
        mean = statistics.geometric_mean(ratios.values())
        yield f"geometric mean of {len(ratios)}: {mean:.2f}; lowest: {lowest}, {ratios[lowest]:.2f}"


@click.command(help=__doc__)
@click.option("--kernel", "-k", "words", multiple=True, help="Run only programs whose name or suite has this in it.")
@click.option("--engine", "-e", "engines", multiple=True, type=click.Choice(setups(Path())), help="Run only these.")
@click.option("--threads", default=contest.available_cores, type=click.IntRange(1), help="[default: every core]")
@click.option("--rounds", default=3, type=click.IntRange(0), show_default=True, help="With 0, only check the results.")
@click.option("--seconds", default=0.08, show_default=True, help="Time for one engine and program in a round.")
@click.option("--cpu", default="native", show_default=True, help="As for `msc build`. The peers pick their own.")
def main(words: Sequence[str], engines: Sequence[str], threads: int, rounds: int, seconds: float, cpu: str) -> None:
    rows = {each: Row() for each in programs() if any(word in f"{each.suite}/{each.name}" for word in words or [""])}
    if not rows:
        raise click.UsageError(f"no program matches; there are {', '.join(each.name for each in programs())}")
    with tempfile.TemporaryDirectory() as folder:
        chosen = {name: setup for name, setup in setups(Path(folder)).items() if name in engines or not engines}
        if "msc" in chosen:
            for program, row in rows.items():
                build(program, row, Path(folder), cpu)
        with contest.started(chosen, threads) as contestants:
            entries = {one: [each for each, row in rows.items() if is_right(one, each, row)] for one in contestants}
            times = contest.measure(entries, rounds, seconds) if rounds else {}
    for engine, cases in times.items():
        for program, samples in cases.items():
            rows[program].seconds[engine] = statistics.median(samples)
    click.echo(f"ms a call on {threads} threads. The ratio is the fastest peer's time over msc's: above 1, msc wins.")
    for suite in SUITES:
        if members := {program: row for program, row in rows.items() if program.suite == suite}:
            click.echo("\n".join(["", *report(suite, members, list(chosen))]))
    sys.exit(any(row.failed for row in rows.values()))


if __name__ == "__main__":
    main()
