"""Reads the calls of `calls.txt`, and draws their arguments."""

import ast
import itertools
import os
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from msc.compiler.frontend.numeric.catalog import entries
from msc.compiler.frontend.numeric.marked import resolve
from msc.compiler.frontend.numeric.ufuncs import call_ufunc

SWEEP = os.environ.get("MSC_SWEEP")
UFUNCS = {resolve(e.name) for e in entries() if e.source is call_ufunc and e.name.startswith("numpy.")}
DTYPES = {
    "b": ["?"],
    "i": ["i1", "i2", "i4", "i8"],
    "u": ["u1", "u2", "u4", "u8"],
    "f": ["f4", "f8"],
    "c": ["c8", "c16"],
}
PRELUDE = """\
import cmath
import math

import numpy as np
from numpy.random import default_rng
from scipy import special


def definite(x):
    return x @ x.conj().mT + np.eye(x.shape[-2], dtype=x.dtype)


def square(x, y):
    return x @ y.mT + 20 * np.eye(x.shape[-2], dtype=x.dtype)
"""


@dataclass(frozen=True)
class Line:
    kinds: str
    ranks: str
    extras: str
    expressions: tuple[str, ...]

    def __str__(self) -> str:
        return self.expressions[0][:32]

    def generator(self):
        return np.random.default_rng([zlib.crc32(self.expressions[0].encode()), int(SWEEP or 0)])

    def types(self, rng):
        """Pairs of a dtype and a rank: one, or in a sweep one for each kind and rank."""
        pairs = [(rng.choice(DTYPES[kind]), rank) for kind, rank in itertools.product(self.kinds, self.ranks)]
        return pairs if SWEEP else [pairs[rng.integers(len(pairs))]]

    def samples(self, rng, dtype, rank):
        """Values of x, y and k. The rank "p" stands for Python's numbers."""

        def pair(shape, finite=True):
            return sample(rng, dtype, shape, finite), sample(rng, dtype, shape, finite)

        if rank == "p":
            xs, ys = pair(12, finite="n" not in self.extras)
            yield from zip(xs.tolist(), ys.tolist(), itertools.cycle(range(4)))
            return
        shape = rng.permutation([3, 4, 5])[: int(rank)]
        yield *pair(shape), 1
        if len(shape):
            x, y = pair([2 * shape[-1], *shape[:-1]])
            yield x[::-2], np.asfortranarray(y[::2]), 2
            axis = np.arange(len(shape)) == rng.integers(len(shape))
            if "e" in self.extras:
                yield *pair(np.where(axis, 0, shape)), 0
                yield *pair(np.where(axis, 1, shape)), 1
        if "n" in self.extras:
            yield *pair(shape, finite=False), 3


def sample(rng, dtype, shape, finite=True):
    dtype = np.dtype(dtype)
    if dtype.kind in "biu":
        return np.asarray(rng.integers(-4 * (dtype.kind == "i"), 2 if dtype.kind == "b" else 5, shape), dtype)
    values = rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if dtype.kind == "c" else 0)
    if not finite and dtype.kind == "f":
        values = np.where(rng.random(shape) < 0.3, rng.choice([np.nan, np.inf, -np.inf, -0.0], shape), values)
    return np.asarray(values, dtype)


def _read(text):
    kinds, ranks, extras, source = (part.strip() for part in text.split("|", 3))
    listed = ast.parse(f"[{source}]", mode="eval").body
    return Line(kinds, ranks, extras, tuple(map(ast.unparse, listed.elts)))


LINES = [_read(text) for text in Path(__file__).with_suffix(".txt").read_text().splitlines() if text and text[0] != "#"]
