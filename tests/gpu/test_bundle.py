"""A bundle runs tests and benchmarks with nothing installed but NumPy, and notices what is wrong."""

import os
import pickle
import shutil
import subprocess
import venv
from pathlib import Path

import numpy as np
import pytest

from benchmarks.gpu import distilgpt2
from msc.passes.machine import host_target
from tests.gpu import bundle
from tests.samples.small_networks import write_small_network

pytestmark = pytest.mark.xdist_group("gpu bundle")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """For the CPU, which is the quickest to build: the bundle's own code is the same for every target."""
    folder, sample = tmp_path_factory.mktemp("bundle"), tmp_path_factory.mktemp("sample")
    path = write_small_network("distilgpt2", sample)
    chosen = {name: bundle.parts()[name] for name in ("programs/ordinary/convex_hull", "models/vit")}
    chosen["benchmarks/distilgpt2"] = lambda place, target, _: distilgpt2.build(place, target, path)
    assert bundle.write_bundle(folder, chosen, host_target())
    shutil.rmtree(sample)
    (folder / "numpy").symlink_to(Path(np.__file__).parent)
    venv.create(folder / "bare", symlinks=True)
    return folder


def run(folder):
    command, environment = (
        [folder / "bare/bin/python", folder / "run.py", "--no-peers"],
        os.environ | {"PYTHONPATH": ""},
    )
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_all_passes(folder):
    status, output = run(folder)
    assert status == 0, output
    assert "tokens: msc " in output
    assert "3 passed\n0 skipped\n0 failed" in output


def test_wrong_answers_and_a_missing_artifact_fail(folder, tmp_path):
    folder = Path(shutil.copytree(folder, tmp_path / "copy", symlinks=True))
    record, task = folder / "artifacts/models/vit.pickle", folder / "artifacts/benchmarks/distilgpt2/task.npz"
    ((name, arguments, answer, exact),) = pickle.loads(record.read_bytes())
    record.write_bytes(pickle.dumps([(name, arguments, answer * 1.001, exact)]))
    stored = dict(np.load(task))
    np.savez(task, **stored | {"tokens": stored["tokens"] + 1})
    shutil.rmtree(folder / "artifacts/programs")
    status, output = run(folder)
    assert status == 1
    for sign in ("was not built", "models/vit: 0 of 1", "msc is off by 1.0e+00", "3 failed"):
        assert sign in output
