"""Times functions beside each other on the same arguments."""

import io
import statistics
import time
from collections.abc import Sequence

from msc.outcomes import Function, copy_arguments, redirected_output

_ROUNDS = 5
_SHORTEST_SAMPLE_SECONDS = 1e-4  # Much longer than reading the clock takes.


def median_seconds(
    functions: Sequence[Function], arguments: Sequence[object], changes_arguments: bool, seconds: float
) -> list[float]:
    """The median time of a call to each function, from about `seconds` of calls to each.

    They take turns, so that a drift in the machine's speed falls on all alike.
    """
    samples: list[list[float]] = [[] for _ in functions]
    with redirected_output(io.StringIO()):
        for _ in range(_ROUNDS):
            for function, times in zip(functions, samples):
                calls, deadline = 1, time.perf_counter() + seconds / _ROUNDS
                while True:
                    batch = [copy_arguments(arguments) if changes_arguments else arguments for _ in range(calls)]
                    start = time.perf_counter()
                    for each in batch:
                        function(*each)
                    end = time.perf_counter()
                    times.append((end - start) / calls)
                    if end > deadline:
                        break
                    if end - start < _SHORTEST_SAMPLE_SECONDS:
                        calls *= 2
    return [statistics.median(times) for times in samples]
