"""The kernels of the test programs assemble with no spill, and round as the emulator does."""

from pathlib import Path

import pytest

from msc.driver import Compilation
from msc.settings import Settings
from tests.differential.cases import find_programs, read_cases
from tests.gpu.toolkit import faults_in, needs_toolkit

pytestmark = needs_toolkit


@pytest.mark.parametrize("path", find_programs(Path(__file__).parents[1] / "programs" / "gpu"), ids=lambda p: p.stem)
def test_program(path, tmp_path):
    signatures = tuple(dict.fromkeys(case.signature for case in read_cases(path)))
    assert faults_in(Compilation(path, Settings(signatures, "cuda")).ptx, tmp_path) == []


def test_another_architecture_and_a_loose_instruction(tmp_path):
    (path := tmp_path / "model.py").write_text("def affine(x): return x * x + 1\n")
    ptx = Compilation(path, Settings(("affine(f32[n])",), "cuda", gpu_arch="sm_90")).ptx
    assert ".target sm_90" in ptx
    assert faults_in(ptx.replace("mul.rn.f32", "mul.f32"), tmp_path, "sm_90") == ["mul.f32"]
