"""Times samples/minilm.py, built by msc, beside NumPy, PyTorch, ONNX Runtime and OpenVINO.

Every engine gets the same inputs and thread count, and a process of its own. Results are checked against NumPy's
before anything is timed. The engines then take turns, round after round, so that a drift in the machine's speed falls
on all alike. A figure is the median over rounds of the median call in a round.
"""

import contextlib
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from multiprocessing.connection import Connection
from pathlib import Path

import click
import numpy as np
from rich.console import Console
from rich.table import Table

import msc
from benchmarks.minilm_engines import ENGINES, SAMPLE

Shape = tuple[int, int]
Times = Mapping[str, Mapping[Shape, Sequence[float]]]

SHAPES: tuple[Shape, ...] = ((1, 16), (1, 128), (8, 128))
TOLERANCE = 1e-4
PAUSE_SECONDS = 0.3  # Longer than any peer's threads spin after a call: OpenMP's default of 0.2 s is the longest.
THREAD_VARIABLES = ("MSC_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def inputs(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Random tokens. Sentences after the first end in some padding, so that a mask that is ignored shows."""
    batch, length = shape
    ids = np.random.default_rng(0).integers(1000, 30000, shape)
    return ids, (np.arange(length) < length - np.arange(batch)[:, None]).astype(np.int64)


def serve(engine: str, threads: int, artifact: Path, connection: Connection) -> None:
    """Answers each request of (shape, seconds) with the embeddings and the median time of a call."""
    embed = ENGINES[engine](threads, artifact)
    while True:
        shape, seconds = connection.recv()
        arguments = inputs(shape)
        embeddings = embed(*arguments)  # Untimed: it wakes the threads and fills the caches.
        times: list[float] = []
        while len(times) < 3 or sum(times) < seconds:
            start = time.perf_counter()
            embed(*arguments)
            times.append(time.perf_counter() - start)
        connection.send((embeddings, statistics.median(times)))


@contextlib.contextmanager
def started(engine: str, threads: int, artifact: Path) -> Iterator[Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=(engine, threads, artifact, theirs))
    process.start()
    theirs.close()
    try:
        yield ours
    finally:
        process.terminate()
        process.join()


def ask(engine: str, connection: Connection, shape: Shape, seconds: float) -> tuple[np.ndarray, float]:
    try:
        connection.send((shape, seconds))
        return connection.recv()
    except (EOFError, ConnectionError):
        raise click.ClickException(f"{engine} stopped; is the `bench` extra installed?") from None


def check(connections: Mapping[str, Connection], artifact: Path) -> None:
    reference = ENGINES["numpy"](1, artifact)
    for shape in SHAPES:
        expected = reference(*inputs(shape))
        for engine, connection in connections.items():
            embeddings, _ = ask(engine, connection, shape, 0)
            error = np.abs(embeddings - expected).max()
            if embeddings.dtype != np.float32 or not error <= TOLERANCE:
                raise click.ClickException(f"{engine} at {shape} gives {embeddings.dtype}, off by {error:.1e}")


def measure(connections: Mapping[str, Connection], rounds: int, seconds: float) -> Times:
    times: dict[str, dict[Shape, list[float]]] = {engine: {shape: [] for shape in SHAPES} for engine in connections}
    order = list(connections)
    for _ in range(rounds):
        for engine in order:
            time.sleep(PAUSE_SECONDS)
            for shape in SHAPES:
                times[engine][shape].append(ask(engine, connections[engine], shape, seconds)[1])
        order.reverse()
    return times


def report(times: Times, threads: int) -> Table:
    table = Table("engine", title=f"all-MiniLM-L6-v2, f32, {threads} threads: ms a call (fastest and slowest round)")
    for batch, length in SHAPES:
        table.add_column(f"{batch}x{length}", justify="right")
    medians = {engine: [statistics.median(rounds[shape]) for shape in SHAPES] for engine, rounds in times.items()}
    for engine, rounds in times.items():
        spreads = [f"({min(rounds[shape]) * 1e3:.1f}-{max(rounds[shape]) * 1e3:.1f})" for shape in SHAPES]
        table.add_row(engine, *(f"{median * 1e3:.2f} {spread}" for median, spread in zip(medians[engine], spreads)))
    ours = medians.pop("msc", None)
    if ours and medians:
        ratios = [min(peers) / own for own, *peers in zip(ours, *medians.values())]
        table.add_section()
        table.add_row("fastest peer / msc", *(f"{ratio:.2f}x" for ratio in ratios), style="bold")
        table.caption = f"geometric mean {statistics.geometric_mean(ratios):.2f}x; above 1, msc is faster"
    return table


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@click.command(help=__doc__)
@click.option("--engine", "-e", "engines", multiple=True, type=click.Choice(ENGINES), help="Run only these.")
@click.option("--compiled", is_flag=True, help="Add torch.compile, which needs a C++ compiler and some minutes.")
@click.option("--threads", default=available_cores, type=click.IntRange(1), help="[default: every core]")
@click.option("--rounds", default=5, type=click.IntRange(1), show_default=True)
@click.option("--seconds", default=0.3, show_default=True, help="Time for one engine and shape in a round.")
@click.option("--cpu", default="native", show_default=True, help="As for `msc build`. The peers pick their own.")
@click.option("--artifact", type=click.Path(exists=True, path_type=Path), help="Time this build, not a fresh one.")
def main(
    engines: Sequence[str], compiled: bool, threads: int, rounds: int, seconds: float, cpu: str, artifact: Path | None
) -> None:
    chosen = list(engines or (engine for engine in ENGINES if engine != "torch-compiled"))
    chosen += ["torch-compiled"] * compiled
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
    with contextlib.ExitStack() as stack:
        if artifact is None:
            artifact = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "minilm"
            if "msc" in chosen:
                msc.build(SAMPLE, artifact, cpu=cpu)
        connections = {name: stack.enter_context(started(name, threads, artifact)) for name in dict.fromkeys(chosen)}
        check(connections, artifact)
        Console(width=110).print(report(measure(connections, rounds, seconds), threads))


if __name__ == "__main__":
    main()
