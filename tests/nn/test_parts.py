"""A built model is inlined into another, and does there what it does when the loader calls it."""

import shutil
from pathlib import Path

import pytest

import msc
from msc.compiler.diagnostics import ModelError
from msc.compiler.frontend.analysis import analyse
from tests.nn.agreement import differences_in

PROGRAMS = Path(__file__).parent / "programs"
pytestmark = pytest.mark.xdist_group("parts")


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    msc.build(PROGRAMS / "part.py", folder / "part")
    return Path(shutil.copy(PROGRAMS / "whole.py", folder))


def test_agrees_with_the_loader(whole, tmp_path):
    assert differences_in(whole, tmp_path) == []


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
