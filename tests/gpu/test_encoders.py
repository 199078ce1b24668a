"""The encoder in each spelling is right on the emulator."""

from pathlib import Path

import numpy as np
import pytest

import msc
from msc.driver import Compilation
from msc.settings import Settings

SPELLINGS = Path(__file__).parents[1] / "spellings"


@pytest.mark.parametrize("name", ["with_classes", "with_einsum", "in_place"])
def test_agrees_with_cpython(name, tmp_path):
    compilation = Compilation(SPELLINGS / f"{name}.py", Settings(target="cuda-emulated"))
    built = msc.load(compilation.write(tmp_path / name))
    for batch, length in [(1, 1), (2, 33), (3, 7), (3, 7), (3, 7)]:
        before = built.__msc__.statistics()
        ids = np.random.default_rng(before.launches).integers(100, size=(batch, length))
        mask = (np.arange(length) < length - np.arange(batch)[:, None]).astype(np.float32)
        expected = compilation.analysis.functions["encode"](ids, mask)
        np.testing.assert_allclose(built.encode(ids, mask), expected, atol=2e-5, rtol=0, strict=True)
    after = built.__msc__.statistics()
    assert (after.replays - before.replays, after.waits - before.waits) == (1, 1)
