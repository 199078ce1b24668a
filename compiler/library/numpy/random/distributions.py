"""`Generator`'s other distributions, by the methods that NumPy uses, so that they consume the same bits."""

import math
from collections.abc import Callable

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, Like, peek, require
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.numpy.random.bits import next_uniform
from msc.compiler.library.numpy.random.drawing import drawn, finished, shape_for, state_of
from msc.compiler.library.numpy.random.ziggurat import next_exponential, next_normal
from msc.compiler.library.python.marks import outlined

_FLOAT = np.dtype(np.float64)


def _sampled(generator: Like, size: Like, draw: Callable[..., Like], *parameters: Like, dtype: Like = _FLOAT) -> Like:
    """`draw(state, *parameters)` for each item."""
    state, shape = state_of(generator), shape_for(size, *parameters)
    spread = [np.broadcast_to(np.asarray(parameter, np.float64), shape) for parameter in parameters]
    return finished(drawn(shape, dtype, lambda *index: draw(state, *[peek(p, *index) for p in spread])), size)


def _not_negative(value: Like, name: str) -> Like:
    require(not np.any(np.signbit(value) & ~np.isnan(value)), ValueError, f"{name} < 0")
    return value


def _positive(value: Like, name: str) -> Like:
    require(not np.any(np.less_equal(value, 0)), ValueError, f"{name} <= 0")
    return value


def _uniform(state: Array) -> Like:
    return next_uniform(state, _FLOAT)


def _above_zero(state: Array) -> Like:
    while True:
        u = _uniform(state)
        if u > 0:
            return u


@implements("numpy.random.Generator.standard_exponential")
def standard_exponential(self: Like, size: Like = None) -> Like:
    return _sampled(self, size, next_exponential)


@implements("numpy.random.Generator.exponential")
def exponential(self: Like, scale: Like = 1.0, size: Like = None) -> Like:
    return _sampled(self, size, lambda state, s: s * next_exponential(state), _not_negative(scale, "scale"))


@implements("numpy.random.Generator.lognormal")
def lognormal(self: Like, mean: Like = 0.0, sigma: Like = 1.0, size: Like = None) -> Like:
    _not_negative(sigma, "sigma")
    return _sampled(self, size, lambda state, m, s: np.exp(m + s * next_normal(state, _FLOAT)), mean, sigma)


def _placed(generator: Like, standard: Callable[[Like], Like], loc: Like, scale: Like, size: Like) -> Like:
    """A distribution whose standard form is a function of one uniform variate."""
    _not_negative(scale, "scale")
    return _sampled(generator, size, lambda state, m, s: m + s * standard(_above_zero(state)), loc, scale)


@implements("numpy.random.Generator.laplace")
def laplace(self: Like, loc: Like = 0.0, scale: Like = 1.0, size: Like = None) -> Like:
    return _placed(self, lambda u: -np.log(2.0 - u - u) if u >= 0.5 else np.log(u + u), loc, scale, size)


@implements("numpy.random.Generator.gumbel")
def gumbel(self: Like, loc: Like = 0.0, scale: Like = 1.0, size: Like = None) -> Like:
    return _placed(self, lambda u: -np.log(-np.log(1 - u)), loc, scale, size)


@implements("numpy.random.Generator.logistic")
def logistic(self: Like, loc: Like = 0.0, scale: Like = 1.0, size: Like = None) -> Like:
    return _placed(self, lambda u: np.log(u / (1 - u)), loc, scale, size)


@outlined
def _gamma(state: Array, shape: Like) -> Like:
    """Marsaglia and Tsang's method above 1, and rejection from a power of a uniform variate below."""
    if shape == 0 or shape != shape:
        return shape
    while shape <= 1:
        u = _uniform(state) if shape < 1 else shape
        v = next_exponential(state)
        if shape == 1:
            return v
        y = np.float64(0) if u <= 1 - shape else -np.log((1 - u) / shape)
        x = (u if u <= 1 - shape else 1 - shape + shape * y) ** (1 / shape)
        if x <= v + y:
            return x
    b = shape - 1 / 3
    while True:
        x = next_normal(state, _FLOAT)
        v = 1 + 1 / np.sqrt(9 * b) * x
        if v > 0:
            v, u = v * v * v, _uniform(state)
            if u < 1 - 0.0331 * (x * x) * (x * x) or not np.log(u) >= 0.5 * x * x + b * (1 - v + np.log(v)):
                return b * v


@implements("numpy.random.Generator.standard_gamma")
def standard_gamma(self: Like, shape: Like, size: Like = None) -> Like:
    return _sampled(self, size, _gamma, _not_negative(shape, "shape"))


@implements("numpy.random.Generator.gamma")
def gamma(self: Like, shape: Like, scale: Like = 1.0, size: Like = None) -> Like:
    parameters = _not_negative(shape, "shape"), _not_negative(scale, "scale")
    return _sampled(self, size, lambda state, k, s: s * _gamma(state, k), *parameters)


@implements("numpy.random.Generator.chisquare")
def chisquare(self: Like, df: Like, size: Like = None) -> Like:
    return _sampled(self, size, lambda state, k: 2 * _gamma(state, k / 2), _positive(df, "df"))


def _beta(state: Array, a: Like, b: Like) -> Like:
    while a <= 1 and b <= 1:  # Johnk's method
        u, v = _uniform(state), _uniform(state)
        x, y = u ** (1 / a), v ** (1 / b)
        if x + y <= 1 and u + v > 0:
            return x / (x + y) if x > 0 and y > 0 else np.exp(-np.logaddexp(0, np.log(v) / b - np.log(u) / a))
    x = _gamma(state, a)
    return x / (x + _gamma(state, b))


@implements("numpy.random.Generator.beta")
def beta(self: Like, a: Like, b: Like, size: Like = None) -> Like:
    require(not np.any(np.maximum(a, b) < 3e-103), ValueError, "beta needs a or b above 3e-103 in compiled code")
    return _sampled(self, size, _beta, _positive(a, "a"), _positive(b, "b"))


def _poisson(state: Array, mean: Like) -> int:
    """Counts arrivals for a small mean, and otherwise uses Hormann's transformed rejection."""
    if mean < 10:
        count, product = 0, np.float64(1)
        while mean > 0:
            product *= _uniform(state)
            if product <= np.exp(-mean):
                break
            count += 1
        return count
    b = 0.931 + 2.53 * np.sqrt(mean)
    a, hat, quick = -0.059 + 0.02483 * b, 1.1239 + 1.1328 / (b - 3.4), 0.9277 - 3.6224 / (b - 2)
    while True:
        u, v = _uniform(state) - 0.5, _uniform(state)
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
    return _sampled(self, size, _poisson, lam, dtype=np.int64)


def _binomial(state: Array, n: Like, p: Like) -> int:
    """By inversion, counting whichever outcome is rarer."""
    if n == 0 or p == 0:
        return 0
    rare = min(p, 1 - p)
    none, bound = np.exp(n * np.log1p(-rare)), min(n, n * rare + 10 * np.sqrt(n * rare * (1 - rare) + 1))
    count, chance, u = 0, none, _uniform(state)
    while u > chance:
        count += 1
        if count > bound:
            count, chance, u = 0, none, _uniform(state)
        else:
            u, chance = u - chance, (n - count + 1) * rare * chance / (count * (1 - rare))
    return count if p <= 0.5 else int(n) - count


@implements("numpy.random.Generator.binomial")
def binomial(self: Like, n: Like, p: Like, size: Like = None) -> Like:
    trials, chance = np.asarray(n, np.int64), np.asarray(p, np.float64)
    require(np.all((chance >= 0) & (chance <= 1)), ValueError, "p < 0, p > 1 or p is NaN")
    require(np.all(trials >= 0), ValueError, "n < 0")
    is_small = (trials * np.minimum(chance, 1 - chance) <= 30) & (trials <= 2**53)
    require(np.all(is_small), ValueError, "binomial needs n * min(p, 1 - p) <= 30 in compiled code")
    return _sampled(self, size, _binomial, trials, chance, dtype=np.int64)
