"""What one process of `benchmarks.sharding` runs: JOB ARTIFACT FOLDER. It leaves its figures there, as JSON."""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import msc

BATCH, STEPS, CALLS = 4096, 10, 5
PROMPT, NEW_TOKENS = np.array([464, 3139, 286, 4881, 318]), 32


def timed(call: Callable[[], np.ndarray]) -> dict[str, Any]:
    """The answer is that of the first call, which also warms up."""
    answer, times = call(), []
    for _ in range(CALLS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return {"answer": answer.tolist(), "seconds": statistics.median(times)}


def train(model: ModuleType, batch: int = BATCH) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((batch, 128), np.float32), rng.integers(0, 10, batch)
    return timed(lambda: model.train(x, y, STEPS))


def train_half(model: ModuleType) -> dict[str, Any]:
    return train(model, BATCH // 2)


def generate(model: ModuleType) -> dict[str, Any]:
    return timed(lambda: model.generate(PROMPT, NEW_TOKENS)) | {"resident": resident_weights()}


def resident_weights() -> int | None:
    """The bytes of the weights file that this process has in memory, where the system tells."""
    if not (maps := Path("/proc/self/smaps")).exists():
        return None
    mappings = maps.read_text().split("weights.safetensors\n")[1:]
    return sum(1024 * int(mapping.split("Rss:")[1].split()[0]) for mapping in mappings)


if __name__ == "__main__":
    job, artifact, folder = sys.argv[1:]
    figures = {each.__name__: each for each in (train, train_half, generate)}[job](msc.load(artifact))
    Path(folder, f"{os.getpid()}.json").write_text(json.dumps(figures))
