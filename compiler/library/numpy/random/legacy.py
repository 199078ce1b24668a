"""`RandomState(seed)`: NumPy's older generator, which draws from the Mersenne Twister by algorithms of its own."""

import math
from dataclasses import dataclass

import numpy as np

from msc.compiler.library.numpy.arguments import extremes, product
from msc.compiler.library.numpy.intrinsics import Array, Like, require
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.numpy.random import generator
from msc.compiler.library.numpy.random.drawing import drawn, finished, not_negative, shape_for
from msc.compiler.library.python import twister
from msc.compiler.library.python.marks import outlined


@outlined
def _at_most(source: twister.Twister, limit: int) -> int:
    mask = (1 << limit.bit_length() - 1) - 1 << 1 | 1 if limit else 0
    while limit:
        high = source.word() & mask >> 32 if limit >> 32 else 0
        if (value := high << 32 | source.word() & mask) <= limit:
            return value
    return 0


@outlined
def _normal(source: twister.Twister) -> float:
    spare, source.spare = source.spare, None
    if spare is not None:
        return spare
    while True:
        x, y = 2 * source.random() - 1, 2 * source.random() - 1
        if 0 < (square := x * x + y * y) < 1:
            factor = math.sqrt(-2 * math.log(square) / square)
            source.spare = factor * x
            return factor * y


@dataclass(frozen=True)
class RandomState:
    _source: twister.Twister

    def __getattr__(self, name: str) -> Like:
        if name.startswith("_") or not hasattr(np.random.RandomState, name):
            raise AttributeError(f"'RandomState' object has no attribute '{name}'")
        raise NotImplementedError(f"`RandomState.{name}` is not supported; use `np.random.default_rng(seed)`")

    def _uniforms(self, size: Like, *parameters: Like) -> Array:
        return drawn(shape_for(size, *parameters), np.float64, lambda *_: self._source.random())

    def random_sample(self, size: Like = None) -> Like:
        return finished(self._uniforms(size), size)

    random = random_sample

    def rand(self, *shape: int) -> Like:
        return self.random_sample(shape if len(shape) else None)

    def uniform(self, low: Like = 0.0, high: Like = 1.0, size: Like = None) -> Like:
        span = np.asarray(high, np.float64) - np.asarray(low, np.float64)
        require(np.all(np.isfinite(span)), OverflowError, "Range exceeds valid bounds")
        return generator.scaled(self._uniforms(size, span), low, span, size)

    def exponential(self, scale: Like = 1.0, size: Like = None) -> Like:
        standard = np.asarray(-np.log(1 - self._uniforms(size, not_negative(scale, "scale"))))
        return generator.scaled(standard, 0, scale, size)

    def normal(self, loc: Like = 0.0, scale: Like = 1.0, size: Like = None) -> Like:
        shape = shape_for(size, loc, not_negative(scale, "scale"))
        return generator.scaled(drawn(shape, np.float64, lambda *_: _normal(self._source)), loc, scale, size)

    def standard_normal(self, size: Like = None) -> Like:
        return self.normal(size=size)

    def randn(self, *shape: int) -> Like:
        return self.normal(size=shape if len(shape) else None)

    def randint(self, low: Like, high: Like = None, size: Like = None, dtype: Like = int) -> Like:
        if np.ndim(low) or np.ndim(high) or np.dtype(dtype).kind not in "iu" or np.dtype(dtype).itemsize < 4:
            raise NotImplementedError("`RandomState.randint` needs numbers as bounds, and a dtype of 32 or 64 bits")
        first, last = (0, int(low) - 1) if high is None else (int(low), int(high) - 1)
        if product(shape := shape_for(size)) > 0:
            lowest, highest = extremes(np.dtype(dtype))
            require(lowest <= first and last <= highest, ValueError, "low or high is out of bounds for the dtype")
            require(first <= last, ValueError, "high <= 0" if high is None else "low >= high")
        values = drawn(shape, dtype, lambda *_: first + _at_most(self._source, last - first))
        return finished(values, size) if size is not None or dtype is int else values[()]

    def shuffle(self, x: Like) -> None:
        if isinstance(x, np.ndarray) and x.ndim > 1:
            x[...] = self.permutation(x)
            return
        for i in range(len(x) - 1, 0, -1):
            j = _at_most(self._source, i)
            x[i], x[j] = x[j], x[i]

    def permutation(self, x: Like) -> Like:
        order = np.arange(len(x) if np.ndim(x) else x)
        self.shuffle(order)
        return np.asarray(x)[order] if np.ndim(x) else order

    def choice(self, a: Like, size: Like = None, replace: bool = True, p: Like = None) -> Like:
        require(np.ndim(a) <= 1, ValueError, "a must be 1-dimensional")
        population, shape = int(len(a) if np.ndim(a) else a), shape_for(size)
        count = generator.checked_count(a, population, shape, replace)
        if p is not None:
            pick = generator.weighted if replace else generator.distinct_weighted
            chosen = pick(self.random_sample, generator.checked_weights(p, population), count)
        else:
            chosen = self.randint(0, population, count) if replace else self.permutation(population)[:count]
        places = finished(chosen.reshape(shape), size)
        return np.asarray(a)[places] if np.ndim(a) else places


@implements("numpy.random.RandomState")
def random_state(seed: Like = None) -> RandomState:
    if not isinstance(seed, (int, np.integer)):
        raise NotImplementedError("RandomState needs an integer seed in compiled code; pass one in as an argument")
    require(0 <= seed < 2**32, ValueError, "Seed must be between 0 and 2**32 - 1")
    return RandomState(twister.Twister(twister.first_words(int(seed))))
