"""Measures a fresh process that has NumPy, loads one engine and computes one result: its time, and its peak memory."""

import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.networks.catalog import NETWORKS, ROOT
from benchmarks.networks.engines import ALL_ENGINES, Setting

_MOST_RUNS, _ENOUGH_SECONDS = 7, 1.5


class Footprint(NamedTuple):
    seconds: float
    """From before the engine's import to the result of the network's first case, with its files in the page cache."""
    peak_bytes: float


def measure(engine: str, setting: Setting) -> Footprint:
    """The median of as many runs as are quick to make."""
    words = (engine, setting.network.name, setting.threads, setting.artifacts)
    command = [sys.executable, "-m", __name__, *map(str, words)]
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}  # Asking the hub for news is no part of loading.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An artifact's loader gets bytecode, as pip gives the peers'.
    runs, deadline = [], time.perf_counter() + _ENOUGH_SECONDS
    while not runs or (len(runs) < _MOST_RUNS and time.perf_counter() < deadline):
        printed = subprocess.run(command, cwd=ROOT, env=environment, check=True, stdout=subprocess.PIPE).stdout
        runs.append([float(word) for word in printed.split()[-2:]])
    return Footprint(*map(statistics.median, zip(*runs)))


def _peak_bytes() -> int:
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # Linux starts `ru_maxrss` at the parent's.
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def _main(engine: str, name: str, threads: str, artifacts: str) -> None:
    network = NETWORKS[name]
    arguments = next(iter(network.cases.values()))()
    start = time.perf_counter()
    ALL_ENGINES[engine].open(Setting(network, int(threads), Path(artifacts)))(network.export)(*arguments)
    print(time.perf_counter() - start, _peak_bytes())


if __name__ == "__main__":
    _main(*sys.argv[1:])
