"""Measures the most arithmetic and memory traffic that this machine gives, with the instructions of a build's CPU."""

import ctypes
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from msc.passes.machine import Machine
from msc.runtime.linking import run_zig

_TRIES = 5
_ROUNDS = 1 << 22  # about 10 ms, next to which starting a thread takes no time
_BYTES_BEYOND_CACHES = 256 << 20


@dataclass(frozen=True)
class Peaks:
    """For each second, on all the threads together. The operations are in f32."""

    operations: float
    bytes: float
    threads: int


def measure_peaks(machine: Machine, threads: int) -> Peaks:
    library = _library(machine)
    cells = [np.zeros(machine.vector_bytes, np.float32) for _ in range(threads)]
    parts = np.array_split(np.full(_BYTES_BEYOND_CACHES // 4, 1, np.float32), threads)
    operations = _best_rate(library.multiply_and_add, _ROUNDS, cells)
    return Peaks(operations, _best_rate(library.read_through, parts[-1].nbytes, parts), threads)


def _library(machine: Machine) -> ctypes.CDLL:
    is_x86 = machine.target.startswith("x86")
    chains = 12 if is_x86 and machine.vector_bytes < 64 else 24  # of 16 or 32 registers
    flags = [f"-DVECTOR_BYTES={machine.vector_bytes}", f"-DCHAINS={chains}", "-ffp-contract=fast"]
    flags += [f"-mcpu={machine.cpu.replace('-', '_')}", "-mprefer-vector-width=512"] * is_x86
    source = {"peaks.c": Path(__file__).with_suffix(".c").read_bytes()}
    with tempfile.TemporaryDirectory(prefix="msc-") as folder:
        path = Path(folder, "peaks.so")
        path.write_bytes(run_zig(machine.target, ["-shared", *flags, *source], source, path.name))
        library = ctypes.CDLL(str(path))
    for loop in (library.multiply_and_add, library.read_through):
        loop.argtypes, loop.restype = (ctypes.c_int64, ctypes.c_void_p), ctypes.c_int64
    return library


def _best_rate(loop: Callable[[int, int], int], amount: int, arrays: Sequence[NDArray[np.float32]]) -> float:
    """Runs the loop on a thread for each array."""
    rates = []
    with ThreadPoolExecutor(len(arrays)) as pool:
        for _ in range(_TRIES):
            start = time.perf_counter()
            done = sum(pool.map(lambda array: loop(amount, array.ctypes.data), arrays))
            rates.append(done / (time.perf_counter() - start))
    return max(rates)
