"""Small forms of the sample networks are right on the emulator, wait for it rarely, and spill no register."""

import re
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest

import msc
from msc.driver import Compilation
from msc.settings import Settings
from tests.differential.runner import on_gpu
from tests.gpu.assembling import needs_ptxas, spilling_kernels
from tests.gpu.small_networks import WORDS, write_repository
from tests.gpu.test_runtime import cost

SAMPLES = Path(__file__).parents[2] / "samples"
rng = np.random.default_rng(0)
IMAGE = rng.standard_normal((1, 3, 16, 16), np.float32)
# The export, its arguments, and how often a call waits: for each new token, or else at its end.
CALLS = {
    "minilm": ("embed(i64[2, 19], i64[2, 19])", (rng.integers(WORDS, size=(2, 19)), np.tri(2, 19, 17, int)), 1),
    "vit": ("classify(f32[1, 3, 16, 16])", (IMAGE,), 1),
    "resnet18": ("classify(f32[1, 3, 16, 16])", (IMAGE,), 1),
    "distilgpt2": ("generate(i64[n], int)", (rng.integers(WORDS, size=5), 4), 4),
    "whisper": ("transcribe(f32[n], int)", (rng.standard_normal(5000, np.float32), 3), 3),
}


@pytest.fixture(scope="module", params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in CALLS])
def compilation(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    write_repository(request.param, folder)
    path = folder / f"{request.param}.py"
    path.write_text(re.sub(r"@msc\.export.*\n", "", (SAMPLES / path.name).read_text()))
    made = Compilation(path, Settings(CALLS[request.param][:1], "cuda-emulated"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(huggingface_hub, "hf_hub_download", lambda _, name: str(folder / name))
        assert made.analysis
    return made


def test_agrees_with_cpython(compilation, tmp_path):
    _, arguments, waits = CALLS[compilation.path.stem]
    ((name, function),) = compilation.analysis.functions.items()
    spent = cost(msc.load(compilation.write(tmp_path / "built")), name, *arguments)
    np.testing.assert_allclose(spent.result, function(*arguments), atol=2e-5, rtol=2e-5, strict=True)
    assert spent.waits == waits


def test_attention_is_fused(compilation):
    threads = [op.attributes.get("threads") for op in compilation.kernels.walk()]
    assert ("band" in threads) == (compilation.path.stem != "resnet18")


@needs_ptxas
def test_no_kernel_spills(compilation, tmp_path):
    real = on_gpu(compilation, "cuda")
    real.kernels = compilation.kernels
    assert spilling_kernels(real.ptx, tmp_path) == {}
