"""Times samples/minilm.py, built by msc, beside NumPy, PyTorch, ONNX Runtime and OpenVINO.

Every engine gets the same inputs, and its results are checked against NumPy's before anything is timed.
"""

import contextlib
import functools
import statistics
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import click
import numpy as np
from rich.console import Console
from rich.table import Table

import msc
from benchmarks import contest
from benchmarks.minilm_engines import ENGINES, SAMPLE

Shape = tuple[int, int]

SHAPES: tuple[Shape, ...] = ((1, 16), (1, 128), (8, 128))
TOLERANCE = 1e-4


def inputs(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Random tokens. Sentences after the first end in some padding, so that a mask that is ignored shows."""
    batch, length = shape
    ids = np.random.default_rng(0).integers(1000, 30000, shape)
    return ids, (np.arange(length) < length - np.arange(batch)[:, None]).astype(np.int64)


def set_up(engine: str, threads: int, artifact: Path) -> Callable[[Shape], contest.Trial]:
    embed = ENGINES[engine](threads, artifact)

    def trial(shape: Shape) -> contest.Trial:
        call = functools.partial(embed, *inputs(shape))
        return contest.Trial(call, answer=call)

    return trial


def check(contestants: Sequence[contest.Contestant], artifact: Path) -> None:
    reference = ENGINES["numpy"](1, artifact)
    for shape in SHAPES:
        expected = reference(*inputs(shape))
        for contestant in contestants:
            embeddings = contestant.answer(shape)
            error = np.abs(embeddings - expected).max()
            if embeddings.dtype != np.float32 or not error <= TOLERANCE:
                raise click.ClickException(f"{contestant.name} at {shape} gives {embeddings.dtype}, off by {error:.1e}")


def report(times: contest.Times, threads: int) -> Table:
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


@click.command(help=__doc__)
@click.option("--engine", "-e", "engines", multiple=True, type=click.Choice(ENGINES), help="Run only these.")
@click.option("--compiled", is_flag=True, help="Add torch.compile, which needs a C++ compiler and some minutes.")
@click.option("--threads", default=contest.available_cores, type=click.IntRange(1), help="[default: every core]")
@click.option("--rounds", default=5, type=click.IntRange(1), show_default=True)
@click.option("--seconds", default=0.3, show_default=True, help="Time for one engine and shape in a round.")
@click.option("--cpu", default="native", show_default=True, help="As for `msc build`. The peers pick their own.")
@click.option("--artifact", type=click.Path(exists=True, path_type=Path), help="Time this build, not a fresh one.")
def main(
    engines: Sequence[str], compiled: bool, threads: int, rounds: int, seconds: float, cpu: str, artifact: Path | None
) -> None:
    chosen = list(engines or (engine for engine in ENGINES if engine != "torch-compiled"))
    chosen += ["torch-compiled"] * compiled
    with contextlib.ExitStack() as stack:
        if artifact is None:
            artifact = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "minilm"
            if "msc" in chosen:
                msc.build(SAMPLE, artifact, cpu=cpu)
        setups = {name: functools.partial(set_up, name, threads, artifact) for name in chosen}
        contestants = stack.enter_context(contest.started(setups, threads))
        check(contestants, artifact)
        times = contest.measure(dict.fromkeys(contestants, SHAPES), rounds, seconds)
    Console(width=110).print(report(times, threads))


if __name__ == "__main__":
    main()
