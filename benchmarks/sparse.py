"""Times products of sparse and dense arrays, built by msc, beside the same source under CPython, which is SciPy's.

SciPy's products use one thread; `--threads 1` holds msc to that.
"""

import functools
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks import contest, folders
from benchmarks.contest import Setup
from benchmarks.suite_engines import Engine, with_msc


def with_scipy() -> Engine:
    return lambda program: program.trial(program.function())


def setups(artifacts: Path) -> dict[str, Setup]:
    return {"msc": functools.partial(with_msc, artifacts), "scipy": with_scipy}


@folders.command(__doc__, setups)
def main(words: Sequence[str], engines: Sequence[str], threads: int, rounds: int, seconds: float) -> None:
    rows = folders.rows_of("sparse_products", words)
    with folders.built(rows) as artifacts, contest.started(folders.chosen(setups(artifacts), engines), threads) as both:
        times = contest.measure(folders.checked(both, rows), rounds, seconds)
    folders.show(rows, times, threads, ["msc", "numpy"])
    sys.exit(any(row.failed for row in rows.values()))


if __name__ == "__main__":
    main()
