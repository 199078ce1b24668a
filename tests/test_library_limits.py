"""Where the data leaves CPython's answer unknowable, the call raises instead of guessing."""

import math

import numpy as np
import pytest

from msc import engines
from msc.driver import Compilation
from msc.settings import Settings

MODEL = """
import copy
import msc


@msc.export("list[float]")
def distinct(values):
    return len(set(values))


@msc.export("list[float]")
def ordered(values):
    return sorted(values)


@msc.export("f64[?]")
def listed(x):
    return x in [x]


@msc.export("int")
def copied(n):
    return copy.deepcopy([[0] * n] * n)
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("limits") / "limits.py"
    path.write_text(MODEL)
    compilation = Compilation(path, Settings())
    return engines.on_vm(compilation.typed, compilation.exports)


@pytest.mark.parametrize(
    ("name", "argument", "cause"),
    [
        ("distinct", [math.nan, math.nan], "two NaNs"),
        ("ordered", [1.0, math.nan] * 32, "have no order"),
        ("listed", np.ones(2), "two equal arrays"),
        ("copied", 2, "same list twice"),
    ],
)
def test_the_refusal_names_its_cause(model, name, argument, cause):
    with pytest.raises(RuntimeError, match=cause):
        model[name](argument)
