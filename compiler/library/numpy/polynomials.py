"""Convolution, and polynomials as vectors of coefficients with the highest power first."""

import numpy as np

from msc.compiler.library.numpy.arguments import as_inexact, one_of
from msc.compiler.library.numpy.intrinsics import Array, Like, require, restride
from msc.compiler.library.numpy.marks import implements


def _correlated(long: Array, short: Array, mode: str) -> Like:
    """The product of the windows of `long`, padded with zeros as `mode` asks, with `short`."""
    m = len(short)
    before, after = (m - 1, m - 1) if mode == "full" else (m // 2, m - 1 - m // 2) if mode == "same" else (0, 0)
    padded = np.zeros(before + len(long) + after, long.dtype)
    padded[before : before + len(long)] = long
    return restride(padded, (len(padded) - m + 1, m), (1, 1)) @ short


def _signals(a: Like, v: Like, mode: str) -> tuple[Array, Array]:
    one_of("mode", mode, "full", "same", "valid")
    if np.ndim(a) > 1 or np.ndim(v) > 1:
        raise TypeError("object too deep for desired array")
    dtype = np.promote_types(np.asarray(a).dtype, np.asarray(v).dtype)
    require(np.size(a) > 0, ValueError, "a cannot be empty")
    require(np.size(v) > 0, ValueError, "v cannot be empty")
    return np.array(a, dtype, copy=None, ndmin=1), np.array(v, dtype, copy=None, ndmin=1)


@implements("numpy.convolve")
def convolve(a: Like, v: Like, mode: str = "full") -> Like:
    long, short = _signals(a, v, mode)
    if len(short) > len(long):
        long, short = short, long
    return _correlated(long, short[::-1].copy(), mode)


@implements("numpy.correlate")
def correlate(a: Like, v: Like, mode: str = "valid") -> Like:
    a, v = _signals(a, v, mode)
    if len(v) > len(a):
        return _correlated(v.conj(), a, mode)[::-1].copy()
    return _correlated(a, v.conj(), mode)


@implements("numpy.polyval")
def polyval(p: Like, x: Like) -> Like:
    p, x = np.asarray(p), np.asarray(x)
    y = np.zeros_like(x, np.promote_types(p.dtype, x.dtype))
    for k in range(len(p)):
        y[...] = y * x + p[k]
    return y[()]


@implements("numpy.polynomial.polynomial.polyval")
def polyval_ascending(x: Like, c: Like) -> Like:
    coefficients = np.atleast_1d(c) + 0.0
    if coefficients.ndim > 1:
        raise NotImplementedError("polyval is supported for a vector of coefficients only")
    require(len(coefficients) > 0, IndexError, "index -1 is out of bounds for axis 0 with size 0")
    points = np.asarray(x, np.result_type(x, coefficients)) if np.ndim(x) == 0 else x
    return polyval(coefficients[::-1], points)


def _coefficients(p: Like) -> Array:
    if hasattr(p, "coeffs"):
        raise NotImplementedError("this function is not supported for a poly1d; use its operators and methods")
    return np.atleast_1d(p)


def _aligned(a1: Like, a2: Like) -> tuple[Like, Like]:
    first, second = _coefficients(a1), _coefficients(a2)
    n = max(len(first), len(second))
    return np.pad(first, (n - len(first), 0)), np.pad(second, (n - len(second), 0))


@implements("numpy.polyadd")
def polyadd(a1: Like, a2: Like) -> Like:
    return np.add(*_aligned(a1, a2))


@implements("numpy.polysub")
def polysub(a1: Like, a2: Like) -> Like:
    return np.subtract(*_aligned(a1, a2))


def without_leading_zeros(p: Like) -> Like:
    trimmed = np.trim_zeros(_coefficients(p), "f")
    return trimmed if len(trimmed) else np.zeros(1, trimmed.dtype)


@implements("numpy.polymul")
def polymul(a1: Like, a2: Like) -> Like:
    return convolve(without_leading_zeros(a1), without_leading_zeros(a2))


@implements("numpy.polyder")
def polyder(p: Like, m: int = 1) -> Like:
    require(m >= 0, ValueError, "Order of derivative must be positive (see polyint)")
    p = _coefficients(p)
    for _ in range(m):
        p = p[:-1] * np.arange(len(p) - 1, 0, -1)
    return p


@implements("numpy.polyint")
def polyint(p: Like, m: int = 1, k: Like = None) -> Like:
    require(m >= 0, ValueError, "Order of integral must be positive (see polyder)")
    p, constants = _coefficients(p), np.atleast_1d(0.0 if k is None else k)
    require(
        len(constants) == 1 or len(constants) >= m,
        ValueError,
        "k must be a scalar or a rank-1 array of length 1 or >m.",
    )
    for step in range(m):
        p = np.append(p / np.arange(len(p), 0, -1), constants[step % len(constants)] + np.float64(0))
    return p


@implements("numpy.polyfit")
def polyfit(
    x: Like, y: Like, deg: int, rcond: float | None = None, full: bool = False, w: Like = None, cov: Like = False
) -> Like:
    x, y = np.asarray(x) + 0.0, np.asarray(y) + 0.0
    require(deg >= 0, ValueError, "expected deg >= 0")
    require(len(x) > 0, TypeError, "expected non-empty vector for x")
    require(len(x) == len(y), TypeError, "expected x and y to have same length")
    powers, cutoff = np.vander(x, deg + 1), len(x) * np.finfo(x.dtype).eps if rcond is None else rcond
    if w is not None:
        powers, y = powers * np.asarray(w)[:, None], (y.T * np.asarray(w)).T
    scale = np.sqrt((powers * powers).sum(0))
    powers = powers / scale
    solution, residuals, rank, values = np.linalg.lstsq(powers, y, cutoff)
    coefficients = (solution.T / scale).T
    if full or not cov:
        return (coefficients, residuals, rank, values, cutoff) if full else coefficients
    base = np.linalg.inv(powers.T @ powers) / np.outer(scale, scale)
    if cov != "unscaled":
        require(
            len(x) > deg + 1, ValueError, "the number of data points must exceed order to scale the covariance matrix"
        )
    factor = 1 if cov == "unscaled" else residuals / (len(x) - deg - 1)
    return coefficients, (base if y.ndim == 1 else base[:, :, None]) * factor


@implements("numpy.polydiv")
def polydiv(u: Like, v: Like) -> tuple[Like, Like]:
    divisor = _coefficients(v) + 0.0
    rest = np.array(u, np.result_type(_coefficients(u) + 0.0, divisor), ndmin=1)
    quotient = np.zeros(max(len(rest) - len(divisor) + 1, 1), rest.dtype)
    for k in range(len(rest) - len(divisor) + 1):
        quotient[k] = (1.0 / divisor[0]) * rest[k]
        rest[k : k + len(divisor)] -= quotient[k] * divisor
    while len(rest) > 1 and abs(rest[0]) <= 1e-8:
        rest = rest[1:]
    return quotient, rest


@implements("numpy.roots")
def roots(p: Like) -> Like:
    """The eigenvalues of the companion matrix."""
    leading = np.trim_zeros(as_inexact(np.atleast_1d(p)), "f")
    coefficients = np.trim_zeros(leading, "b")
    if len(coefficients) < 2:
        return np.zeros(len(leading) - len(coefficients))
    companion = np.eye(len(coefficients) - 1, k=-1, dtype=coefficients.dtype)
    companion[0] = -coefficients[1:] / coefficients[0]
    return np.pad(np.linalg.eigvals(companion), (0, len(leading) - len(coefficients)))


@implements("numpy.poly")
def poly(seq_of_zeros: Like) -> Like:
    given = np.atleast_1d(seq_of_zeros)
    zeros = np.linalg.eigvals(given) if given.ndim == 2 else as_inexact(given)
    if len(zeros) == 0:
        return 1.0
    result = np.zeros(len(zeros) + 1, zeros.dtype)
    result[0] = 1
    for zero in zeros:
        result[1:] -= zero * result[:-1]
    is_real = zeros.dtype.kind == "c" and np.all(np.sort(zeros) == np.sort(zeros.conj()))
    return result.real.copy() if is_real else result


@implements("numpy.polynomial.polynomial.polyfit")
def polyfit_ascending(x: Like, y: Like, deg: int, rcond: float | None = None, *, w: Like = None) -> Like:
    return polyfit(x, y, deg, rcond, w=w)[::-1].copy()
