"""Cells in compiled code, and the names that a build gives to their parameters."""

import textwrap
from pathlib import Path

import pytest

from msc.compiler.diagnostics import ModelError
from msc.compiler.frontend.analysis import analyse
from tests.nn.agreement import differences_in

HEADER = "import numpy as np\nfrom msc import Parameter, nn\n"


def parameters_of(folder, source):
    (folder / "model.py").write_text(HEADER + textwrap.dedent(source))
    module = analyse(folder / "model.py", ["f(f32[2])"]).module
    return {array.parameter.name: array.parameter.shape for array in module.globals.values() if array.parameter}


def test_agrees_with_cpython(tmp_path):
    assert differences_in(Path(__file__).parent / "programs" / "cells.py", tmp_path) == []


def test_names_are_paths_from_the_globals(tmp_path):
    source = """
        encoder, decoder = nn.Dense(2, 3, has_bias=False), nn.SequentialCell(nn.Dense(3, 2))
        optimizer = nn.SGD(decoder.trainable_params(), momentum=0.9)
        table = {"rows": [Parameter(np.ones(2)), Parameter(1.0, name="gain")]}
        alias, unused = encoder.weight, Parameter(0.0)

        def make():
            hidden = Parameter(np.ones(1))
            return lambda x: x + hidden

        shift = make()

        def f(x):
            return shift(decoder(encoder(x))) * table["rows"][0] * table["rows"][1], alias.T, optimizer.accum[1]
    """
    assert parameters_of(tmp_path, source) == {
        "encoder.weight": (3, 2),
        "decoder.0.weight": (2, 3),
        "decoder.0.bias": (2,),
        "optimizer.accum.0.bias": (2,),
        "table.rows.0": (2,),
        "gain": (),
        "shift.hidden": (1,),
    }


def test_a_clash_shows_both(tmp_path):
    source = """
        a, b = Parameter(1.0, name="w"), Parameter(2.0, name="w")

        def f(x):
            y = x * a
            return y * b
    """
    with pytest.raises(ModelError, match="named `w`: `a` and `b`") as refusal:
        parameters_of(tmp_path, source)
    (diagnostic,) = refusal.value.diagnostics
    assert (diagnostic.notes[0].location.line, diagnostic.location.line) == (7, 8)


def test_compiled_code_cannot_swap_parts(tmp_path):
    source = """
        net, other = nn.Dense(2, 2), nn.Dense(2, 2)

        def f(x):
            net.weight = other.weight
    """
    with pytest.raises(ModelError, match="can't give a Cell other parts"):
        parameters_of(tmp_path, source)


@pytest.mark.parametrize("call", ["Parameter(x)", "nn.Dense(2, 2)(x)"])
def test_compiled_code_cannot_make_parameters(tmp_path, call):
    with pytest.raises(ModelError, match="can't make a Parameter"):
        parameters_of(tmp_path, f"def f(x):\n    return {call}\n")


def test_every_import_starts_from_the_same_values(tmp_path):
    (tmp_path / "model.py").write_text(HEADER + "a, b = nn.Dense(2, 2), nn.Dense(2, 2)\n")
    first, second = (analyse(tmp_path / "model.py", ["a(f32[2])"]).python_module for _ in range(2))
    assert first.a.weight.tolist() == second.a.weight.tolist() != first.b.weight.tolist()
