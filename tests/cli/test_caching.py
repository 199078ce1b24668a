"""The cache of whole artifacts notices every change, and builds are reproducible."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import msc
from msc import build_cache
from msc.runtime.cache import cache_folder, evict

MODEL = """
import os
from pathlib import Path
import numpy as np
import msc
from beside import offset

class Net:
    def __init__(self):
        self.w = np.load(Path(__file__).with_name("w.npy"))
        self.gain = float(os.environ["GAIN"])

net = Net()

@msc.export("f32[n]")
def f(x):
    return (x / np.sqrt(4)).sum() * net.w[1] * net.gain + offset()
"""


@pytest.fixture
def project(write, tmp_path, monkeypatch):
    """Has its own cache of artifacts, but shares the compiled runtime."""
    monkeypatch.setattr(build_cache, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setenv("GAIN", "1")
    write("def offset():\n    return 0\n", "beside.py")
    np.save(tmp_path / "w.npy", np.arange(3.0))
    return write(MODEL)


def test_only_a_change_is_analysed(command, project, write, monkeypatch):
    def build(*flags):
        report = json.loads(command("build", project, "--timings", "--json", *flags).stdout)
        assert report["exports"] == ["f(x: f32[n]) -> f64"] and len(report["diagnostics"]) == 1
        return msc.load("dist/model").f(np.ones(2, np.float32)), "analysis" in report["timings"]

    assert build() == (1, True)
    shutil.rmtree("dist")
    assert build() == (1, False)
    np.save("w.npy", np.arange(3.0) * 2)
    assert build() == (2, True)
    monkeypatch.setenv("GAIN", "3")
    assert build() == (6, True)
    write("def offset():\n    return 1\n", "beside.py")
    assert build() == (7, True)
    assert [build("--strip"), build("--no-cache"), build()] == [(7, True), (7, True), (7, False)]
    for library in Path("cache").rglob("libmodel.so"):
        library.write_bytes(library.read_bytes()[:-9])
    assert [build(), build()] == [(7, True), (7, False)]
    monkeypatch.setattr(build_cache, "_own_digest", lambda: "another msc")
    assert build() == (7, True)


def test_what_has_no_source_of_its_own_is_noticed_too(command, project, write):
    source = (
        "import os, numpy as np\np = np.poly1d([float(os.environ['GAIN']), 0])\ndef f(x):\n    return p.coeffs[0]\n"
    )
    for gain in ("1.00000000001", "1.00000000002"):
        os.environ["GAIN"] = gain
        command("build", write(source), "--export", "f(float)")
        assert msc.load("dist/model").f(0.0) == float(gain)


def test_a_constexpr_function_runs_in_every_build(command, project, write):
    source = (
        "import msc\n@msc.constexpr\ndef read():\n    return int(open('n.txt').read())\ndef f():\n    return read()\n"
    )
    for number in (1, 2):
        write(str(number), "n.txt")
        command("build", write(source), "--export", "f()")
        assert msc.load("dist/model").f() == number


def test_concurrent_builds_in_any_folder_give_the_same_bytes(project, tmp_path):
    other = tmp_path / "else where"
    other.mkdir()
    for name in ("model.py", "beside.py", "w.npy"):
        shutil.copy(tmp_path / name, other)
    runs = [(tmp_path, "a"), (tmp_path, "b"), (other, "c", "--no-cache")]
    builds = [
        subprocess.Popen(
            [sys.executable, "-m", "msc", "build", "model.py", "-o", tmp_path / output, *flags],
            cwd=folder,
            env=os.environ | {"PYTHONHASHSEED": str(seed), "MSC_CACHE_DIR": str(cache_folder())},
        )
        for seed, (folder, output, *flags) in enumerate(runs)
    ]
    assert [build.wait() for build in builds] == [0, 0, 0]
    first, second, third = ({file.name: file.read_bytes() for file in (tmp_path / o).iterdir()} for o in "abc")
    assert first == second == third


def test_bytecode_is_kept_in_the_cache_if_python_may_not_write_it(tmp_path):
    (tmp_path / "mlir").mkdir()  # stands for the packages whose bytecode is kept
    (tmp_path / "mlir" / "__init__.py").touch()
    code = """if True:
        import contextlib, msc.cli.main, msc.cli.starting
        msc.cli.starting._KEPT_ENTRIES = 9
        with contextlib.suppress(SystemExit):
            msc.cli.main.run_process()
        import mlir.part
    """

    def run(number):
        (tmp_path / "mlir" / "part.py").write_text(f"print({number})")
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "MSC_CACHE_DIR": str(tmp_path)}
        words = [sys.executable, "-c", code, "--version"]
        assert subprocess.check_output(words, cwd=tmp_path, env=environment, text=True).endswith(f"\n{number}\n")
        return list((tmp_path / "bytecode").iterdir())

    assert run(1)
    for entry in run(2):
        entry.write_bytes(entry.read_bytes()[:-5])
    for stale in range(20):
        (tmp_path / "bytecode" / str(stale)).touch()
    assert len(run(2)) == 9


def test_the_cache_is_bounded_in_bytes(tmp_path):
    for age in range(5):
        (entry := tmp_path / str(age)).mkdir()
        (entry / "weights").write_bytes(bytes(1_000_000))
        os.utime(entry, (0, 100 - age))
    evict(tmp_path, 4, 2_500_000)
    assert sorted(os.listdir(tmp_path)) == ["0", "1"]
