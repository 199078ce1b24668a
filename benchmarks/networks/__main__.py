"""Times the networks among the samples, built by msc, beside NumPy, PyTorch, ONNX Runtime and OpenVINO.

Every engine gets the same inputs, and its results are checked against NumPy's before anything is timed.
"""

import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import click
from rich.console import Console

from benchmarks import contest
from benchmarks.networks import chart, footprint, quality
from benchmarks.networks.catalog import NETWORKS, ROOT, Network
from benchmarks.networks.engines import ALL_ENGINES, ENGINES, INT8_ENGINES, Setting, artifact_of, with_numpy
from benchmarks.networks.report import Figures, table_of
from benchmarks.networks.trials import QUALITY, check, set_up


def build(model: Path, artifact: Path, flags: Sequence[str], cache: Path) -> float:
    """The seconds that the whole command takes."""
    command = [sys.executable, "-m", "msc", "build", str(model), "-o", str(artifact), *flags]
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | {"MSC_CACHE_DIR": str(cache)}, capture_output=True, text=True)
    if done.returncode:
        raise click.ClickException(f"{model.name} did not build:\n{done.stderr}")
    return time.perf_counter() - start


def build_twice(network: Network, artifact: Path, flags: Sequence[str]) -> str:
    """Cold, with only the C runtime in the cache, and then again."""
    with tempfile.TemporaryDirectory() as folder:
        build(ROOT / "samples" / "poisson.py", Path(folder, "poisson"), flags, Path(folder, "cache"))
        cold, cached = (build(network.sample, artifact, flags, Path(folder, "cache")) for _ in range(2))
    return f"{artifact.name} builds in {cold:.1f} s cold, and in {cached:.1f} s from the cache"


def compete(setting: Setting, engines: Sequence[str], int8: bool, rounds: int, seconds: float) -> Figures:
    network, notes = setting.network, {}
    words = network.name, setting.threads, setting.artifacts
    exact = set_up("numpy", *words)
    setups = {engine: functools.partial(set_up, engine, *words) for engine in engines}
    with contest.started(setups, setting.threads) as contestants:
        for case in network.cases:
            expected = exact(case).answer()
            for contestant in contestants:
                check(contestant, network, case, expected)
        if int8:
            measure, expected = quality.MEASURES[network.name], exact(QUALITY).answer()
            notes["size, MB"] = {engine: f"{quality.stored_bytes(engine, setting) / 1e6:.1f}" for engine in engines}
            notes[measure.heading] = {c.name: measure.describe(c.answer(QUALITY), expected) for c in contestants}
        times = contest.measure(dict.fromkeys(contestants, tuple(network.cases)), rounds, seconds)
    footprints = {engine: footprint.measure(engine, setting) for engine in engines}
    return Figures(network.name, times, footprints, notes, "msc-int8" if int8 else "msc")


@click.command(help=__doc__)
@click.option("--network", "-n", "names", multiple=True, type=click.Choice(NETWORKS), help="Run only these.")
@click.option("--engine", "-e", "chosen", multiple=True, type=click.Choice(ALL_ENGINES), help="Run only these.")
@click.option("--int8", is_flag=True, help="Compare `--quantize int8` with msc's f32 and ONNX Runtime's int8.")
@click.option("--threads", default=contest.available_cores, type=click.IntRange(1), help="[default: every core]")
@click.option("--rounds", default=5, type=click.IntRange(1), show_default=True)
@click.option("--seconds", default=0.3, show_default=True, help="Time for one engine and case in a round.")
@click.option("--cpu", default="native", show_default=True, help="As for `msc build`. The peers pick their own.")
@click.option("--artifacts", type=click.Path(path_type=Path), help="Keep the builds here, and reuse any that are.")
@click.option("--chart", "svg", type=click.Path(dir_okay=False, path_type=Path), help="Draw the ratios in this file.")
def main(
    names: Sequence[str],
    chosen: Sequence[str],
    int8: bool,
    threads: int,
    rounds: int,
    seconds: float,
    cpu: str,
    artifacts: Path | None,
    svg: Path | None,
) -> None:
    networks, offered = (quality.MEASURES, INT8_ENGINES) if int8 else (NETWORKS, ENGINES)
    if strays := [word for word in (*names, *chosen) if word not in networks and word not in offered]:
        raise click.UsageError(f"{strays[0]} doesn't run {'with' if int8 else 'without'} --int8")
    console, bars = Console(width=150), []
    for network in (NETWORKS[name] for name in names or networks):
        if not (engines := [engine for engine in chosen or offered if offered[engine].suits(network)]):
            continue
        with tempfile.TemporaryDirectory() as folder:
            setting = Setting(network, threads, (artifacts or Path(folder)).resolve())
            with_numpy(setting)  # Keeps the download out of the build's time.
            for engine, flags in (("msc", []), ("msc-int8", ["--quantize", "int8"])):
                artifact = artifact_of(network, setting.artifacts, int8=bool(flags))
                if engine in engines and not artifact.exists():
                    console.print(build_twice(network, artifact, ["--cpu", cpu, *flags]))
            figures = compete(setting, engines, int8, rounds, seconds)
        console.print(table_of(figures, threads))
        bars += figures.bars()
    if svg and bars:
        svg.write_text(chart.draw(f"The fastest peer's time over msc's, {'int8' if int8 else 'f32'}", bars))


if __name__ == "__main__":
    main()
