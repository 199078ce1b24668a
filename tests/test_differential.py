"""The harness itself reports a wrong result, a crash, a hang and a refusal, and carries on."""

import contextlib
import os
import signal
import time

import pytest

from tests.differential.cases import read_cases
from tests.differential.child import Child
from tests.differential.runner import Runner, describe


@pytest.mark.parametrize(
    ("engine", "complaint"),
    [
        (lambda n: 5, "result is 5, but CPython's is 1"),
        (lambda n: os.kill(os.getpid(), signal.SIGKILL), "crashed with SIGKILL"),
        (lambda n: time.sleep(60), "no answer in 0.2 s"),
    ],
)
def test_a_bad_engine(tmp_path, engine, complaint):
    (tmp_path / "program.py").write_text("def f(n):\n    return n\nCASES = [(f, 1), (f, 2)]\n")
    cases = read_cases(tmp_path / "program.py")
    child = Child(cases, lambda: {"f": lambda n: engine(n) if n == 1 else n}, describe)
    assert child.differences(cases[0], hang_seconds=0.2 if "no answer" in complaint else 60) == [complaint]
    assert child.differences(cases[1], hang_seconds=60) == []
    child.stop()


def test_a_refusal(tmp_path):
    (tmp_path / "program.py").write_text("def f(n):\n    return open(n)\nCASES = [(f, 'absent')]\n")
    [case] = read_cases(tmp_path / "program.py")
    with contextlib.closing(Runner(tmp_path / "program.py", [case], tmp_path)) as runner:
        assert runner.differences(case, "vm_typed")[0].startswith("refused: ")
