"""`Generator`'s discrete distributions, by the methods that NumPy uses, so that they consume the same bits."""

import math

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, Like, require
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.numpy.random.drawing import next_double, sampled, shape_for, state_of
from msc.compiler.library.numpy.random.ziggurat import next_exponential
from msc.compiler.library.python.marks import outlined


def _poisson(state: Array, mean: Like) -> int:
    """Counts arrivals for a small mean, and otherwise uses Hormann's transformed rejection."""
    if mean < 10:
        count, product = 0, np.float64(1)
        while mean > 0:
            product *= next_double(state)
            if product <= np.exp(-mean):
                break
            count += 1
        return count
    b = 0.931 + 2.53 * np.sqrt(mean)
    a, hat, quick = -0.059 + 0.02483 * b, 1.1239 + 1.1328 / (b - 3.4), 0.9277 - 3.6224 / (b - 2)
    while True:
        u, v = next_double(state) - 0.5, next_double(state)
        edge = 0.5 - abs(u)
        k = np.floor((2 * a / edge + b) * u + mean + 0.43)
        if edge >= 0.07 and v <= quick:
            return int(k)
        if k >= 0 and (edge >= 0.013 or v <= edge):
            height = np.log(v) + np.log(hat) - np.log(a / (edge * edge) + b)
            if height <= -mean + k * np.log(mean) - math.lgamma(k + 1):
                return int(k)


@implements("numpy.random.Generator.poisson")
def poisson(self: Like, lam: Like = 1.0, size: Like = None) -> Like:
    require(np.all(np.greater_equal(lam, 0)), ValueError, "lam < 0 or lam is NaN")
    require(np.all(np.less(lam, 9.223372006484771e18)), ValueError, "lam value too large")
    return sampled(self, size, _poisson, lam, dtype=np.int64)


def _by_inversion(state: Array, n: Like, p: Like) -> int:
    none, bound = np.exp(n * np.log1p(-p)), min(n, n * p + 10 * np.sqrt(n * p * (1 - p) + 1))
    count, chance, u = 0, none, next_double(state)
    while u > chance:
        count += 1
        if count > bound:
            count, chance, u = 0, none, next_double(state)
        else:
            u, chance = u - chance, (n - count + 1) * p * chance / (count * (1 - p))
    return count


def _stirling_error(x: Like) -> Like:
    return (13680 - (462 - (132 - (99 - 140 / x**2) / x**2) / x**2) / x**2) / x / 166320


def _is_under_curve(height: Like, y: Like, mode: Like, n: Like, p: Like) -> Like:
    """Whether `height` is at most the chance of `y` over that of `mode`."""
    variance, gap = n * p * (1 - p), abs(y - mode)
    if not 20 < gap < variance / 2 - 1:
        odds, ratio = p / (1 - p), np.float64(1)
        for i in range(int(min(y, mode)) + 1, int(max(y, mode)) + 1):
            ratio = ratio * (odds * (n + 1) / i - odds) if mode < y else ratio / (odds * (n + 1) / i - odds)
        return height <= ratio
    margin = gap / variance * ((gap * (gap / 3 + 0.625) + 1 / 6) / variance + 0.5)
    excess = np.log(height) + gap * gap / (2 * variance)
    if abs(excess) > margin:
        return excess < 0
    x, f, z, w = y + 1, mode + 1, n + 1 - mode, n - y + 1
    bound = (mode + 0.5) * np.log(f / x) + (n - mode + 0.5) * np.log(z / w) + (y - mode) * np.log(w * p / (x * (1 - p)))
    return np.log(height) <= bound + _stirling_error(f) + _stirling_error(z) + _stirling_error(x) + _stirling_error(w)


def _by_rejection(state: Array, n: Like, p: Like) -> int:
    """Kachitvichyanukul and Schmeiser's hat: a triangle, two parallelograms beside it, and two exponential tails."""
    peak = n * p + p
    mode, radius = np.floor(peak), np.floor(2.195 * np.sqrt(n * p * (1 - p)) - 4.6 * (1 - p)) + 0.5
    left, right, rim = mode + 0.5 - radius, mode + 0.5 + radius, 0.134 + 20.5 / (15.3 + mode)
    left_rate, right_rate = [
        a * (1 + a / 2) for a in ((peak - left) / (peak - left * p), (right - peak) / (right * (1 - p)))
    ]
    middle = radius * (1 + 2 * rim)
    before_right = middle + rim / left_rate
    while True:
        u, v = next_double(state) * (before_right + rim / right_rate), next_double(state)
        if u <= radius:
            return int(np.floor(mode + 0.5 - radius * v + u))
        if u <= middle:
            y = left + (u - radius) / rim
            height = v * rim + 1 - abs(mode - y + 0.5) / radius
        elif u <= before_right:
            y, height = left + np.log(v) / left_rate, v * (u - middle) * left_rate
        else:
            y, height = right - np.log(v) / right_rate, v * (u - before_right) * right_rate
        if 0 <= y < n + 1 and height <= 1 and _is_under_curve(height, np.floor(y), mode, n, p):
            return int(y)


@outlined
def _binomial(state: Array, n: Like, p: Like) -> int:
    """Counts whichever outcome is rarer."""
    if n == 0 or p == 0:
        return 0
    rare = min(p, 1 - p)
    count = _by_inversion(state, n, rare) if n * rare <= 30 else _by_rejection(state, n, rare)
    return count if p <= 0.5 else int(n) - count


def _trials(n: Like) -> Like:
    trials = np.asarray(n, np.int64)
    require(np.all(trials >= 0), ValueError, "n < 0")
    require(np.all(trials <= 2**53), ValueError, "n can be at most 2**53 in compiled code")
    return trials


def _chances(p: Like, name: str) -> Like:
    chances = np.asarray(p, np.float64)
    require(np.all((chances >= 0) & (chances <= 1)), ValueError, f"{name} < 0, {name} > 1 or {name} is NaN")
    return chances


@implements("numpy.random.Generator.binomial")
def binomial(self: Like, n: Like, p: Like, size: Like = None) -> Like:
    return sampled(self, size, _binomial, _trials(n), _chances(p, "p"), dtype=np.int64)


@implements("numpy.random.Generator.multinomial")
def multinomial(self: Like, n: int, pvals: Like, size: Like = None) -> Like:
    if np.ndim(n) > 0 or np.ndim(pvals) != 1:
        raise NotImplementedError("multinomial is supported for one number of trials and one vector of chances")
    state, chances, trials = state_of(self), _chances(pvals, "pvals"), int(_trials(n))
    require(len(chances) > 0, ValueError, "pvals must have at least 1 dimension, and its last must be greater than 0.")
    require(chances[:-1].sum() <= 1 + 1e-12, ValueError, "sum(pvals[:-1]) > 1.0")
    counts = np.zeros((*shape_for(size), len(chances)), np.int64)
    for index in np.ndindex(counts.shape[:-1]):
        row, left, rest = counts[index], trials, np.float64(1)
        for k in range(len(chances) - 1):
            row[k] = _binomial(state, np.float64(left), chances[k] / rest)
            left, rest = left - int(row[k]), rest - chances[k]
        row[-1] = left
    return counts


def _geometric(state: Array, p: Like) -> int:
    if p < 1 / 3:
        count = np.ceil(-next_exponential(state) / np.log1p(-p))
        return int(count) if count < 2.0**63 else 2**63 - 1
    trials, total, chance, u = 1, p, p, next_double(state)
    while u > total:
        chance *= 1 - p
        trials, total = trials + 1, total + chance
    return trials


@implements("numpy.random.Generator.geometric")
def geometric(self: Like, p: Like, size: Like = None) -> Like:
    require(np.all(np.greater(p, 0)), ValueError, "p <= 0, p > 1 or p contains NaNs")
    return sampled(self, size, _geometric, _chances(p, "p"), dtype=np.int64)
