"""Assembles PTX with NVIDIA's own `ptxas`."""

import importlib.metadata
import re
import subprocess
import sys

import pytest

needs_ptxas = pytest.mark.skipif(sys.platform != "linux", reason="NVIDIA has no ptxas for this system")


def spilling_kernels(ptx, folder):
    """The bytes that each kernel spills, for those that do."""
    ptxas = next(file for file in importlib.metadata.files("nvidia-cuda-nvcc-cu12") if file.name == "ptxas").locate()
    (folder / "kernels.ptx").write_text(ptx)
    done = subprocess.run([ptxas, "-v", "-arch=sm_80", "kernels.ptx"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    spills = dict(re.findall(r"properties for (\w+)\n.* (\d+) bytes spill stores", done.stderr))
    assert len(spills) == ptx.count(".entry ") > 0
    return {kernel: int(count) for kernel, count in spills.items() if count != "0"}
