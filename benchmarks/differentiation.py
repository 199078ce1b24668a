"""Times the gradient programs, built by msc, beside their ports to JAX and PyTorch, and beside their own functions.

Every gradient is checked against the others' before anything is timed.
"""

import functools
import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks import contest
from benchmarks.contest import Setup, Trial
from benchmarks.programs import CACHE, FOLDER, Answer, Program, as_arrays
from benchmarks.suite import Row, build, is_right, report
from benchmarks.suite_engines import Engine, jax_engine, with_msc

SUITE, FUNCTION = "gradients", "function"


def with_function(artifacts: Path) -> Engine:
    import msc

    return lambda program: program.trial(msc.load(artifacts / program.name).function)


def with_jax() -> Engine:
    from benchmarks.peers import jax_gradients

    return jax_engine(jax_gradients)


def with_torch(compiled: bool) -> Engine:
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(CACHE / "inductor")
    import torch

    from benchmarks.peers import torch_gradients

    def tensor(given: Any) -> Any:
        if isinstance(given, tuple):
            return tuple(map(tensor, given))
        return torch.from_numpy(given) if isinstance(given, np.ndarray) else given

    def trial(program: Program) -> Trial | None:
        if not hasattr(torch_gradients, program.name):
            return None
        compile: Callable[..., Any] = functools.partial(torch.compile, dynamic=False) if compiled else lambda f: f
        call = functools.partial(getattr(torch_gradients, program.name)(compile), *tensor(program.arguments()))
        return Trial(call, lambda: Answer(as_arrays(call())))

    return trial


def setups(artifacts: Path) -> dict[str, Setup]:
    return {
        "msc": functools.partial(with_msc, artifacts),
        "jax": with_jax,
        "torch": functools.partial(with_torch, compiled=False),
        "torch-compiled": functools.partial(with_torch, compiled=True),
    }


@click.command(help=__doc__)
@click.option("--kernel", "-k", "words", multiple=True, help="Run only programs whose name has this in it.")
@click.option("--engine", "-e", "engines", multiple=True, type=click.Choice(setups(Path())), help="Run only these.")
@click.option("--threads", default=contest.available_cores, type=click.IntRange(1), help="[default: every core]")
@click.option("--rounds", default=3, type=click.IntRange(1), show_default=True)
@click.option("--seconds", default=0.15, show_default=True, help="Time for one engine and program in a round.")
def main(words: Sequence[str], engines: Sequence[str], threads: int, rounds: int, seconds: float) -> None:
    names = [path.stem for path in sorted((FOLDER / SUITE).glob("[a-z]*.py"))]
    rows = {Program(SUITE, name): Row() for name in names if any(word in name for word in words or [""])}
    with tempfile.TemporaryDirectory() as folder:
        chosen = {
            name: setup for name, setup in setups(Path(folder)).items() if name in (*engines, "msc") or not engines
        }
        for program, row in rows.items():
            build(program, row, Path(folder), "native")
        own = {FUNCTION: functools.partial(with_function, Path(folder))}
        with contest.started(chosen | own, threads) as (*rivals, function):
            entries = {one: [each for each, row in rows.items() if is_right(one, each, row)] for one in rivals}
            times = contest.measure({**entries, function: entries[rivals[0]]}, rounds, seconds)
    of_function = {program: statistics.median(samples) for program, samples in times.pop(FUNCTION).items()}
    for engine, cases in times.items():
        for program, samples in cases.items():
            rows[program].seconds[engine] = statistics.median(samples)
    click.echo(f"ms a call on {threads} threads. The ratio is the fastest peer's time over msc's: above 1, msc wins.\n")
    click.echo("\n".join(report(SUITE, rows, list(chosen))))
    costs = (f"{program} {rows[program].seconds['msc'] / seconds:.1f}" for program, seconds in of_function.items())
    click.echo(f"msc's gradient over its function: {', '.join(costs)}")
    sys.exit(any(row.failed for row in rows.values()))


if __name__ == "__main__":
    main()
