"""Times engines against each other fairly.

Every engine gets the same thread count and a process of its own. The engines take turns, round after round, so that a
drift in the machine's speed falls on all alike. A figure is the median over rounds of the median call in a round.
"""

import contextlib
import functools
import multiprocessing
import os
import statistics
import time
import traceback
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import click

from benchmarks.trial import Trial

PAUSE_SECONDS = 0.3  # Longer than any peer's threads spin after a call: OpenMP's default of 0.2 s is the longest.
WARM_UP_SECONDS = 0.04  # Wakes the threads, fills the caches, and outlasts the spinning of the previous case's pool.
SLOW_SECONDS = 0.25  # A call this long gains nothing from a warm-up, and is timed once a round.
THREAD_VARIABLES = tuple(f"{name}_NUM_THREADS" for name in ("MSC", "OMP", "OPENBLAS", "MKL", "NUMBA"))

Times = dict[str, dict[Any, list[float]]]
"""For each engine and case, the seconds that a call took in each round."""


Setup = Callable[[], Callable[[Any], Trial | None]]
"""Runs in the engine's process, and gives the trial of each case, or None where the engine has none."""


class EngineError(click.ClickException):
    """An engine raised an exception on one case, and can go on with others."""


@dataclass(frozen=True)
class Contestant:
    name: str
    connection: Connection

    def answer(self, case: Hashable) -> Any:
        """What the engine computes for the case, or None if it doesn't run it."""
        return self._ask(case, None)

    def seconds_a_call(self, case: Hashable, seconds: float) -> float:
        return self._ask(case, seconds)

    def _ask(self, case: Hashable, seconds: float | None) -> Any:
        try:
            self.connection.send((case, seconds))
            reply, error = self.connection.recv()
        except (EOFError, ConnectionError):
            raise click.ClickException(f"{self.name} stopped on {case}; is the `bench` extra installed?") from None
        if error:
            raise EngineError(f"{self.name} on {case}: {error}")
        return reply


@contextlib.contextmanager
def started(setups: Mapping[str, Setup], threads: int) -> Iterator[list[Contestant]]:
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
    if hasattr(os, "sched_setaffinity"):  # XLA has no setting for its thread count, but follows the affinity.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    context = multiprocessing.get_context("spawn")
    with contextlib.ExitStack() as stack:
        contestants = []
        for name, setup in setups.items():
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(setup, theirs))
            process.start()
            stack.callback(process.join)
            stack.callback(process.terminate)
            theirs.close()
            contestants.append(Contestant(name, ours))
        yield contestants


def measure(entries: Mapping[Contestant, Sequence[Hashable]], rounds: int, seconds: float) -> Times:
    times: Times = {contestant.name: {case: [] for case in cases} for contestant, cases in entries.items()}
    order = list(entries)
    for _ in range(rounds):
        for contestant in order:
            time.sleep(PAUSE_SECONDS)
            for case, samples in times[contestant.name].items():
                samples.append(contestant.seconds_a_call(case, seconds))
        order.reverse()
    return times


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _serve(setup: Setup, connection: Connection) -> None:
    trial_of = functools.cache(setup())
    while True:
        case, seconds = connection.recv()
        try:
            trial = trial_of(case)
            reply = trial and (trial.answer() if seconds is None else _median_call(trial, seconds))
        except Exception:
            connection.send((None, traceback.format_exc(limit=-1)))
        else:
            connection.send((reply, None))


def _median_call(trial: Trial, seconds: float) -> float:
    warm_up = _timed_calls(trial, 1, WARM_UP_SECONDS)
    return warm_up[0] if warm_up[0] > SLOW_SECONDS else statistics.median(_timed_calls(trial, 3, seconds))


def _timed_calls(trial: Trial, at_least: int, seconds: float) -> list[float]:
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < at_least or time.perf_counter() < deadline:
        trial.restore()
        start = time.perf_counter()
        trial.call()
        times.append(time.perf_counter() - start)
    return times
