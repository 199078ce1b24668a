"""msc build, check, dump-ir and inspect, on input that is right."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import llvm
import numpy as np
import pytest

import msc
from msc.compiler.codegen import toolchain
from msc.compiler.ir.parser import parse_module
from msc.compiler.ir.verifier import verify
from msc.compiler.primitives.table import PRIMITIVES
from msc.passes.pipeline import OPTIMIZE

pytestmark = pytest.mark.xdist_group("cli")

PLAIN = "def double(x):\n    return x + x\n"
DOUBLE = ("--export", "double(f64[n])")


@pytest.mark.parametrize("code", ["import msc", "from msc.cli.main import main; main(['--help'], standalone_mode=0)"])
def test_starting_imports_nothing_heavy(code):
    listing = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True, check=True).stdout.split()
    assert "msc" in loaded
    assert not {"numpy", "rich", "mlir", "msc.compiler", "msc.runtime"} & set(loaded)


def test_build_goes_to_dist_and_can_be_moved(command, write):
    output = command("build", write(PLAIN, "plain.py"), *DOUBLE).stdout
    assert "dist/plain" in output
    assert "double(x: f64[n]) -> f64[" in output
    assert Path("dist/plain/plain.ir").exists()
    assert Path("dist/plain/libplain.so").stat().st_size < 100_000
    shutil.move("dist/plain", "moved")
    assert msc.load("moved").double(np.arange(3.0)).tolist() == [0, 2, 4]


def test_build_from_python_and_strip(write, tmp_path):
    built = msc.build(write(PLAIN), tmp_path / "out", exports=["double(int)"], strip=True)
    assert msc.load(built).double(21) == 42
    assert not list(built.glob("*.ir"))


def test_the_cache_serves_the_same_code_with_new_weights(command, write, monkeypatch):
    entries = {}  # The real cache would remember the last run of this test.
    monkeypatch.setattr("msc.driver.cached", lambda key, make, _: entries.get(key) or entries.setdefault(key, make()))
    compiled, to_object = [], toolchain.to_object
    monkeypatch.setattr(toolchain, "to_object", lambda *given: compiled.append(1) or to_object(*given))

    def build(name, weight, operator, *flags):
        source = f"import numpy as np\nW = np.arange(999.0) * {weight}\ndef f(i):\n    return W[i] {operator} 1\n"
        command("build", write(source), "--export", "f(int)", "-o", name, *flags)
        return msc.load(name).f(2), len(compiled)

    assert build("first", 2, "+") == (5, 1)
    assert build("retrained", 3, "+") == (7, 1)
    assert build("edited", 3, "-") == (5, 2)
    assert build("uncached", 3, "-", "--no-cache") == (5, 3)


def test_check_prints_each_signature_and_builds_nothing(command, model):
    lines = command("check", model).stdout.splitlines()
    assert "halve(n: int) -> int" in lines
    assert "clear(x: f64[n]) -> None" in lines
    assert json.loads(command("check", model, "--json").stdout) == {"status": 0, "exports": lines, "diagnostics": []}
    assert not Path("dist").exists()


@pytest.mark.parametrize(
    "flags", [["--stage", "typed"], [], ["--stage", "kernels"], ["--after", OPTIMIZE[0].name]], ids=str
)
def test_dumped_ir_parses_even_if_the_model_prints(command, write, flags):
    result = command("dump-ir", write(f"print('loading')\n{PLAIN}"), *DOUBLE, *flags)
    verify(parse_module(result.stdout, PRIMITIVES))
    assert "loading" in result.stderr


def test_dumped_mlir_parses(command, write):
    from mlir import ir

    with ir.Context():
        assert ir.Module.parse(command("dump-ir", write(PLAIN), *DOUBLE, "--stage", "mlir").stdout).operation.verify()


def test_dumped_llvm_and_assembly_suit_their_tools(command, write):
    opt = Path(next(iter(llvm.__path__)), "bin", "opt")
    for stage, tool in {
        "llvm": [opt, "-passes=verify", "-disable-output"],
        "asm": [sys.executable, "-m", "ziglang", "clang", "-c", "-x", "assembler", "-", "-o", "model.o"],
    }.items():
        text = command("dump-ir", write(PLAIN), *DOUBLE, "--stage", stage).stdout
        assert "msc_fn_" in text
        subprocess.run(tool, input=text, text=True, check=True)


def test_inspect(command, artifact):
    text = command("inspect", artifact).stdout
    for expected in ("scale(x: f32[n], factor: float)", "libsmall", "small.py", "target"):
        assert expected in text
    assert len(json.loads(command("inspect", artifact, "--json").stdout)["exports"]) == 5
