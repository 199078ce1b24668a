"""A small model, one build of it, and a way to run the command in this process."""

import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner

from msc.cli.main import main

MODEL = """
import numpy as np
import msc

TABLE = np.arange(100.0) ** 2

@msc.export("f32[n], float")
def scale(x, factor):
    return x * factor

@msc.export("f64[n]")
def clear(x):
    x[1:] = 0

@msc.export("f64[n], i64[m]")
def pick(x, at):
    return x[at] + TABLE[at]

@msc.export("int")
@msc.export("float")
def halve(n):
    print("halving", n)
    if n < 0:
        raise ValueError("negative")
    return n // 2
"""


def invoke(*words, status=0):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    assert "Traceback" not in result.output
    return result


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `msc WORD...` in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    return invoke


@pytest.fixture
def write(tmp_path):
    def write_model(source: str, name: str = "model.py") -> Path:
        path = tmp_path / name
        path.write_text(textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
        return path

    return write_model


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "small.py"
    path.write_text(MODEL)
    return path


@pytest.fixture(scope="session")
def artifact(model):
    invoke("build", model, "-o", model.parent / "built")
    return model.parent / "built"
