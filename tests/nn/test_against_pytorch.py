"""Layers, losses and optimisers give PyTorch's values and gradients, in plain Python and compiled."""

import functools
import json
from pathlib import Path

import numpy as np
import pytest

from msc import engines
from msc.driver import Compilation
from msc.importing import import_model
from msc.settings import Settings
from tests.nn import layers, training

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())
pytestmark = pytest.mark.xdist_group("nn")


def engine(kind, module, signatures):
    path = Path(module.__file__)
    if kind == "python":
        return vars(import_model(path))
    compilation = Compilation(path, Settings(tuple(signatures)))
    return engines.on_vm(compilation.typed, compilation.exports)


@functools.cache
def layers_on(kind, suffix=""):
    signatures = (f"{name}{suffix}(f64[{', '.join('?' * len(use.shape))}])" for name, use in layers.USES.items())
    return engine(kind, layers, signatures)


@pytest.mark.parametrize("name", layers.USES)
@pytest.mark.parametrize("kind", ["python", "vm"])
def test_values(kind, name):
    got = layers_on(kind)[name](layers.noise(name, layers.USES[name].shape))
    np.testing.assert_allclose(got, REFERENCE[name], rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("name", layers.USES)
def test_gradients(name):
    got = layers_on("vm", "_gradients")[f"{name}_gradients"](layers.noise(name, layers.USES[name].shape))
    np.testing.assert_allclose(got, REFERENCE[f"{name}_gradients"], rtol=1e-8, atol=1e-10)


def test_moving_statistics():
    use = import_model(Path(layers.__file__)).USES["batch_norm2d"]
    use.cell(layers.noise("batch_norm2d", use.shape))
    got = layers.joined(use.cell.moving_mean, use.cell.moving_variance)
    np.testing.assert_allclose(got, REFERENCE["moving_statistics"], rtol=1e-8)


@pytest.mark.parametrize("kind", ["python", "vm"])
def test_optimizers(kind):
    steppers = engine(kind, training, (f"{name}(f64[2, 3], f64[3])" for name in training.OPTIMIZERS))
    for name in training.OPTIMIZERS:
        for step in range(training.STEPS):
            got = steppers[name](*training.gradients_at(step))
        # PyTorch adds 1e-6 to the norm that it clips by.
        np.testing.assert_allclose(got, REFERENCE[name], atol=1e-6, err_msg=name)
