"""Whole models are right on the emulator, wait for it rarely, and assemble with no spill."""

import functools
import re

import pytest

import msc
from msc.driver import Compilation
from msc.settings import Settings
from tests.gpu.models import MODELS
from tests.gpu.test_runtime import cost
from tests.gpu.toolkit import faults_in, needs_toolkit, ptx_of


class Built:
    def __init__(self, name, folder):
        self.compilation = MODELS[name].compilation(folder, "cuda-emulated")
        self._artifact = self.compilation.write(folder / "built")

    def load(self):
        return msc.load(self._artifact)

    @functools.cached_property
    def ptx(self):
        return ptx_of(self.compilation)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return functools.cache(lambda name: Built(name, tmp_path_factory.mktemp(name)))


def on(*names):
    return pytest.mark.parametrize("name", [pytest.param(n, marks=pytest.mark.xdist_group(f"gpu {n}")) for n in names])


def usual_cost(built, call):
    """Once the weights are on the device, and the call's commands have been seen."""
    library = built.load()
    return [cost(library, *call) for _ in range(4)][-1]


def attribute(compilation, primitive, name):
    return [op.attributes.get(name) for op in compilation.kernels.walk() if op.primitive.name == primitive]


@on(*MODELS)
def test_agrees_with_cpython(build, name):
    library = build(name).load()
    for case in MODELS[name].cases(build(name).compilation):
        assert case.differences(getattr(library, case.name)) == [], case


@needs_toolkit
@on(*MODELS)
def test_the_ptx_is_sound(build, name, tmp_path):
    assert faults_in(build(name).ptx, tmp_path) == []


@on("minilm", "vit", "resnet18")
def test_a_forward_pass_is_one_graph(build, name):
    call = MODELS[name].calls[-1]
    spent = usual_cost(build(name), call)
    assert (spent.replays, spent.waits, spent.uploads, spent.downloads) == (1, 1, len(call) - 1, 1)


@on("distilgpt2", "whisper")
def test_generation_waits_once_for_each_token(build, name):
    spent = usual_cost(build(name), MODELS[name].calls[0])
    assert spent.waits == spent.downloads == spent.replays == len(spent.result) > 2


@on("minilm", "vit", "distilgpt2", "whisper", "narrow")
def test_attention_is_fused(build, name):
    assert "band" in attribute(build(name).compilation, "forall", "threads")


@on("learning")
def test_training_keeps_its_state_on_the_device(build, name):
    """The batch goes up. Down come the verdicts on the labels, and the two numbers whose ratio is the loss."""
    spent = usual_cost(build(name), MODELS[name].calls[0])
    assert spent.uploads == 2
    assert spent.downloads <= 4


@on("narrow")
def test_f32_takes_the_tensor_cores_only_under_fast_math(build, name):
    fast = build(name).compilation
    exact = Compilation(fast.path, Settings(target="cuda"), analysis=fast.analysis)
    assert attribute(fast, "contract", "cores") == ["f16", "bf16", "tf32", "f16", "f16"]
    assert attribute(exact, "contract", "cores") == ["f16", "bf16", None, "f16", "f16"]


@on("narrow")
def test_the_tensor_cores_instructions(build, name):
    assert set(re.findall(r"mma\.sync\.aligned\.(\S+)", build(name).ptx)) == {
        "m16n8k16.row.col.f32.f16.f16.f32",
        "m16n8k16.row.col.f32.bf16.bf16.f32",
        "m16n8k8.row.col.f32.tf32.tf32.f32",
    }
