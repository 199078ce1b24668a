"""Each way to run the suite's programs. The peers have fast math and no bounds checks; msc has its defaults.

Imports are local because each engine runs in a process of its own.
"""

import functools
import importlib
import inspect
import os
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType

import numpy as np

from benchmarks.contest import Setup, Trial
from benchmarks.programs import CACHE, FOLDER, Answer, Program, as_arrays, digest

Engine = Callable[[Program], Trial | None]

LOOPS = sorted((FOLDER / "peers" / "loops").glob("[a-z]*.py"))
PYTHRAN_FLAGS = ("-O3", "-march=native", "-ffast-math", "-fopenmp", "-DUSE_XSIMD", "-DNDEBUG", "-w")
PYTHRAN_FLAGS += ("--config", "compiler.blas=scipy-openblas")
XSIMD_FLAGS = tuple(flag for flag in PYTHRAN_FLAGS if flag != "-ffast-math")  # xsimd's formulas need exact rounding.


def with_msc(artifacts: Path) -> Engine:
    import msc

    def trial(program: Program) -> Trial | None:
        if not (artifacts / program.name).exists():
            return None
        built = msc.load(artifacts / program.name)
        return program.trial(getattr(built, program.name), lambda: built.__msc__.statistics().peak_bytes)

    return trial


def with_numpy() -> Engine:
    from benchmarks.peers import numpy_ports

    return lambda program: program.trial(getattr(numpy_ports, program.name, None) or program.function())


def with_numba(parallel: bool) -> Engine:
    os.environ["NUMBA_CACHE_DIR"] = str(CACHE / f"numba-{parallel=}")  # Its cache doesn't tell the two apart.
    import numba

    @functools.cache
    def jitted(path: Path) -> ModuleType:
        module = importlib.import_module(f"benchmarks.peers.loops.{path.stem}")
        functions = dict(inspect.getmembers(module, inspect.isfunction))
        # Numba crashes on loading a recursive function from its cache.
        cache = not any(name in function.__code__.co_names for name, function in functions.items())
        for name, function in functions.items():
            threaded = parallel and "prange" in function.__code__.co_names
            options = {"parallel": threaded, "cache": cache, "forceinline": not threaded and cache}
            setattr(module, name, numba.njit(function, fastmath=True, error_model="numpy", **options))
        return module

    def has_prange(module: ModuleType, name: str) -> bool:
        function = getattr(getattr(module, name, None), "py_func", None)
        names = set(function.__code__.co_names) - {name} if function else set()
        return "prange" in names or any(has_prange(module, other) for other in names)

    def trial(program: Program) -> Trial | None:
        module = jitted(next(path for path in LOOPS if f"def {program.name}(" in path.read_text()))
        if parallel and not has_prange(module, program.name):
            return None
        return program.trial(getattr(module, program.name))

    return trial


def with_jax() -> Engine:
    from benchmarks.peers import jax_ports

    return jax_engine(jax_ports)


def configured_jax(x64: bool) -> ModuleType:
    import jax

    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", x64)
    jax.config.update("jax_compilation_cache_dir", str(CACHE / "jax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    return jax


def jax_engine(ports: ModuleType) -> Engine:
    jax = configured_jax(x64=True)

    def trial(program: Program) -> Trial | None:
        if not hasattr(ports, program.name):
            return None
        given = program.arguments()
        static = [position for position, each in enumerate(given) if not isinstance(each, np.ndarray | tuple)]
        arguments = [each if position in static else jax.device_put(each) for position, each in enumerate(given)]
        function = jax.jit(getattr(ports, program.name), static_argnums=static)
        return Trial(
            lambda: jax.block_until_ready(function(*arguments)), lambda: Answer(as_arrays(function(*arguments)))
        )

    return trial


def with_pythran(paths: Sequence[Path], flags: Sequence[str]) -> Engine:
    import scipy_openblas64  # noqa: F401 (it loads the library that Pythran's products are linked with)

    sys.path.append(str(CACHE / "pythran"))

    def trial(program: Program) -> Trial | None:
        path = next((path for path in paths if f"# pythran export {program.name}(" in path.read_text()), None)
        return path and program.trial(getattr(_pythran_module(path, flags), program.name))

    return trial


def setups(artifacts: Path) -> dict[str, Setup]:
    return {
        "msc": functools.partial(with_msc, artifacts),
        "numpy": with_numpy,
        "numba": functools.partial(with_numba, parallel=False),
        "numba-parallel": functools.partial(with_numba, parallel=True),
        "jax": with_jax,
        "pythran": functools.partial(with_pythran, LOOPS, PYTHRAN_FLAGS),
        "pythran-xsimd": functools.partial(with_pythran, [FOLDER / "peers" / "pythran_arrays.py"], XSIMD_FLAGS),
    }


def _pythran_module(path: Path, flags: Sequence[str]) -> ModuleType:
    from importlib.metadata import version

    source = path.read_text().replace("from numba import prange\n", "").replace("prange(", "range(")
    source = re.sub(r"# (omp|pythran) ", r"#\1 ", source)
    copy = CACHE / "pythran" / f"{path.stem}_{digest(source, version('pythran'), *flags)}.py"
    if not copy.with_suffix(".so").exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(source)
        command = [sys.executable, "-m", "pythran.run", *flags, copy, "-o", copy.with_suffix(".so")]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        importlib.invalidate_caches()
    return importlib.import_module(copy.stem)
