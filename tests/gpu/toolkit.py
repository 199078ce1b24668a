"""NVIDIA's own tools, from its packages: `ptxas`, which assembles PTX, and the driver's header."""

import importlib.metadata
import re
import subprocess
import sys

import pytest

from tests.differential.runner import on_gpu

needs_toolkit = pytest.mark.skipif(sys.platform != "linux", reason="NVIDIA has no toolkit for this system")

_PACKAGES = {"ptxas": "nvidia-cuda-nvcc-cu12", "cuda.h": "nvidia-cuda-runtime-cu12"}
# ptxas may fuse arithmetic that names no rounding, and these modifiers give up bits. The emulator would do neither.
_INEXACT = re.compile(r"\b(?:add|sub|mul)\.f(?:16|32|64)\b|\w+\.(?:approx|full|ftz)\S*|\w+\.rn\.ftz\S*")


def toolkit_file(name):
    return next(file for file in importlib.metadata.files(_PACKAGES[name]) if file.name == name).locate()


def faults_in(ptx, folder, arch="sm_80"):
    """Assembles PTX, and lists the kernels that spill registers and the instructions that may round differently."""
    (folder / "kernels.ptx").write_text(ptx)
    command = [toolkit_file("ptxas"), "-v", f"-arch={arch}", "kernels.ptx"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    spills = dict(re.findall(r"properties for (\w+)\n.* (\d+) bytes spill stores", done.stderr))
    assert len(spills) == ptx.count(".entry ") > 0
    spilling = [f"{kernel} spills {count} bytes" for kernel, count in spills.items() if count != "0"]
    return spilling + sorted(set(_INEXACT.findall(ptx)))


def ptx_of(emulated):
    """For a real GPU, from the very schedules of an emulated compilation."""
    real = on_gpu(emulated, "cuda")
    real.kernels = emulated.kernels
    return real.ptx
