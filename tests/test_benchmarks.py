"""The benchmark suite's runner works, and notices a wrong result."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.programs import Answer, Program


def test_it_builds_checks_and_times():
    flags = ["-k", "floyd", "-k", "sieve", "-e", "msc", "-e", "numpy", "--rounds", "1", "--seconds", "0"]
    command = [sys.executable, "-m", "benchmarks.suite", *flags]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = {name: cells for name, *cells in (line.split() for line in done.stdout.splitlines() if line)}
    for name in ("floyd_warshall", "sieve"):
        assert len(rows[name]) == 6
        assert "-" not in rows[name]


def test_changed_arguments_are_part_of_the_answer_and_are_restored():
    program, seen = Program("kernels", "floyd_warshall"), []

    def increment(distance):
        seen.append(distance[0, 0])
        distance += 1

    trial = program.trial(increment)
    trial.restore()
    trial.call()
    assert seen == [0, 0]
    assert trial.answer().difference(Answer([program.arguments()[0] + 1])) is None


@pytest.mark.parametrize("arrays", [[], [np.ones(2)], [np.ones(3, "f4")], [np.ones(3) + 1e-6], [np.full(3, np.nan)]])
def test_a_wrong_answer_differs(arrays):
    assert Answer(arrays).difference(Answer([np.ones(3)]))
