"""`Generator`'s methods. Each also serves a real generator that the model's top level made."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from msc.compiler.library.numpy.arguments import as_tuple, deliver, extremes, one_axis, one_of, product
from msc.compiler.library.numpy.intrinsics import Array, Like, Shape, peek, require
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.numpy.random import bits
from msc.compiler.library.numpy.random.drawing import Seeded, drawn, finished, shape_for, state_of
from msc.compiler.library.numpy.random.ziggurat import next_normal


def _floats(generator: Like, draw: Callable[..., Like], shape: Shape, dtype: Like = np.float64) -> Array:
    one_of("dtype", np.dtype(dtype).name, "float32", "float64")
    state = state_of(generator)
    return drawn(shape, dtype, lambda *_: draw(state, np.dtype(dtype)))


def _standard(generator: Like, draw: Callable[..., Like], size: Like, dtype: Like, out: Array | None) -> Like:
    if out is None:
        return finished(_floats(generator, draw, shape_for(size), dtype), size)
    if out.dtype != dtype:
        raise TypeError(f"Supplied output array has the wrong type. Expected {np.dtype(dtype)}, got {out.dtype}")
    require(out.flags.c_contiguous, ValueError, "Supplied output array must be C-contiguous in compiled code")
    return deliver(_floats(generator, draw, out.shape if size is None else as_tuple(size), dtype), out)


def scaled(standard: Array, offset: Like, scale: Like, size: Like) -> Like:
    standard *= np.asarray(scale, np.float64)
    standard += np.asarray(offset, np.float64)
    return finished(standard, size)


@implements("numpy.random.Generator.random")
def random(self: Like, size: Like = None, dtype: Like = np.float64, out: Array | None = None) -> Like:
    return _standard(self, bits.next_uniform, size, dtype, out)


@implements("numpy.random.Generator.standard_normal")
def standard_normal(self: Like, size: Like = None, dtype: Like = np.float64, out: Array | None = None) -> Like:
    return _standard(self, next_normal, size, dtype, out)


@implements("numpy.random.Generator.uniform")
def uniform(self: Like, low: Like = 0.0, high: Like = 1.0, size: Like = None) -> Like:
    span = np.asarray(high, np.float64) - np.asarray(low, np.float64)
    require(np.all(np.isfinite(span)), OverflowError, "high - low range exceeds valid bounds")
    require(np.all(span >= 0), ValueError, "high - low < 0")
    return scaled(_floats(self, bits.next_uniform, shape_for(size, span)), low, span, size)


@implements("numpy.random.Generator.normal")
def normal(self: Like, loc: Like = 0.0, scale: Like = 1.0, size: Like = None) -> Like:
    require(not np.any(np.asarray(scale) < 0), ValueError, "scale < 0")
    return scaled(_floats(self, next_normal, shape_for(size, loc, scale)), loc, scale, size)


@implements("numpy.random.Generator.integers")
def integers(
    self: Like, low: Like, high: Like = None, size: Like = None, dtype: Like = np.int64, endpoint: bool = False
) -> Like:
    if np.dtype(dtype).kind not in "biu":
        raise TypeError(f"Unsupported dtype {np.dtype(dtype)!r} for integers")
    state, first = state_of(self), np.asarray(0 if high is None else low, np.int64)
    last = np.asarray(low if high is None else high, np.int64) - int(not endpoint)
    shape, name = shape_for(size, first, last), np.dtype(dtype).name
    if product(shape) > 0:
        require(np.all(first >= extremes(np.dtype(dtype))[0]), ValueError, f"low is out of bounds for {name}")
        require(np.all(last <= extremes(np.dtype(dtype))[1]), ValueError, f"high is out of bounds for {name}")
        message = "low > high" if endpoint else "high <= 0" if high is None else "low >= high"
        require(np.all(first <= last), ValueError, message)
    limits = np.broadcast_to(np.asarray(last - first).astype(np.uint64), shape)
    if np.dtype(dtype).itemsize < 4:
        spare, width = np.zeros(2, np.uint64), 1 if name == "bool" else np.iinfo(dtype).bits
        values = drawn(shape, np.int64, lambda *index: bits.narrow_at_most(state, spare, width, peek(limits, *index)))
    else:
        values = drawn(shape, np.int64, lambda *index: bits.at_most(state, peek(limits, *index)))
    values += first
    return values.astype(dtype, copy=False)[()] if size is None else values.astype(dtype, copy=False)


def _swap(order: Array, i: int, j: int) -> None:
    order[i], order[j] = order[j], order[i]


@implements("numpy.random.Generator.permutation")
def permutation(self: Like, x: Like, axis: int = 0) -> Like:
    if np.ndim(x) > 0:
        return np.take(x, permutation(self, np.shape(x)[axis]), axis)
    state, order = state_of(self), np.arange(x)
    for i in range(len(order) - 1, 0, -1):
        _swap(order, i, bits.at_most_by_masking(state, i))
    return order


@implements("numpy.random.Generator.shuffle")
def shuffle(self: Like, x: Like, axis: int = 0) -> None:
    if isinstance(x, np.ndarray):
        x[...] = permutation(self, x, axis)
        return
    for i in range(len(x) - 1, 0, -1):
        _swap(x, i, bits.at_most_by_masking(state_of(self), i))


@implements("numpy.random.Generator.permuted")
def permuted(self: Like, x: Like, *, axis: int | None = None) -> Like:
    result = np.array(x)
    if axis is None:
        shuffle(self, result.T.reshape(-1) if np.isfortran(result) else result.reshape(-1, copy=False))
        return result
    rows = np.moveaxis(result, axis, -1)
    for index in np.ndindex(rows.shape[:-1]):
        shuffle(self, rows[index])
    return result


def _shuffle_tail(state: Array, items: Array, first: int) -> None:
    for i in range(len(items) - 1, first - 1, -1):
        _swap(items, i, int(bits.at_most(state, np.uint64(i))))


def _distinct(state: Array, population: int, count: int, shuffled: bool) -> Array:
    if population > 10000 and count > population // (50 if shuffled else 20):
        everyone = np.arange(population)
        _shuffle_tail(state, everyone, max(population - count, 1))
        return everyone[population - count :].copy()
    chosen, table = np.empty(count, np.int64), np.full(2 * count + 1, -1)
    for k in range(count):  # Floyd's algorithm, with an open hash table of what has been chosen
        newest = population - count + k
        chosen[k] = bits.at_most(state, np.uint64(newest))
        if table[_slot(table, chosen[k])] >= 0:
            chosen[k] = newest
        table[_slot(table, chosen[k])] = chosen[k]
    if shuffled:
        _shuffle_tail(state, chosen, 1)
    return chosen


def _slot(table: Array, value: Like) -> int:
    slot = int(value) % len(table)
    while table[slot] >= 0 and table[slot] != value:
        slot = (slot + 1) % len(table)
    return slot


def weighted(uniforms: Callable[[int], Array], weights: Array, count: int) -> Like:
    totals = np.cumsum(weights)
    return np.searchsorted(totals / totals[-1], uniforms(count), "right")


def distinct_weighted(uniforms: Callable[[int], Array], weights: Array, count: int) -> Array:
    require(np.count_nonzero(weights) >= count, ValueError, "Fewer non-zero entries in p than size")
    chosen, found = np.empty(count, np.int64), 0
    while found < count:
        for candidate in weighted(uniforms, weights, count - found):
            if weights[candidate] > 0:
                chosen[found], weights[candidate] = candidate, 0
                found += 1
    return chosen


def checked_weights(p: Like, population: int) -> Array:
    weights, dtype = np.array(p, np.float64), np.asarray(p).dtype
    require(len(weights) == population, ValueError, "a and p must have same size")
    require(not np.isnan(weights.sum()), ValueError, "Probabilities contain NaN")
    require(np.all(weights >= 0), ValueError, "Probabilities are not non-negative")
    tolerance = np.sqrt(np.finfo(dtype if dtype.kind == "f" else np.float64).eps)
    message = "Probabilities do not sum to 1. See Notes section of docstring for more information."
    require(abs(weights.sum() - 1) <= tolerance, ValueError, message)
    return weights


def checked_count(a: Like, population: int, shape: Shape, replace: bool) -> int:
    count = product(shape)
    empty = "a must be a positive integer" if np.ndim(a) == 0 else "a cannot be empty"
    require(population > 0 or count == 0, ValueError, empty + " unless no samples are taken")
    message = "Cannot take a larger sample than population when replace is False"
    require(replace or count <= population, ValueError, message)
    return count


@implements("numpy.random.Generator.choice")
def choice(
    self: Like, a: Like, size: Like = None, replace: bool = True, p: Like = None, axis: int = 0, shuffle: bool = True
) -> Like:
    population, shape = int(a if np.ndim(a) == 0 else np.shape(a)[axis]), shape_for(size)
    count = checked_count(a, population, shape, replace)
    if p is None:
        chosen = (
            integers(self, 0, population, count) if replace else _distinct(state_of(self), population, count, shuffle)
        )
    else:
        pick = weighted if replace else distinct_weighted
        chosen = pick(lambda n: random(self, n), checked_weights(p, population), count)
    places = finished(chosen.reshape(shape), size)
    return places if np.ndim(a) == 0 else np.take(a, places, one_axis(axis, np.ndim(a)))


_MEMBERS = {name: member for name, member in vars(np.random.Generator).items() if callable(member) and name[0] != "_"}
Generator: Like = dataclass(frozen=True)(type("Generator", (Seeded,), {**_MEMBERS, "__module__": __name__}))
"""It has NumPy's own methods, so that a call of one is compiled like any other call into NumPy."""


@implements("numpy.random.default_rng")
def default_rng(seed: Like = None) -> Like:
    if isinstance(seed, (Generator, np.random.Generator)):
        return seed
    if not isinstance(seed, (int, np.integer)):
        raise NotImplementedError("default_rng needs an integer seed in compiled code; pass one in as an argument")
    require(seed >= 0, ValueError, "expected non-negative integer")
    return Generator(bits.seeded(np.uint64(seed)))
