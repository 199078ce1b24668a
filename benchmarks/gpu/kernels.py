"""Times the NumPy kernels on a GPU beside CuPy and JAX, with every engine's arrays already on the device.

    python -m benchmarks.gpu.kernels --build dist/kernels    # anywhere
    python -m benchmarks.gpu.kernels dist/kernels            # where the GPU is

Results are checked against the plain source's first. The engines then take turns, and a figure is a median.
"""

import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import msc
from benchmarks.gpu import harness
from benchmarks.programs import Answer, Program, as_arrays, programs
from benchmarks.trial import Trial

ROUNDS = 9
PEERS = ("cupy", "jax")
KERNELS = [program for program in programs() if program.suite == "kernels"]
# The source of these takes thousands of tiny steps, each a launch for CuPy. JAX has ports of them.
STEPWISE = {"conv2d", "gram_schmidt", "spmv", "viterbi"}
# These are one long chain of scalar steps in every port, and no work for a GPU. msc runs them on the host.
SEQUENTIAL = {"alignment", "cholesky", "kalman", "lorenz"}


def on_cupy_arrays(program: Program, function: Callable[..., Any]) -> Trial:
    import cupy

    arguments = [cupy.asarray(each) if isinstance(each, np.ndarray) else each for each in program.arguments()]
    originals = [(each, each.copy()) for each in arguments if isinstance(each, cupy.ndarray)]

    def call() -> Any:
        results = function(*arguments)
        cupy.cuda.runtime.deviceSynchronize()
        return results if isinstance(results, tuple) else (results,)

    def restore() -> None:
        for array, original in originals:
            array[...] = original
        cupy.cuda.runtime.deviceSynchronize()

    results = [cupy.from_dlpack(each).get() if hasattr(each, "__dlpack__") else each for each in call()]
    changed = [array.get() for array, original in originals if not cupy.array_equal(array, original)]
    return Trial(call, lambda: Answer(changed + as_arrays(tuple(results))), restore)


def with_cupy(program: Program) -> Trial:
    """The plain source, with CuPy in NumPy's place."""
    import cupy

    names: dict[str, Any] = {}
    exec(compile(program.path.read_text(), program.path, "exec"), names)
    names["np"] = cupy
    return on_cupy_arrays(program, names[program.name])


def with_jax(program: Program) -> Trial:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    from benchmarks.peers import jax_ports

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_default_matmul_precision", "highest")
    arguments = [jax.device_put(each) if isinstance(each, np.ndarray) else each for each in program.arguments()]
    static = [position for position, each in enumerate(arguments) if not isinstance(each, jax.Array)]
    function = jax.jit(getattr(jax_ports, program.name), static_argnums=static)
    return Trial(lambda: jax.block_until_ready(function(*arguments)), lambda: Answer(as_arrays(function(*arguments))))


def timed(trial: Trial) -> float:
    trial.restore()
    start = time.perf_counter()
    trial.call()
    return time.perf_counter() - start


def contest(program: Program, folder: Path, peers: list[str]) -> dict[str, float]:
    ours = getattr(harness.load(folder / program.name), program.name)
    setups = {"msc": lambda program: on_cupy_arrays(program, ours), "cupy": with_cupy, "jax": with_jax}
    trials = {}
    for name in ("msc", *(peer for peer in peers if peer != "cupy" or program.name not in STEPWISE)):
        try:
            trial = setups[name](program)
            fault = trial.answer().difference(program.expected())
        except (TypeError, ValueError, AttributeError, NotImplementedError) as error:
            fault = repr(error)[:100]
        if fault:
            print(f"{program}: {name} fails: {fault}")
        else:
            trials[name] = trial
    rounds = [[timed(trial) for trial in trials.values()] for _ in range(ROUNDS)]
    return dict(zip(trials, np.median(rounds, axis=0)))


def build(folder: Path, target: str) -> None:
    for program in KERNELS:
        msc.build(program.path, folder / program.name, target=target, strip=True)


def run(folder: Path, peers: list[str]) -> bool:
    ratios, is_right = [], True
    for program in KERNELS:
        times = contest(program, folder, [] if program.name in SEQUENTIAL else peers)
        is_right &= "msc" in times
        if ratio := harness.report(program.name, times):
            ratios.append(ratio)
    if ratios:
        print(f"geometric mean of {len(ratios)}: {statistics.geometric_mean(ratios):.2f}")
    return is_right


if __name__ == "__main__":
    harness.command(__doc__, build, run, PEERS)
