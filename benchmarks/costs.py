"""Measures what msc costs apart from running kernels: a cold build, the library's size and a call from Python."""

import os
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import click
import numpy as np
from rich.console import Console
from rich.table import Table

import msc

MINILM = Path(__file__).parents[1] / "samples" / "minilm.py"
TRIVIAL = """
import msc

@msc.export("int")
def successor(n):
    return n + 1

@msc.export("f64[n]")
def double(x):
    return x + x
"""


def build_costs(model: Path, folder: Path) -> dict[str, str]:
    """Builds with an empty cache, which also compiles the C runtime; then the model alone; then from the cache."""
    artifact = folder / "artifact"
    command = [sys.executable, "-m", "msc", "build", str(model), "-o", str(artifact)]
    caches = {"MSC_CACHE_DIR": str(folder / "msc")}

    def timed(*flags: str) -> str:
        start = time.perf_counter()
        subprocess.run([*command, *flags], env=os.environ | caches, check=True, stdout=subprocess.DEVNULL)
        return f"{time.perf_counter() - start:.1f} s"

    costs = {
        "first build on a machine": timed(),
        "cold build (--no-cache)": timed("--no-cache"),
        "cached build": timed(),
    }
    peak_bytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    library = next(artifact.glob(f"lib{model.stem}.*"))
    return costs | {
        "peak memory of a build's largest process": f"{peak_bytes / 1e6:.0f} MB",
        f"size of {library.name}": f"{library.stat().st_size / 1e3:.0f} KB",
    }


def call_costs(folder: Path) -> dict[str, str]:
    model = folder / "trivial.py"
    model.write_text(TRIVIAL)
    built = msc.load(msc.build(model, folder / "trivial"))
    names = {"successor": built.successor, "double": built.double, "add": np.add, "x": np.ones(4)}
    calls = {"call, int to int": "successor(1)", "call, f64[4] to f64[4]": "double(x)", "np.add, f64[4]": "add(x, x)"}
    count = 100_000
    return {
        label: f"{min(timeit.repeat(call, globals=names, number=count)) / count * 1e6:.2f} us"
        for label, call in calls.items()
    }


@click.command(help=__doc__)
@click.argument("model", default=MINILM, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(model: Path) -> None:
    # Importing the model once keeps its downloads out of the timings.
    subprocess.run([sys.executable, str(model)], check=True)
    table = Table("cost", model.name)
    with tempfile.TemporaryDirectory() as folder:
        for row in (build_costs(model, Path(folder)) | call_costs(Path(folder))).items():
            table.add_row(*row)
    Console().print(table)


if __name__ == "__main__":
    main()
