"""msc run, verify and bench."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest

from msc.cli.arguments import read_arguments
from msc.compiler.ir.parser import parse_module
from msc.compiler.ir.printer import print_module
from msc.compiler.primitives.table import PRIMITIVES
from msc.passes import pipeline
from msc.runtime.signatures import parse_types

pytestmark = pytest.mark.xdist_group("cli")


@pytest.mark.parametrize("engine", ["native", "vm", "python"])
def test_each_engine(command, model, engine):
    assert command("run", model, "scale", "[1, 2]", -3, "--engine", engine).stdout == "[-3. -6.]\n"
    assert "ValueError: negative" in command("run", model, "halve", -1, "--engine", engine, status=1).stderr


def test_files_in_and_out(command, artifact):
    np.save("x.npy", np.float32([1, 2]))
    command("run", artifact, "scale", "x.npy", 0.5, "--save", "y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), np.float32([0.5, 1]), strict=True)


def test_changed_arguments_are_shown(command, artifact):
    assert command("run", artifact, "clear", "[1, 2]").stdout == "argument 1 is now\n[1. 0.]\n"


def test_native_output_comes_before_the_result(artifact):
    words = [sys.executable, "-m", "msc", "run", artifact, "halve", "7.0"]
    assert subprocess.run(words, capture_output=True, text=True, check=True).stdout == "halving 7.0\n3.0\n"
    report = json.loads(subprocess.run([*words, "--json"], capture_output=True, check=True).stdout)
    assert (report["printed"], report["result"]) == ("halving 7.0\n", 3.0)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["scael"], "did you mean `scale`"),
        (["scale", "[1]"], "factor"),
        (["scale", "[[1]]", "1"], "x"),
        (["scale", "f64.npy", "1"], "float64"),
        (["scale", "absent.npy", "1"], "absent.npy"),
        (["scale", "objects.npy", "1"], "not a .npy file of numbers"),
        (["pick", "[1]", "[0.5]"], "pick"),
    ],
)
def test_wrong_arguments(command, artifact, words, expected):
    np.save("f64.npy", np.ones(2))
    np.save("objects.npy", np.ones(2, object))
    assert expected in command("run", artifact, *words, status=2).stderr


def test_ctrl_c_ends_an_endless_loop(write):
    model = write("def spin(n):\n    print('started', flush=True)\n    while n:\n        n |= 1\n")
    words = [sys.executable, "-m", "msc", "run", model, "spin", "1", "--export", "spin(int)"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "started\n"
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == -signal.SIGINT
        finally:
            process.kill()


def test_literals_take_the_types_of_the_signature():
    types = parse_types("u8[n], f32, str, (float, list[i32[?]]), {w: f64[]}, int | None")
    words = ["[1, 255]", "-inf", "12", "(1, [[2]])", "{'w': nan}", "None"]
    assert repr(read_arguments(words, [types])) == (
        "(array([  1, 255], dtype=uint8), np.float32(-inf), '12', (1.0, [array([2], dtype=int32)]), "
        "{'w': array(nan)}, None)"
    )


def test_verify_generates_indices_that_are_in_range(command, model):
    report = json.loads(command("verify", model, "--json").stdout)
    assert [(each["agrees"], each["inputs"], each["raised"]) for each in report["exports"][:3]] == [(True, 12, 0)] * 3


def test_verify_fails_if_every_input_only_raised(command, model, artifact):
    assert "only raised" in command("verify", model, "--artifact", artifact, "halve", -4, status=1).stderr
    assert "agrees with CPython" in command("verify", model, "--artifact", artifact, "halve", 4).stdout


def test_inputs_that_cannot_be_generated(command, model, artifact):
    assert "can't generate" in command("verify", model, "--artifact", artifact, "--size", 10**20, status=2).stderr


def test_verify_catches_a_stale_artifact(command, write, model, artifact):
    edited = write(model.read_text().replace("x[1:] = 0", "x[2:] = 0"))
    result = command("verify", edited, "--artifact", artifact, status=1)
    assert "was not built from this version" in result.stderr
    assert "argument 1[1] is 0.0" in result.stderr
    assert result.stdout.count("agrees with CPython") == 4


def test_verify_keeps_state_and_random_weights_in_step(command, write):
    source = """
        import numpy as np
        TOTAL = np.random.rand(3)
        def add(x):
            TOTAL[:] += x
            return TOTAL.copy()
    """
    command("verify", write(source), "--export", "add(f64[3])")


def test_bisect_names_the_pass_that_broke_the_result(command, write, monkeypatch):
    guilty, run_passes = pipeline.OPTIMIZE[-1], pipeline.run_passes

    def sabotaged(module, passes, options, verifying):
        module = run_passes(module, passes, options)
        if passes[0] is guilty:
            return parse_module(print_module(module).replace("1.25", "1.75"), PRIMITIVES)
        return module

    monkeypatch.setattr(pipeline, "run_passes", sabotaged)
    model = write("def f(x):\n    return x + 1.25\n")
    assert f"pass `{guilty.name}`" in command("verify", model, "--export", "f(float)", "--bisect", status=1).stderr


def test_bench_times_each_signature(command, model, artifact):
    report = json.loads(command("bench", model, "--artifact", artifact, "--seconds", 0, "--size", 9, "--json").stdout)
    assert len(report["timings"]) == 5
    assert report["timings"][1]["call"] == "clear(float64[9])"
    assert all(timing["python_seconds"] > 0 and timing["native_seconds"] > 0 for timing in report["timings"])


def test_bench_refuses_to_time_a_wrong_build(command, write, model, artifact):
    edited = write(model.read_text().replace("x * factor", "x / factor"))
    assert "differs from CPython" in command("bench", edited, "--artifact", artifact, status=1).stderr


PROFILED = """
import numpy as np
import msc

def depth(n):
    return 0 if n == 0 else 1 + depth(n - 1)

@msc.export("f64[n, n], int")
def work(x, steps):
    for _ in range(steps):
        x = np.tanh(x @ x)
    if steps < 0:
        x = np.cumsum(x, axis=0)
    return x, depth(steps)
"""


def test_a_profile_has_the_lines_that_ran(command, write):
    path = write(PROFILED)
    np.save("x.npy", np.eye(40))
    [timing] = json.loads(command("bench", path, "work", "x.npy", 3, "--profile", "--seconds", 0, "--json").stdout)[
        "timings"
    ]
    lines = {entry["line"] for entry in timing["lines"]}
    assert {entry["file"] for entry in timing["lines"]} == {str(path)}
    assert {5, 10} <= lines
    assert 12 not in lines
    assert (
        "model.py:10  x = np.tanh(x @ x)"
        in command("bench", path, "work", "x.npy", 3, "--profile", "--seconds", 0).stdout
    )


KERNELS = """
import numpy as np
import msc

W = np.linspace(-1, 1, 64 * 96, dtype=np.float32).reshape(64, 96)

@msc.export("f32[n, 64], f64[p], f64[q]")
def work(x, y, z):
    product = x @ W
    return product, y * y + 0.125, z * z + 0.125
"""


def test_a_profile_counts_the_work_of_each_kernel(command, write):
    path = write(KERNELS)
    np.save("x.npy", np.ones((50, 64), np.float32))
    np.save("y.npy", np.zeros(30000))
    words = ("bench", path, "work", "x.npy", "y.npy", "y.npy", "--profile", "--seconds", 0, "--json")
    [timing] = json.loads(command(*words).stdout)["timings"]
    product, loop = sorted(timing["kernels"], key=lambda kernel: kernel["line"])

    def work(kernel):
        amounts = (round(kernel[kind]["per_second"] * kernel["seconds"]) for kind in ("operations", "bytes"))
        return kernel["shape"], kernel["launches"], *amounts

    assert work(product) == ("product ?x96x64", 1, 2 * 50 * 96 * 64, 4 * (50 * 64 + 64 * 96 + 50 * 96))
    assert work(loop) == ("loop ?", 2, 2 * 2 * 30000, 2 * 2 * 8 * 30000)
    for kernel, peak in ((product, timing["peaks"]["operations"]), (loop, timing["peaks"]["operations"] / 2)):
        assert kernel["operations"]["of_peak"] == pytest.approx(kernel["operations"]["per_second"] / peak)
