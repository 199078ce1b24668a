"""A built model is inlined into another, and does there what it does when the loader calls it."""

import shutil
from pathlib import Path

import pytest

import msc
from msc.compiler.diagnostics import ModelError
from msc.compiler.frontend.analysis import analyse
from tests.differential.cases import read_cases
from tests.differential.runner import Runner

HERE = Path(__file__).parent
pytestmark = pytest.mark.xdist_group("parts")


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    msc.build(HERE / "part.py", folder / "part")
    return Path(shutil.copy(HERE / "whole.py", folder))


@pytest.mark.parametrize("engine", ["vm_typed", "native"])
def test_agrees_with_the_loader(whole, engine, tmp_path):
    cases = read_cases(whole)
    runner = Runner(whole, cases, tmp_path)
    try:
        assert [(str(case), found) for case in cases if (found := runner.differences(case, engine))] == []
    finally:
        runner.close()


def test_its_parameters_join_the_callers(whole):
    module = analyse(whole, ["chained(f64[n, 3])", "shrink(f64[n, 3])"]).module
    names = {array.parameter.name for array in module.globals.values() if array.parameter}
    assert names >= {"head.weight", "part.net.0.weight", "tuned.net.0.weight"}


@pytest.mark.parametrize(
    ("call", "message"),
    [("part.total([n])", "can't be inlined: only numbers"), ("part.encode(n)", "don't fit `encode")],
)
def test_refusals(whole, call, message):
    model = whole.with_name("refused.py")
    model.write_text(f"{whole.read_text()}\n\ndef f(n):\n    return {call}\n")
    with pytest.raises(ModelError, match=message):
        analyse(model, ["f(int)"])
