"""A built model is inlined into another, and does there what it does when the loader calls it."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import msc
from msc.compiler.diagnostics import ModelError
from msc.compiler.frontend.analysis import analyse
from msc.importing import import_model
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


def test_gradients_pass_through_in_plain_python(whole):
    model = import_model(whole)
    weight = model.tuned.weights["net.0.weight"]
    of_x, of_weight = msc.grad(lambda x: model.tuned(x).sum() + model.part.encode(x).sum(), 0, weight)(model.X)
    slopes = [2 - model.tuned(model.X) ** 2 / 2, 2 - model.part.encode(model.X) ** 2 / 2]
    np.testing.assert_allclose(of_x, sum(slopes) @ weight)
    np.testing.assert_allclose(of_weight, slopes[0].T @ model.X)
    with pytest.raises(ModelError, match=r"not by `msc\.jit`"):
        msc.jit(model.in_place)(np.ones(3))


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


def test_a_derivative_heeds_the_markers_of_a_part(tmp_path):
    (path := tmp_path / "marked.py").write_text(
        "import msc\n"
        "rounded = msc.primitive(lambda x: x // 1)\n"
        "rounded.jvp(lambda primals, result, tangents: tangents[0])\n"
        "stopped = msc.export('float')(lambda x: x * msc.stop_gradient(x))\n"
        "ruled = msc.export('float')(lambda x: rounded(x))\n"
    )
    part = msc.load(msc.build(path, tmp_path / "marked"))
    assert msc.grad(part.stopped)(3.0) == 3.0
    assert str(msc.infer(lambda x: part.ruled(x), "float")) == "float"
    with pytest.raises(ModelError, match=r"lacks the derivative rule of the call at marked\.py:5"):
        msc.grad(part.ruled)(3.0)
