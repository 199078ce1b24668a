"""The record that describes a target to scheduling and code generation."""

import platform
import sys
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Gpu:
    """`arch` is the oldest GPU that can run the kernels. An `emulated` one runs them on the CPU, with checks."""

    arch: str
    emulated: bool = False


@dataclass(frozen=True)
class Machine:
    """`tile` is the block of a product that stays in registers: rows, and vectors in each row."""

    target: str
    triple: str
    cpu: str
    features: tuple[str, ...]
    vector_bytes: int
    tile: tuple[int, int]
    l1_bytes: int = 32 << 10
    l2_bytes: int = 512 << 10
    gpu: Gpu | None = None


_TRIPLES = {
    "x86_64-linux": "x86_64-unknown-linux-gnu",
    "x86_64-linux-musl": "x86_64-unknown-linux-musl",
    "aarch64-linux": "aarch64-unknown-linux-gnu",
    "aarch64-macos": "arm64-apple-macosx11.0.0",
}
_GPU_TARGETS = ("cuda", "cuda-emulated")
_GPU_ARCHS = ("sm_80", "sm_86", "sm_89", "sm_90")
_X86_LEVELS = {
    "x86-64-v2": Machine("", "", "x86-64-v2", (), 16, (4, 2)),
    "x86-64-v3": Machine("", "", "x86-64-v3", ("avx2", "fma"), 32, (6, 2)),
    "x86-64-v4": Machine("", "", "x86-64-v4", ("avx2", "fma", "avx512f"), 64, (8, 2), l2_bytes=1 << 20),
}
_ARM_LEVELS = {"generic": Machine("", "", "generic", (), 16, (6, 4), l1_bytes=64 << 10)}


def host_target() -> str:
    if sys.platform == "darwin":
        return "aarch64-macos"
    return "aarch64-linux" if platform.machine() == "aarch64" else "x86_64-linux"


def _host_level() -> str:
    flags = set(Path("/proc/cpuinfo").read_text().split())
    if {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"} <= flags:
        return "x86-64-v4"
    return "x86-64-v3" if {"avx2", "fma"} <= flags else "x86-64-v2"


def machines_for(target: str | None, cpus: str | None, gpu_arch: str | None) -> list[Machine]:
    """One for each CPU of a list with commas, oldest first."""
    machines = {machine_for(target, cpu.strip(), gpu_arch) for cpu in (cpus or "").split(",")}
    return sorted(machines, key=lambda machine: [*_X86_LEVELS, *_ARM_LEVELS].index(machine.cpu))


def machine_for(target: str | None = None, cpu: str | None = None, gpu_arch: str | None = None) -> Machine:
    """Raises ValueError, with a message for the user, for a target or CPU that msc doesn't know."""
    if target in _GPU_TARGETS:
        if gpu_arch not in (None, *_GPU_ARCHS):
            raise ValueError(f"unknown GPU {gpu_arch!r}; choose from {', '.join(_GPU_ARCHS)}, which later ones run too")
        host = host_target() if target == "cuda-emulated" or sys.platform == "linux" else "x86_64-linux"
        return replace(machine_for(host, cpu), gpu=Gpu(gpu_arch or _GPU_ARCHS[0], emulated=target != "cuda"))
    if gpu_arch is not None:
        raise ValueError("--gpu-arch goes with --target cuda")
    target = target or host_target()
    if target not in _TRIPLES:
        raise ValueError(f"unknown target {target!r}; choose from {', '.join([*_TRIPLES, *_GPU_TARGETS])}")
    levels = _X86_LEVELS if target.startswith("x86") else _ARM_LEVELS
    if cpu == "native":
        if target.split("-")[0] != host_target().split("-")[0]:
            raise ValueError(f"--cpu native describes this machine, which can't run {target}")
        cpu = _host_level() if levels is _X86_LEVELS else None
    cpu = cpu or ("x86-64-v3" if levels is _X86_LEVELS else "generic")
    if cpu not in levels:
        raise ValueError(f"unknown CPU {cpu!r} for {target}; choose from {', '.join([*levels, 'native'])}")
    return replace(levels[cpu], target=target, triple=_TRIPLES[target])
