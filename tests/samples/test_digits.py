"""samples/digits.py learns inside its artifact, driven from C, and its training resumes exactly."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import msc
from msc.importing import import_model

SAMPLES = Path(__file__).parents[2] / "samples"
pytestmark = pytest.mark.xdist_group("digits")


@pytest.fixture(scope="module")
def artifact(tmp_path_factory):
    return msc.build(SAMPLES / "digits.py", tmp_path_factory.mktemp("digits") / "digits")


@pytest.fixture(scope="module")
def table():
    return subprocess.run([sys.executable, SAMPLES / "digits.py"], capture_output=True, text=True, check=True).stdout


def images_and_labels(table):
    rows = np.loadtxt(table.splitlines(), np.int64)
    return rows[:, 1:].reshape(-1, 8, 8).astype(np.float32), rows[:, 0]


def test_from_c_it_reaches_97_percent(artifact, table, tmp_path):
    compiler = ["cc"] if shutil.which("cc") else [sys.executable, "-m", "ziglang", "cc"]
    linking = [f"-L{artifact}", "-ldigits", f"-Wl,-rpath,{artifact}"]
    subprocess.run([*compiler, SAMPLES / "digits.c", f"-I{artifact}", *linking, "-o", tmp_path / "train"], check=True)
    saved = tmp_path / "trained.safetensors"
    done = subprocess.run([tmp_path / "train", saved], input=table, env={}, capture_output=True, text=True, check=True)
    assert float(done.stdout.split()[-1]) >= 0.97

    digits, model = msc.load(artifact), import_model(SAMPLES / "digits.py")
    digits.__msc__.load_parameters(saved)
    for name, parameter in model.net.parameters_and_names():
        parameter.set_data(digits.__msc__.parameters[f"net.{name}"])
    images, labels = (part[::5] for part in images_and_labels(table))
    assert np.mean(digits.predict(images) == labels) >= 0.97
    assert np.mean(model.predict(images) == labels) >= 0.97


def test_training_resumes_bit_for_bit(artifact, table, tmp_path):
    images, labels = (part[:100] for part in images_and_labels(table))
    first, second = msc.load(artifact), msc.load(artifact)
    first.train_epoch(images, labels)
    first.__msc__.save_parameters(tmp_path / "saved.safetensors")
    second.__msc__.load_parameters(tmp_path / "saved.safetensors")
    assert first.train_epoch(images, labels) == second.train_epoch(images, labels)
    for name, values in first.__msc__.parameters.items():
        assert values.tobytes() == second.__msc__.parameters[name].tobytes()
