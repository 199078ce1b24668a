"""What an engine's process is asked to run, and the check of what it answers."""

import functools
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np

from benchmarks import contest
from benchmarks.networks import quality
from benchmarks.networks.catalog import NETWORKS, Network
from benchmarks.networks.engines import ALL_ENGINES, ENGINES, Setting

QUALITY = "quality"  # A case that is answered but not timed.


def set_up(engine: str, name: str, threads: int, artifacts: Path) -> Callable[[str], contest.Trial]:
    network = NETWORKS[name]
    exports = ALL_ENGINES[engine].open(Setting(network, threads, artifacts))

    def trial(case: str) -> contest.Trial:
        if case == QUALITY:
            call = functools.partial(exports(quality.MEASURES[name].export), *quality.MEASURES[name].arguments())
        else:
            call = functools.partial(exports(network.export), *network.cases[case]())
        return contest.Trial(call, answer=call)

    return trial


def check(contestant: contest.Contestant, network: Network, case: str, expected: np.ndarray) -> None:
    """An engine in 8 bits need only do as much work, as its table says how good its results are."""
    given = contestant.answer(case)
    if (given.dtype, given.shape) != (expected.dtype, expected.shape):
        fault = f"gives {given.dtype}{list(given.shape)}, not {expected.dtype}{list(expected.shape)}"
    elif contestant.name in ENGINES and not (error := np.abs(given - expected).max()) <= network.tolerance:
        fault = f"is off by {error:.1e}"
    else:
        return
    raise click.ClickException(f"{contestant.name} on {network.name}, {case}, {fault}")
