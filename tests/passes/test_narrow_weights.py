"""--quantize and --precision shrink the artifact, and compute exactly what the rounded weights would."""

import json
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import msc
from msc.comparison import Comparison
from msc.passes.quantizing import quantized
from msc.stored_ir import load_typed
from tests.passes.counting import loops

MODEL = """
import numpy as np
import msc

rng = np.random.default_rng(0)
WORDS, UP, DOWN = (rng.standard_normal(shape, np.float32) / 8 for shape in [(4099, 256), (256, 70), (256, 70)])
HUGE = np.full((256, 16), 1e5, np.float32)

@msc.export("i64[n]")
def f(ids):
    x = WORDS[ids]
    hidden = (DOWN @ np.tanh(x @ UP).T).T
    return hidden @ WORDS.T, x @ HUGE
"""
FLAGS = {"int8": {"quantize": "int8"}, "bf16": {"precision": "bf16"}, "f16": {"precision": "f16"}}
BYTES = {"int8": 1, "bf16": 2, "f16": 2}


def rounded(weights, kind, summed_axis):
    if kind != "int8":
        return weights.astype(ml_dtypes.bfloat16 if kind == "bf16" else np.float16).astype(np.float32)
    grouped = weights[:, :, None] if summed_axis else weights[None]
    return np.multiply(*quantized(grouped, np.abs(grouped).max(axis=1, keepdims=True))).reshape(weights.shape)


@pytest.mark.parametrize("kind", FLAGS)
def test_results_are_those_of_the_rounded_weights(tmp_path, kind):
    (tmp_path / "model.py").write_text(MODEL)
    exec(MODEL, plain := {})
    folder = msc.build(tmp_path / "model.py", tmp_path / "out", **FLAGS[kind])
    exact = plain["f"](np.arange(9))[0]
    for name, axis in [("WORDS", 1), ("UP", 0), ("DOWN", 1), *[("HUGE", 0)] * (kind != "f16")]:
        plain[name] = rounded(plain[name], kind, axis)
    built = msc.load(folder)
    for ids in (np.array([4098]), np.array([-1, 7]), np.arange(9), np.arange(0)):
        for got, expected in zip(built.f(ids), plain["f"](ids), strict=True):
            np.testing.assert_allclose(got, expected, atol=2e-6 * np.abs(expected).max(initial=0))
    assert 1e-5 < np.abs(built.f(np.arange(9))[0] - exact).max() < 0.03 * np.abs(exact).max()
    # The table is also the last product's weights, and neither it nor the stored IR needs a second copy.
    stored = sum(file.stat().st_size for file in folder.glob("*.safetensors"))
    assert stored < 1.1 * BYTES[kind] * plain["WORDS"].size
    assert max(array.data.nbytes for array in load_typed(folder)[0].globals.values()) == BYTES[kind] * 4099 * 256


@pytest.mark.parametrize("kind", ["bf16", "f16"])
def test_a_parameter_stays_wide_and_is_rounded_in_products(compiled, tmp_path, kind):
    source = """
    import msc
    W = msc.Parameter(np.random.default_rng(0).standard_normal((40, 24), np.float32), name="w")
    def f(x):
        return x @ W, W + 0
    """
    compilation = compiled("f32[n, 40]", source, precision=kind)
    weights, built = np.asarray(compilation.model.file.module.W), msc.load(compilation.write(tmp_path / "out"))
    for rows in (1, 40):
        product, whole = built.f(np.eye(rows, 40, dtype=np.float32))
        assert np.array_equal(product, rounded(weights, kind, 0)[:rows]) and np.array_equal(whole, weights)


def test_a_quantized_convolution_keeps_its_weights_narrow(compiled):
    source = """
    W = np.random.default_rng(0).standard_normal((32, 16, 3, 3), np.float32)
    def f(x):
        return np.einsum("hwcij,ocij->hwo", np.lib.stride_tricks.sliding_window_view(x, (3, 3), (0, 1)), W)
    """
    module = compiled("f32[30, 30, 16]", source, quantize="int8").kernels
    assert len(loops(module, "contract")) == 1
    assert sorted(array.data.nbytes for array in module.globals.values()) == [32 * 4, 32 * 16 * 9]


def test_scales_spare_the_members_that_hardly_vary():
    weights = np.random.default_rng(0).standard_normal((500, 256, 1), np.float32)
    weights[:, 5] = 1.5 + weights[:, 5] / 100
    errors = (np.multiply(*quantized(weights, np.abs(weights).max(axis=1, keepdims=True))) - weights).std(axis=(0, 2))
    assert errors[5] < np.median(errors) / 5 and np.median(errors) < 1.2 * 3 / 127 / 12**0.5


def test_verify_reports_the_error(tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    command = [sys.executable, "-m", "msc", "verify", "model.py", "f", "[1, 2, 3]", "--quantize", "int8", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert 1e-3 < json.loads(done.stdout)["exports"][0]["error"] < 0.05


def test_the_error_of_narrow_weights_is_judged_by_the_largest_element():
    expected, got = np.array([0.0, 0.0, 0.0, 50.0]), np.array([0.5, 0.0, 0.0, 50.0])
    assert list(Comparison(tolerance=0.2).of_values("result", got, expected))
    assert not list(Comparison(tolerance=0.2, by_largest=True).of_values("result", got, expected))
