"""`Generator`'s other continuous distributions, by the methods that NumPy uses, so that they consume the same bits."""

from collections.abc import Callable

import numpy as np

from msc.compiler.library.numpy.arguments import one_of
from msc.compiler.library.numpy.intrinsics import Array, Like, peek, require
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.numpy.random.drawing import (
    FLOAT,
    drawn,
    next_double,
    not_negative,
    positive,
    sampled,
    shape_for,
    state_of,
)
from msc.compiler.library.numpy.random.ziggurat import next_exponential, next_normal
from msc.compiler.library.python.marks import outlined


def _above_zero(state: Array) -> Like:
    while True:
        u = next_double(state)
        if u > 0:
            return u


@implements("numpy.random.Generator.standard_exponential")
def standard_exponential(self: Like, size: Like = None) -> Like:
    return sampled(self, size, next_exponential)


@implements("numpy.random.Generator.exponential")
def exponential(self: Like, scale: Like = 1.0, size: Like = None) -> Like:
    return sampled(self, size, lambda state, s: s * next_exponential(state), not_negative(scale, "scale"))


@implements("numpy.random.Generator.lognormal")
def lognormal(self: Like, mean: Like = 0.0, sigma: Like = 1.0, size: Like = None) -> Like:
    not_negative(sigma, "sigma")
    return sampled(self, size, lambda state, m, s: np.exp(m + s * next_normal(state, FLOAT)), mean, sigma)


def _placed(generator: Like, standard: Callable[[Like], Like], loc: Like, scale: Like, size: Like) -> Like:
    """A distribution whose standard form is a function of one uniform variate."""
    not_negative(scale, "scale")
    return sampled(generator, size, lambda state, m, s: m + s * standard(_above_zero(state)), loc, scale)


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
        u = next_double(state) if shape < 1 else shape
        v = next_exponential(state)
        if shape == 1:
            return v
        y = np.float64(0) if u <= 1 - shape else -np.log((1 - u) / shape)
        x = (u if u <= 1 - shape else 1 - shape + shape * y) ** (1 / shape)
        if x <= v + y:
            return x
    b = shape - 1 / 3
    while True:
        x = next_normal(state, FLOAT)
        v = 1 + 1 / np.sqrt(9 * b) * x
        if v > 0:
            v, u = v * v * v, next_double(state)
            if u < 1 - 0.0331 * (x * x) * (x * x) or not np.log(u) >= 0.5 * x * x + b * (1 - v + np.log(v)):
                return b * v


@implements("numpy.random.Generator.standard_gamma")
def standard_gamma(self: Like, shape: Like, size: Like = None) -> Like:
    return sampled(self, size, _gamma, not_negative(shape, "shape"))


@implements("numpy.random.Generator.gamma")
def gamma(self: Like, shape: Like, scale: Like = 1.0, size: Like = None) -> Like:
    parameters = not_negative(shape, "shape"), not_negative(scale, "scale")
    return sampled(self, size, lambda state, k, s: s * _gamma(state, k), *parameters)


@implements("numpy.random.Generator.chisquare")
def chisquare(self: Like, df: Like, size: Like = None) -> Like:
    return sampled(self, size, lambda state, k: 2 * _gamma(state, k / 2), positive(df, "df"))


def _beta(state: Array, a: Like, b: Like) -> Like:
    while a <= 1 and b <= 1:  # Johnk's method
        u, v = next_double(state), next_double(state)
        x, y = u ** (1 / a), v ** (1 / b)
        if x + y <= 1 and u + v > 0:
            return x / (x + y) if x > 0 and y > 0 else np.exp(-np.logaddexp(0, np.log(v) / b - np.log(u) / a))
    x = _gamma(state, a)
    return x / (x + _gamma(state, b))


@implements("numpy.random.Generator.beta")
def beta(self: Like, a: Like, b: Like, size: Like = None) -> Like:
    require(not np.any(np.maximum(a, b) < 3e-103), ValueError, "beta needs a or b above 3e-103 in compiled code")
    return sampled(self, size, _beta, positive(a, "a"), positive(b, "b"))


@implements("numpy.random.Generator.standard_cauchy")
def standard_cauchy(self: Like, size: Like = None) -> Like:
    return sampled(self, size, lambda state: next_normal(state, FLOAT) / next_normal(state, FLOAT))


def _student(state: Array, freedom: Like) -> Like:
    return np.sqrt(freedom / 2) * next_normal(state, FLOAT) / np.sqrt(_gamma(state, freedom / 2))


@implements("numpy.random.Generator.standard_t")
def standard_t(self: Like, df: Like, size: Like = None) -> Like:
    return sampled(self, size, _student, positive(df, "df"))


@implements("numpy.random.Generator.weibull")
def weibull(self: Like, a: Like, size: Like = None) -> Like:
    return sampled(self, size, lambda state, k: next_exponential(state) ** (1 / k) if k else k, not_negative(a, "a"))


@implements("numpy.random.Generator.pareto")
def pareto(self: Like, a: Like, size: Like = None) -> Like:
    return sampled(self, size, lambda state, k: np.expm1(next_exponential(state) / k), positive(a, "a"))


@implements("numpy.random.Generator.rayleigh")
def rayleigh(self: Like, scale: Like = 1.0, size: Like = None) -> Like:
    return sampled(self, size, lambda state, s: s * np.sqrt(2 * next_exponential(state)), not_negative(scale, "scale"))


def _triangular(state: Array, left: Like, mode: Like, right: Like) -> Like:
    u, base = next_double(state), right - left
    if u <= (mode - left) / base:
        return left + np.sqrt(u * ((mode - left) * base))
    return right - np.sqrt((1 - u) * ((right - mode) * base))


@implements("numpy.random.Generator.triangular")
def triangular(self: Like, left: Like, mode: Like, right: Like, size: Like = None) -> Like:
    require(not np.any(np.greater(left, mode)), ValueError, "left > mode")
    require(not np.any(np.greater(mode, right)), ValueError, "mode > right")
    require(not np.any(np.equal(left, right)), ValueError, "left == right")
    return sampled(self, size, _triangular, left, mode, right)


@implements("numpy.random.Generator.dirichlet")
def dirichlet(self: Like, alpha: Like, size: Like = None) -> Like:
    state, weights = state_of(self), np.asarray(alpha, np.float64)
    require(not np.any(weights < 0), ValueError, "alpha < 0")
    require(weights.max(initial=0) >= 0.1, ValueError, "dirichlet needs an alpha of at least 0.1 in compiled code")
    parts = drawn((*shape_for(size), len(weights)), FLOAT, lambda *index: _gamma(state, peek(weights, index[-1])))
    return parts * (1 / parts.sum(-1, keepdims=True))


@implements("numpy.random.Generator.multivariate_normal")
def multivariate_normal(self: Like, mean: Like, cov: Like, size: Like = None, *, method: str = "svd") -> Like:
    """The other methods give samples that depend on the signs of LAPACK's singular vectors."""
    one_of("method", method, "cholesky")
    state, centre = state_of(self), np.asarray(mean, np.float64)
    require(np.shape(cov) == (len(centre), len(centre)), ValueError, "mean and cov must have same length")
    standard = drawn((*shape_for(size), len(centre)), FLOAT, lambda *_: next_normal(state, FLOAT))
    return centre + standard @ np.linalg.cholesky(np.asarray(cov, np.float64)).T
