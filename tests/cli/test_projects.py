"""A bare `msc build` makes what [tool.msc] lists."""

import json
from pathlib import Path

import pytest

import msc
from msc.projects import read_project

PLAIN = "def double(x):\n    return x + x\n"


def test_a_bare_build_makes_them_all_from_any_folder_of_the_project(command, write, monkeypatch):
    write(PLAIN, "a.py")
    write('import msc\n@msc.export("int")\n' + PLAIN, "b.py")
    write('[tool.msc]\nstrip = true\nmodels = ["b.py", {path = "a.py", exports = ["double(float)"]}]', "pyproject.toml")
    Path("inner").mkdir()
    monkeypatch.chdir("inner")
    builds = json.loads(command("build", "--json").stdout)["builds"]
    assert [build["artifact"] for build in builds] == ["../dist/b", "../dist/a"]
    assert (msc.load("../dist/a").double(1.5), msc.load("../dist/b").double(2)) == (3, 4)
    assert not list(Path("../dist").rglob("*.ir"))


def test_each_target_has_its_folder_and_flags_override(command, write):
    write(PLAIN, "a.py")
    write('[tool.msc]\ntargets = ["x86_64-linux", "aarch64-macos"]\nmodels = ["a.py"]', "pyproject.toml")
    assert [str(job.output) for job in read_project(Path.cwd(), {})] == ["dist/x86_64-linux/a", "dist/aarch64-macos/a"]
    (job,) = read_project(Path.cwd(), {"target": "aarch64-macos", "strict": True}, Path("out"))
    assert (str(job.output), job.settings.target, job.settings.strict) == ("out/aarch64-macos/a", "aarch64-macos", True)


def test_the_flag_replaces_the_projects_output(command, write):
    write(PLAIN, "a.py")
    write('[tool.msc]\noutput = "built"\nquantize = "int8"\nmodels = ["a.py"]', "pyproject.toml")
    (usual,), (asked,) = read_project(Path.cwd(), {}), read_project(Path.cwd(), {}, Path("out"))
    assert (str(usual.output), str(asked.output), asked.settings.quantize) == ("built/a", "out/a", "int8")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "name a model"),
        ("tool = 3", "name a model"),
        ("[tool.msc", "can't read"),
        ("[tool.msc]", "needs a list of models"),
        ('[tool.msc]\nmodels = ["gone.py"]', "no such file"),
        ('[tool.msc]\nmodels = ["a.py"]\ntarget = "x"', "no key `target`"),
        ('[tool.msc]\nmodels = [{path = "a.py", exports = "f()"}]', "must be a list of strings"),
        ("[tool.msc]\nmodels = [{strip = true}]", "needs a `path`"),
        ('[tool.msc]\nmodels = ["a.py", "a.py"]', "would both go to"),
    ],
)
def test_mistakes_are_named(command, write, text, reason):
    write(PLAIN, "a.py")
    write(text, "pyproject.toml")
    assert reason in command("build", status=2).stderr
