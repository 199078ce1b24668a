"""What a call costs in launches, copies and waits, and the errors of a machine that can't run it."""

import ctypes.util
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

import msc
from msc.cli.main import main
from msc.driver import Compilation
from msc.settings import Settings
from tests.gpu import model

pytestmark = pytest.mark.xdist_group("gpu")

TESTS = Path(__file__).parents[1]
X = np.linspace(-1, 1, 7 * 24, dtype=np.float32).reshape(7, 24)


def cost(built, name, *arguments):
    """The result of a call, and what it adds to each statistic."""
    before = built.__msc__.statistics()
    result = getattr(built, name)(*arguments)
    after = built.__msc__.statistics()
    return SimpleNamespace(result=result, **{field: b - a for field, a, b in zip(after._fields, before, after)})


def test_an_equal_call_replays_one_graph(built):
    first = cost(built, "layers", X)
    assert (first.launches, first.replays, first.uploads > 1) == (3, 0, True)
    built.layers(X)  # The first that doesn't upload the weights.
    for scale in (2, 3):
        again = cost(built, "layers", X * scale)
        assert (again.replays, again.uploads, again.downloads, again.waits, again.device_bytes) == (1, 1, 1, 1, 0)
        np.testing.assert_allclose(again.result, model.layers(X * scale), atol=1e-4)


def test_a_softmax_is_one_launch(built):
    assert cost(built, "softmax", X).launches == 1


def test_a_time_loop_never_waits(built):
    u, expected = np.zeros(400, np.float32), np.zeros(400, np.float32)
    spent = cost(built, "diffuse", u, 600)
    model.diffuse(expected, 600)
    np.testing.assert_array_equal(u, expected)
    assert spent.launches >= 600
    assert (spent.downloads, spent.waits, spent.replays > 0) == (1, 1, True)


def test_state_stays_on_the_device(built):
    x = np.ones(300, np.float32)
    built.accumulate(x)
    assert cost(built, "accumulate", x).uploads == 1


def test_a_cholesky_launches_nothing_for_each_element(tmp_path):
    path = TESTS.parent / "samples" / "cholesky.py"
    built = msc.load(Compilation(path, Settings(target="cuda-emulated")).write(tmp_path / "cholesky"))
    counts = []
    for n in (8, 40):
        x, y = np.random.default_rng(0).random((50, n)), np.ones(50)
        assert cost(built, "factor", x.T @ x + np.eye(n)).launches == 0
        spent = cost(built, "ridge", x, y, 1.0)
        np.testing.assert_allclose(spent.result, np.linalg.solve(x.T @ x + np.eye(n), x.T @ y))
        counts.append((spent.launches, spent.uploads, spent.downloads))
    assert counts[0] == counts[1]
    assert counts[0][0] > 0


def test_threads_share_the_gpu(tmp_path):
    path = tmp_path / "stateless.py"
    path.write_text("def gram(x): return x @ x.T\n")
    built = msc.load(Compilation(path, Settings(("gram(f32[n, 24])",), "cuda-emulated")).write(tmp_path / "built"))
    with ThreadPoolExecutor(4) as threads:
        for scale, result in enumerate(threads.map(built.gram, [X * scale for scale in range(24)])):
            np.testing.assert_allclose(result, X @ X.T * scale**2, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize(
    ("role", "message"),
    [
        ("no-device", "no NVIDIA GPU is visible"),
        ("old-driver", "driver is too old for its PTX"),
        ("ancient-driver", "driver is too old: it lacks cuGraphInstantiateWithFlags"),
    ],
)
def test_a_machine_that_cannot_run_it(emulated_folder, monkeypatch, role, message):
    monkeypatch.setenv("MSC_EMULATED_GPU", role)
    with pytest.raises(ImportError, match=message):
        msc.load(emulated_folder)


@pytest.mark.skipif(ctypes.util.find_library("cuda") is not None, reason="this machine has NVIDIA's driver")
def test_a_missing_driver(tmp_path):
    path = tmp_path / "small.py"
    path.write_text("def twice(x): return x + x\n")
    folder = Compilation(path, Settings(("twice(f32[n])",), "cuda")).write(tmp_path / "built")
    with pytest.raises(ImportError, match=r"driver \(libcuda.so.1\) is not installed"):
        msc.load(folder)


def test_a_full_gpu_frees_its_pool_before_it_gives_up(built, monkeypatch):
    built.squares(200_000)
    monkeypatch.setenv("MSC_EMULATED_MEMORY", str(2 << 20))
    np.testing.assert_array_equal(built.squares(150_000), model.squares(150_000))
    assert built.__msc__.statistics().device_bytes < 200_000 * 8
    with pytest.raises(MemoryError, match="the GPU has no room for 8000000 more bytes"):
        built.squares(1_000_000)
    np.testing.assert_array_equal(built.squares(1000), model.squares(1000))


def test_dump_ir_shows_the_transfers(tmp_path):
    path = tmp_path / "model.py"
    path.write_text("def f(x):\n    x += 1\n    if x[1] > 0:\n        x[0] = 2\n    return x * 2\n")
    flags = ["--export", "f(f32[n<=900])", "--target", "cuda", "--stage", "kernels"]
    output = CliRunner().invoke(main, ["dump-ir", str(path), *flags]).output
    assert {"to_device", "to_host", "fetch", "send"} <= set(re.findall(r"(\w+)\(", output))


def test_inspect_shows_the_device(emulated_folder):
    assert "device cuda-emulated" in CliRunner().invoke(main, ["inspect", str(emulated_folder)]).output
