"""The gradient of a convolution with many channels, which reverse mode sends back one tap at a time."""

import numpy as np

from msc import engines
from msc.driver import Compilation
from msc.importing import import_model
from msc.settings import Settings

SOURCE = """
import numpy as np
import msc
from msc import nn

layers = (
    nn.Conv2d(16, 2, 3, dtype=np.float64),
    nn.Conv2d(32, 4, (3, 2), stride=(2, 1), dilation=(1, 2), group=2, pad_mode="valid", dtype=np.float64),
)

def total(x):
    return np.sin(layers[0](x[:, :16])).sum() + np.sin(layers[1](x)).sum()

def gradient(x):
    return msc.grad(total)(x)
"""


def test_it_agrees_with_differences_and_makes_no_array_of_windows(tmp_path):
    path, rng = tmp_path / "model.py", np.random.default_rng(0)
    path.write_text(SOURCE)
    compilation, total = Compilation(path, Settings(("gradient(f64[2, 32, 7, 6])",))), import_model(path).total
    x, *directions = rng.standard_normal((4, 2, 32, 7, 6))
    gradient = engines.on_vm(compilation.optimized, compilation.exports)["gradient"](x)
    for step in np.array(directions) * 1e-6:
        np.testing.assert_allclose((gradient * step).sum(), (total(x + step) - total(x - step)) / 2, rtol=1e-5)
    built = (op.sizes for op in compilation.optimized.walk() if op.primitive.name == "build")
    assert max(np.prod([size.constant for size in sizes]) for sizes in built) <= x.size
