"""Times the gradient programs, built by msc, beside their ports to JAX and PyTorch, and beside their own functions.

Every gradient is checked against the others' before anything is timed.
"""

import functools
import os
import statistics
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks import contest, folders
from benchmarks.contest import Setup, Trial
from benchmarks.programs import CACHE, Answer, Program, as_arrays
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


@folders.command(__doc__, setups)
def main(words: Sequence[str], engines: Sequence[str], threads: int, rounds: int, seconds: float) -> None:
    rows = folders.rows_of(SUITE, words)
    with folders.built(rows) as artifacts:
        own = {FUNCTION: functools.partial(with_function, artifacts)}
        with contest.started(folders.chosen(setups(artifacts), engines) | own, threads) as (*rivals, function):
            entries = folders.checked(rivals, rows)
            times = contest.measure({**entries, function: entries[rivals[0]]}, rounds, seconds)
    of_function = {program: statistics.median(samples) for program, samples in times.pop(FUNCTION).items()}
    folders.show(rows, times, threads, ["msc", "numpy"])
    costs = (f"{program} {rows[program].seconds['msc'] / seconds:.1f}" for program, seconds in of_function.items())
    click.echo(f"msc's gradient over its function: {', '.join(costs)}")
    sys.exit(any(row.failed for row in rows.values()))


if __name__ == "__main__":
    main()
