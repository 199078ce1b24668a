"""Bad models, wrong usage and faults in msc each get their own exit status and a plain account."""

import json
import re
from pathlib import Path

import pytest

from msc.cli.rendering import render
from msc.compiler.codegen import lowering
from msc.compiler.diagnostics import Diagnostic, Location, Note
from msc.passes import pipeline

pytestmark = pytest.mark.xdist_group("cli")

MISSPELT = """
import msc

def inner(value):
    return valeu + 1

@msc.export("int")
def outer(n):
    return inner(n)
"""


def test_layout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.py").write_text("\ufeffdef f():\r\n\treturn '字' + wrong\r\n" + "\n" * 7 + "f()\n", encoding="utf-8")
    file = str(Path.cwd() / "m.py")
    notes = Note("called from here", Location(file, 10, 1, 4)), Note("by the way")
    assert render(Diagnostic("no good", Location(file, 2, 15, 20), notes, "do better")).plain == (
        "error: no good\n"
        "  --> m.py:2:15\n"
        "   |\n"
        " 2 |     return '字' + wrong\n"
        "   |                   ^^^^^\n"
        "note: called from here\n"
        "  --> m.py:10:1\n"
        "   |\n"
        "10 | f()\n"
        "   | ---\n"
        "   = note: by the way\n"
        "   = help: do better\n"
    )


def test_a_place_whose_file_is_gone():
    warning = Diagnostic("slow", Location("/gone.py", 3, 1), severity="warning")
    assert render(warning).plain == "warning: slow\n --> /gone.py:3:1\n"


def test_an_unknown_name_shows_the_line_the_calls_and_the_near_name(command, write):
    result = command("build", write(MISSPELT), status=1)
    for expected in ("model.py:4:12", "return valeu + 1", "^^^^^", "model.py:8:12", "return inner(n)"):
        assert expected in result.stderr
    assert re.search(r"did you mean .value.", result.stderr)
    assert not result.stdout
    assert not Path("dist/model").exists()


def test_errors_as_json(command, write):
    report = json.loads(command("check", write(MISSPELT), "--json", status=1).stdout)
    [diagnostic] = report["diagnostics"]
    assert (report["status"], diagnostic["severity"], diagnostic["location"]["line"]) == (1, "error", 4)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x = 1\ndef f(x:\n", "model.py:2:"),
        ("x = 1\ny = x / 0\n", "model.py:2:"),
        ("import sys\nsys.exit(0)\n", "model.py:2:"),
        ("import not_installed_anywhere\n", "not_installed_anywhere"),
        ("def f(x):\n    return open('data').read()\n", "model.py:2:"),
        ("import numpy as np\ndef f(x):\n    return x @ np.ones(4)\n", "model.py:3:"),
        ("def g(x):\n    return x\n", "f"),
    ],
    ids=["syntax", "raises", "exits", "import", "unsupported", "shape", "no function"],
)
def test_faults_in_the_model(command, write, source, expected):
    assert expected in command("build", write(source), "--export", "f(f64[3])", status=1).stderr


def test_a_failed_build_leaves_the_last_artifact(command, write):
    command("build", write(MISSPELT.replace("valeu", "value")))
    command("build", write(MISSPELT), status=1)
    assert command("run", "dist/model", "outer", 1).stdout == "2\n"


def test_a_folder_that_is_not_an_artifact_is_kept(command, model):
    Path("work").mkdir()
    Path("work/thesis.tex").write_text("precious")
    command("build", model, "-o", "work", status=2)
    command("inspect", "work", status=2)
    command("run", "work", "scale", status=2)
    assert [path.name for path in Path("work").iterdir()] == ["thesis.tex"]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("build --format egg", "wheel"),
        ("build --precision f8", "is not one of"),
        ("build --quantize int8 --precision f16", "give one of them"),
        ("bench --profile --artifact .", "needs a fresh build"),
        ("dump-ir --stage ptx", "goes with --target cuda"),
        ("build --gpu-arch sm_90", "goes with --target cuda"),
        ("build --target vax", "vax"),
        ("check --cpu abacus", "abacus"),
        ("build --export scale(f32[", "column"),
        ("dump-ir --stage cooked", "the stages are"),
        ("dump-ir --after nothing", "the passes are"),
        ("verify --triels 3", "--triels"),
    ],
)
def test_wrong_usage(command, model, words, expected):
    name, *flags = words.split()
    assert expected in command(name, model, *flags, status=2).stderr


@pytest.mark.parametrize(
    ("owner", "function", "stage"),
    [(pipeline, "run_passes", pipeline.TRANSFORM[0].name), (lowering, "emit_mlir", "mlir")],
)
def test_a_fault_in_msc_saves_the_ir(command, model, monkeypatch, tmp_path, owner, function, stage):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(owner, function, lambda *given: 1 // 0)
    errors = command("build", model, "--no-cache", status=3).stderr
    assert f"msc failed in {stage}: ZeroDivisionError" in errors
    ir, traceback = re.findall(r"saved (.*)", errors)
    assert Path(ir).read_text().startswith("msc ")
    assert "1 // 0" in Path(traceback).read_text()
    assert not Path("dist/small").exists()
