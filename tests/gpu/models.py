"""Whole models and calls of them, for the emulator and for a bundle: the sample networks, training, narrow products.

CPython's answers need more than NumPy here, so a bundle takes them along.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ml_dtypes import bfloat16

from msc.driver import Compilation
from msc.settings import Settings
from tests.differential.cases import cases_in
from tests.samples.small_networks import EXPORTS, VOCABULARY, small_arguments, write_small_network

rng = np.random.default_rng(0)


@dataclass(frozen=True)
class Model:
    """A call is an export's name and its arguments. With `types`, a sample network exports only that signature."""

    name: str
    calls: Sequence[tuple]
    types: str | None = None
    fast_math: bool = False

    def compilation(self, folder, target, cpu=None):
        if self.types is None:
            path = Path(__file__).with_name(f"{self.name}.py")
            return Compilation(path, Settings((), target, cpu, fast_math=self.fast_math))
        path = write_small_network(self.name, folder)
        path.write_text(re.sub(r"@msc\.export.*\n", "", path.read_text()))
        return Compilation(path, Settings((f"{EXPORTS[self.name]}({self.types})",), target, cpu))

    def cases(self, compilation):
        """To be run once, in order, and after the build, as training changes the model."""
        names = vars(compilation.model.file.module)
        calls = [(names[name], *arguments) for name, *arguments in self.calls]
        return cases_in({**names, "CASES": calls})


def _network(name, types, *calls):
    return Model(name, [(EXPORTS[name], *arguments) for arguments in calls or [small_arguments(name)]], types)


def _floats(*shape):
    return rng.standard_normal(shape, np.float32)


def _sentences(batch, length):
    return rng.integers(VOCABULARY, size=(batch, length)), np.tri(batch, length, length - batch, np.int64)


def _whole(dtype, *shape):
    """Their sums are exact in any order, so that a misplaced element can't hide in the rounding."""
    return rng.integers(-5, 6, shape).astype(dtype)


def _for_tf32():
    """The left factor comes out right only if it is rounded to the nearest."""
    a, b = _whole(np.float32, 20, 37) * (1 - 2.0**-13), _whole(np.float32, 37, 9)
    a[3, 36], a[4, 0], b[0] = np.uint32(0x7FFFFFFF).view(np.float32), np.inf, 1
    return a, b


# The batch, rows, depth and columns that pick each tiling.
_TILINGS = [(1, 17, 131, 33), (1, 3, 0, 2), (96, 33, 9, 5), (64, 129, 33, 9)]
_NARROW = [
    *(("halves", _whole(np.float16, b, n, k), _whole(np.float16, b, k, m)) for b, n, k, m in _TILINGS),
    *(("dense", _whole(bfloat16, rows, 72)) for rows in (1, 19)),
    ("singles", *_for_tf32()),
    ("attention", _floats(2, 21, 16).astype(np.float16)),
]
_LEARNING = [
    *(("train_convnet", _floats(6, 3, 8, 8), rng.integers(10, size=6)) for _ in range(3)),
    *(("train_language_model", rng.integers(20, size=(3, 18)), rng.integers(20, size=54)) for _ in range(3)),
    ("per_example_gradients", _floats(19, 24)),
]
_ALL = (
    _network("minilm", "i64[b, n<=512], i64[b, n]", _sentences(1, 1), _sentences(2, 33), _sentences(3, 7)),
    _network("vit", "f32[1, 3, 224, 224]"),
    _network("resnet18", "f32[1, 3, 32, 32]", [_floats(1, 3, 32, 32)]),
    _network("distilgpt2", "i64[n], int"),
    _network("whisper", "f32[5000], int"),
    Model("learning", _LEARNING),
    Model("narrow", _NARROW, fast_math=True),
)
MODELS = {model.name: model for model in _ALL}
