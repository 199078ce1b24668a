"""What the GPU's benchmarks share: their command line, loading an artifact, and timing engines in turns."""

import argparse
import importlib
import statistics
import sys
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from types import ModuleType

import numpy as np

ROUNDS, SECONDS = 5, 0.1


def command(
    text: str | None, build: Callable[[Path, str], None], run: Callable[[Path, list[str]], bool], peers: Collection[str]
) -> None:
    """`run` says whether every result of msc's was right."""
    parser = argparse.ArgumentParser(description=text, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--build", action="store_true", help="fill the folder instead; this needs msc, and no GPU")
    parser.add_argument("--peers", nargs="*", choices=peers, default=list(peers))
    options = parser.parse_args()
    if options.build:
        build(options.folder, "cuda")
    elif not run(options.folder, options.peers):
        sys.exit(1)


def load(artifact: Path) -> ModuleType:
    sys.path.insert(0, str(artifact.resolve().parent))
    return importlib.import_module(artifact.name)


def median_call(call: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 5 or sum(times) < SECONDS:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def race(label: str, calls: Mapping[str, Callable[[], np.ndarray]], expected: np.ndarray, tolerance: float) -> bool:
    """Times the engines whose results are right, also once they are replayed, and says whether msc's are."""
    errors = {name: np.max([np.abs(call() - expected).max() for _ in range(4)]) for name, call in calls.items()}
    right = {name: calls[name] for name, error in errors.items() if error <= tolerance}
    for name in (name for name in calls if name not in right):
        print(f"{label}: {name} is off by {errors[name]:.1e}")
    rounds = [[median_call(call) for call in right.values()] for _ in range(ROUNDS)]
    report(label, dict(zip(right, np.median(rounds, axis=0))))
    return "msc" in right


def report(label: str, times: Mapping[str, float]) -> float | None:
    """Prints the times, and returns the fastest peer's over msc's."""
    theirs = [seconds for name, seconds in times.items() if name != "msc"]
    ratio = min(theirs) / times["msc"] if theirs and "msc" in times else None
    figures = ", ".join(f"{name} {seconds * 1e3:.3f} ms" for name, seconds in times.items())
    print(f"{label}: {figures}" + (f"; fastest peer / msc = {ratio:.2f}" if ratio else ""), flush=True)
    return ratio
