"""Products in f16 and bf16 go to the tensor cores, and those in f32 only under --fast-math."""

import re
from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16

import msc
from msc.driver import Compilation
from msc.settings import Settings
from tests.differential.runner import on_gpu
from tests.gpu import narrow
from tests.gpu.assembling import needs_ptxas, spilling_kernels

pytestmark = pytest.mark.xdist_group("tensor cores")

rng = np.random.default_rng(0)


@pytest.fixture(scope="module")
def compilation():
    return Compilation(Path(narrow.__file__), Settings(target="cuda-emulated", fast_math=True))


@pytest.fixture(scope="module")
def model(compilation, tmp_path_factory):
    return msc.load(compilation.write(tmp_path_factory.mktemp("narrow") / "narrow"))


def whole_numbers(dtype, *shape):
    """Their sums are exact in any order, so that a misplaced element can't hide in the rounding."""
    return rng.integers(-5, 6, shape).astype(dtype)


def cores(compilation):
    return [op.attributes.get("cores") for op in compilation.kernels.walk() if op.primitive.name == "contract"]


def test_which_products_take_them(compilation):
    exact = Compilation(compilation.path, Settings(target="cuda"))
    exact.analysis = compilation.analysis
    assert cores(compilation) == ["f16", "bf16", "tf32", "f16", "f16"]
    assert cores(exact) == ["f16", "bf16", None, "f16", "f16"]


@pytest.mark.parametrize(
    ("batch", "rows", "depth", "columns"), [(1, 17, 131, 33), (1, 3, 0, 2), (96, 33, 9, 5), (64, 129, 33, 9)]
)
def test_f16_in_each_tiling(model, batch, rows, depth, columns):
    a, b = whole_numbers(np.float16, batch, rows, depth), whole_numbers(np.float16, batch, depth, columns)
    np.testing.assert_array_equal(model.halves(a, b), a @ b, strict=True)


@pytest.mark.parametrize("rows", [1, 19])
def test_bf16_with_weights(model, rows):
    x = whole_numbers(bfloat16, rows, 72)
    np.testing.assert_array_equal(model.dense(x), narrow.dense(x), strict=True)


def test_tf32_rounds_to_the_nearest(model):
    a, b = whole_numbers(np.float32, 20, 37), whole_numbers(np.float32, 37, 9)
    a[3, 36], a[4, 0], b[0] = np.uint32(0x7FFFFFFF).view(np.float32), np.inf, 1
    np.testing.assert_array_equal(model.singles(a * (1 - 2.0**-13), b), a @ b, strict=True)


def test_attention(model):
    x = rng.standard_normal((2, 21, 16)).astype(np.float16)
    np.testing.assert_allclose(model.attention(x), narrow.attention(x), atol=4e-3, strict=True)


@needs_ptxas
def test_the_instructions_assemble(compilation, tmp_path):
    ptx = on_gpu(compilation, "cuda").ptx
    assert set(re.findall(r"mma\.sync\.aligned\.(\S+)", ptx)) == {
        "m16n8k16.row.col.f32.f16.f16.f32",
        "m16n8k16.row.col.f32.bf16.bf16.f32",
        "m16n8k8.row.col.f32.tf32.tf32.f32",
    }
    assert spilling_kernels(ptx, tmp_path) == {}
