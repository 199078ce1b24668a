"""Measures `msc.shard` on two ranks of one thread each: the speed of data-parallel training, and the weights that a
rank of tensor-parallel distilgpt2 holds.

The ways to run take turns, and each must give the unsplit model's answer. A time is the median over the rounds.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click
import numpy as np
from rich.console import Console
from rich.table import Table

from benchmarks.contest import THREAD_VARIABLES, available_cores
from benchmarks.sharding_rank import BATCH, NEW_TOKENS, STEPS
from msc.runtime.manifest import read_manifest

ROOT = Path(__file__).parents[1]
SAMPLES = ("tensor_parallel", "data_parallel")
ONE_RANK, THREADS, PROCESSES = "one rank", "two ranks, as threads", "two ranks, under mpiexec"
APART = "half the batch in each of two processes that never meet"

Figures = list[dict[str, Any]]
"""Those of each process."""


def built(folder: Path, samples: Sequence[str]) -> dict[str, tuple[Path, Path]]:
    """Each sample for one rank and for two. The builds run side by side."""

    def build(sample: str, ranks: int) -> Path:
        artifact = folder / f"{sample}_{ranks}"
        command = [sys.executable, "-m", "msc", "build", str(ROOT / "samples" / f"{sample}.py"), "-o", str(artifact)]
        subprocess.run(command, env=os.environ | {"RANKS": str(ranks)}, stdout=subprocess.DEVNULL, check=True)
        return artifact

    with ThreadPoolExecutor(available_cores()) as pool:
        builds = {(sample, ranks): pool.submit(build, sample, ranks) for sample in samples for ranks in (2, 1)}
    return {sample: (builds[sample, 1].result(), builds[sample, 2].result()) for sample in samples}


def run(job: str, artifact: Path, launcher: Sequence[str] = (), threads: int = 1) -> Figures:
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, "1") | {"MSC_NUM_THREADS": str(threads)}
    with tempfile.TemporaryDirectory() as folder:
        command = [*launcher, sys.executable, "-m", "benchmarks.sharding_rank", job, str(artifact), folder]
        subprocess.run(command, env=environment, cwd=ROOT, check=True)
        return [json.loads(path.read_text()) for path in sorted(Path(folder).iterdir())]


def one_round(job: str, whole: Path, split: Path, launcher: Sequence[str]) -> dict[str, Figures]:
    ways = {ONE_RANK: run(job, whole), THREADS: run(job, split, threads=2), PROCESSES: run(job, split, launcher)}
    for way, figures in ways.items():
        for each in figures:
            np.testing.assert_allclose(each["answer"], ways[ONE_RANK][0]["answer"], rtol=1e-5, err_msg=way)
    return ways


def speeds(title: str, rounds: Sequence[Mapping[str, Figures]], units: int) -> Table:
    table = Table(title, "ms", "speed-up", "range of the rounds")
    times = {way: [max(each["seconds"] for each in ways[way]) / units for ways in rounds] for way in rounds[0]}
    for way, own in times.items():
        middle, ratios = statistics.median(own), np.divide(times[ONE_RANK], own)
        ratio = statistics.median(times[ONE_RANK]) / middle
        table.add_row(way, f"{middle * 1e3:.2f}", f"{ratio:.2f}x", f"{ratios.min():.2f}x to {ratios.max():.2f}x")
    return table


def weights(whole: Path, split: Path, ways: Mapping[str, Figures]) -> Table:
    """Each beside the same measure of the unsplit model."""
    table, total = Table("distilgpt2's weights", "MB", "unsplit", "share"), read_manifest(whole).globals
    rows = [
        (f"rank {rank}, by the manifest", size, sum(each.bytes for each in total))
        for rank, size in enumerate(read_manifest(split).weight_bytes)
    ]
    rows += [("resident in a process", each["resident"], ways[ONE_RANK][0]["resident"]) for each in ways[PROCESSES]]
    for label, size, unsplit in rows:
        if size is not None:
            table.add_row(label, f"{size / 1e6:.1f}", f"{unsplit / 1e6:.1f}", f"{size / unsplit:.1%}")
    return table


@click.command(help=__doc__)
@click.option("--rounds", default=5, show_default=True, help="Of training.", type=click.IntRange(1))
@click.option("--mpiexec", help="The launcher. By default that of the `mpi` extra, or else the one on the PATH.")
@click.option("--only", type=click.Choice(SAMPLES), help="One of the two samples.")
def main(rounds: int, mpiexec: str | None, only: str | None) -> None:
    mpiexec = mpiexec or shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")
    if mpiexec is None:
        raise click.ClickException("there is no mpiexec; is the `bench` extra installed?")
    launcher, console = (mpiexec, "-n", "2"), Console()
    with tempfile.TemporaryDirectory() as folder:
        artifacts = built(Path(folder), [only] if only else SAMPLES)
        if pair := artifacts.get("data_parallel"):
            results = [
                one_round("train", *pair, launcher) | {APART: run("train_half", pair[0], launcher)}
                for _ in range(rounds)
            ]
            console.print(speeds(f"a step of training on {BATCH} examples", results, STEPS))
        if pair := artifacts.get("tensor_parallel"):
            ways = one_round("generate", *pair, launcher)
            console.print(speeds("a token of distilgpt2", [ways], NEW_TOKENS), weights(*pair, ways))


if __name__ == "__main__":
    main()
