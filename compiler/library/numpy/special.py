"""`scipy.special`, apart from `erf` and `erfc`, which the IR has."""

import numpy as np

from msc.compiler.library.numpy.arguments import as_inexact
from msc.compiler.library.numpy.intrinsics import Axes, Like, for_reading, primitive
from msc.compiler.library.numpy.marks import element_of, implements
from msc.compiler.library.transforms.rules import with_rules
from msc.markers import stop_gradient


def _choose(condition: Like, chosen: Like, other: Like) -> Like:
    """Both are computed, so that a loop over this can use vectors."""
    return primitive("select", condition, other.dtype.type(chosen), other)


def _minus_size(x: Like) -> Like:
    """`-abs(x)`, but with a slope at 0."""
    return _choose(x >= 0, -x, x)


def _times_logarithm(x: Like, y: Like, logarithm: Like) -> Like:
    return _choose((x == 0) & (y == y) & ~np.isfinite(logarithm), 0, x * logarithm + 0)


@element_of("scipy.special.expit")
def expit(x: Like) -> Like:
    small = np.exp(_minus_size(x))
    return _choose(x >= 0, 1, small) / (1 + small)


@element_of("scipy.special.log_expit")
def log_expit(x: Like) -> Like:
    return _choose(x >= 0, -0.0, x) - np.log1p(np.exp(_minus_size(x)))


@element_of("scipy.special.logit")
def logit(p: Like) -> Like:
    offset = 2 * (p - 0.5)  # near a half, the quotient would lose the digits that matter
    return _choose((p < 0.3) | (p > 0.65), np.log(p / (1 - p)), np.log1p(offset) - np.log1p(-offset))


@element_of("scipy.special.ndtr")
def ndtr(x: Like) -> Like:
    return 0.5 * primitive("erfc", np.float64(x) * -(0.5**0.5))


@element_of("scipy.special.xlogy")
def xlogy(x: Like, y: Like) -> Like:
    return _times_logarithm(x, y, np.log(y))


@element_of("scipy.special.xlog1py")
def xlog1py(x: Like, y: Like) -> Like:
    return _times_logarithm(x, y, np.log1p(y))


@element_of("scipy.special.entr")
def entr(x: Like) -> Like:
    return _choose(x < 0, -np.inf, _choose(x == 0, 0, -x * np.log(x)))


_BERNOULLI_TERMS = (1 / 12, -691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12)


@element_of("scipy.special.digamma", "scipy.special.psi")
def digamma(argument: Like) -> Like:
    """Reflects to positive numbers, and steps up by 10 to where the asymptotic series is exact."""
    x = np.float64(argument)
    start = _choose(x < 0, 1 - x, x)
    far, series = start + 10, np.float64(0)
    for term in _BERNOULLI_TERMS:
        series = (series + term) / (far * far)
    value = np.log(far) - 0.5 / far - series - sum([1 / (start + k) for k in (9, 8, 7, 6, 5, 4, 3, 2, 1)]) - 1 / start
    turn = np.pi * (x - np.rint(x))
    return _choose(x < 0, _choose(turn == 0, np.nan, value - np.pi / np.tan(turn)), value)


@element_of("scipy.special.gammaln")
def gammaln(x: Like) -> Like:
    return with_rules(
        lambda x: primitive("gammaln", x),
        x,
        jvp=lambda given, _, changes: changes[0] * x.dtype.type(digamma(*given)),
        vjp=lambda given, _, cotangent: (cotangent * x.dtype.type(digamma(*given)),),
    )


def _gamma_of_positive(x: Like) -> Like:
    """Steps down to (0, 2], where the logarithm of gamma is small enough to exponentiate without loss."""
    factor = np.float64(1)
    while 2 < x < 172:
        x -= 1
        factor *= x
    return factor * np.exp(gammaln(x + 1 if x < 1 else x)) / (x if x < 1 else np.float64(1))


@element_of("scipy.special.gamma")
def gamma(argument: Like) -> Like:
    x = np.float64(argument)
    value = _gamma_of_positive(abs(x))
    if x == 0:
        return 1 / x
    if not x < 0:
        return value
    nearest = np.rint(x)
    sine = np.sin(np.pi * (x - nearest)) * (1 - 2 * (nearest % 2))
    return np.float64(np.nan) if x == nearest else -np.pi / (x * sine) / value


@implements("scipy.special.softmax")
def softmax(x: Like, axis: Axes = None) -> Like:
    e = np.exp(np.asarray(x) - stop_gradient(np.max(x, axis, keepdims=True)))
    return e / e.sum(axis, keepdims=True)


def _finite_or_zero(peak: Like) -> Like:
    """What is subtracted before `exp`. It cancels, so it needs no derivative."""
    return stop_gradient(np.where(np.isfinite(peak), peak, 0))


@implements("scipy.special.log_softmax")
def log_softmax(x: Like, axis: Axes = None) -> Like:
    shifted = np.asarray(x) - _finite_or_zero(np.max(x, axis, keepdims=True))
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


@implements("scipy.special.logsumexp")
def logsumexp(a: Like, axis: Axes = None, b: Like = None, keepdims: bool = False, return_sign: bool = False) -> Like:
    x = np.atleast_1d(as_inexact(a) if b is None else np.where(np.asarray(b) == 0, -np.inf, as_inexact(a)))
    peak = _finite_or_zero(x.max(axis, keepdims=True, initial=-np.inf))
    terms = np.exp(x - peak) if b is None else b * np.exp(x - peak)
    total = terms.sum(axis, keepdims=keepdims)
    logarithm = np.log(np.abs(total) if return_sign else total) + for_reading(peak).reshape(total.shape)
    return (logarithm, np.sign(total)) if return_sign else logarithm
