"""Generated code on other processors and C libraries, under sanitizers, and on very large arrays."""

import os
import platform
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import msc
from msc.driver import Compilation
from msc.runtime.linking import run_zig
from msc.settings import Settings
from tests.runtime.c_programs import instrumented, run, run_example, run_sanitized

MODEL = Path(__file__).parent / "models" / "workout.py"
pytestmark = [
    pytest.mark.skipif(
        (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="cross-builds from x86-64 Linux"
    ),
    pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler"),
    pytest.mark.xdist_group("workout"),
]


def needs(*programs):
    """`.ci/run` installs them."""
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


@pytest.fixture(scope="module")
def compilation():
    return Compilation(MODEL, Settings(cpu="x86-64-v3,x86-64-v4"))


@pytest.fixture(scope="module")
def folder(compilation, tmp_path_factory):
    return compilation.write(tmp_path_factory.mktemp("workout"))


@pytest.fixture(scope="module")
def expected(compilation):
    """What example.c prints, from CPython."""
    arguments = {"census": [np.ones(2, np.uint8)]}
    return [f"{name}: {call(*arguments.get(name, [1]))}" for name, call in compilation.analysis.functions.items()]


def build_example(compilation, folder, target):
    return link_example(
        Compilation(MODEL, Settings(target=target), analysis=compilation.analysis).write(folder), target
    )


def link_example(folder, target):
    inputs = {name: (folder / name).read_bytes() for name in ("example.c", "workout.h", "libworkout.so")}
    flags = ["-dynamic", "example.c", "-L.", "-lworkout", "-Wl,-rpath,$ORIGIN"]
    (folder / "example").write_bytes(run_zig(target, flags, inputs, "example"))
    (folder / "example").chmod(0o755)
    return folder / "example"


def test_the_host(folder, expected):
    assert run_example(folder, "workout") == expected


@needs("qemu-aarch64", "/usr/aarch64-linux-gnu/lib/ld-linux-aarch64.so.1")
def test_aarch64_under_qemu(compilation, expected, tmp_path):
    example = build_example(compilation, tmp_path, target="aarch64-linux")
    assert run("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", example).splitlines() == expected


@needs("/lib/ld-musl-x86_64.so.1")
def test_musl(compilation, expected, tmp_path):
    assert run(build_example(compilation, tmp_path, target="x86_64-linux-musl")).splitlines() == expected


@needs("qemu-x86_64")
def test_each_processor_gets_the_newest_level_that_it_can_run(folder, expected):
    example = link_example(folder, "x86_64-linux")
    assert run("sh", "-c", f"qemu-x86_64 -cpu Haswell {example} 2>/dev/null").splitlines() == expected
    refusal = run("sh", "-c", f"! qemu-x86_64 -cpu Nehalem {example}")
    assert "built for x86-64-v3, and this processor lacks " in refusal
    assert msc.load(folder).__msc__.cpu == f"x86-64-v{4 if 'avx512vl' in Path('/proc/cpuinfo').read_text() else 3}"


@pytest.mark.parametrize("sanitizer", ["address,undefined", "thread"])
def test_generated_code_under_sanitizers(compilation, folder, expected, tmp_path, sanitizer):
    shutil.copy(folder / "example.c", tmp_path)
    code = instrumented(compilation, sanitizer, tmp_path)
    assert run_sanitized(tmp_path, sanitizer, compilation._program(), "example.c", code).splitlines() == expected


def test_ctrl_c_ends_any_loop_and_leaks_nothing(compilation, folder):
    finite = {"spin": 2**20 + 5, "nest": 2**16 + 5, "nest_of_long_rows": 200_000, "tree": 12, "on_threads": 2**20 + 5}
    code = f"""if True:
        import msc, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = msc.load({str(folder)!r})
        model.__msc__.configure(threads=2)
        for name, count in {finite}.items():
            getattr(model, name)(count)
            before = model.__msc__.statistics().live_bytes
            try:
                threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
                getattr(model, name)(10**18 - 1)
            except KeyboardInterrupt:
                assert model.__msc__.statistics().live_bytes == before, name
                print(getattr(model, name)(count))
    """
    expected = [str(compilation.analysis.functions[name](count)) for name, count in finite.items()]
    assert run(sys.executable, "-c", code).split() == expected


@pytest.mark.skipif(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 8 << 30, reason="needs 8 GB of memory")
def test_an_array_past_two_to_the_31_elements(folder):
    x = np.zeros(size := 2**31 + 77, np.uint8)
    x[[0, -3, -1]] = 4, 9, 2
    assert msc.load(folder).census(x) == (size, 15, size - 3, 3, 5)
