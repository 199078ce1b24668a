"""Golub and Kahan's method: reflections to a real bidiagonal matrix, then shifted QR steps to a diagonal one.

`d` is the diagonal, and `e[k]` the item above `d[k]`, so `e[0]` is 0. The rows of `left` and `right` are the
singular vectors, so that a rotation runs along memory.
"""

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, Like, peek, poke, require
from msc.compiler.library.numpy.linalg.householder import make_reflector
from msc.compiler.library.numpy.linalg.matrices import BLOCK, EPSILON, rotate_rows
from msc.compiler.library.numpy.linalg.postponed import Postponed
from msc.compiler.library.python.marks import outlined

_MAX_SWEEPS = 75


def bidiagonalise(a: Array) -> tuple[Array, Array, Array]:
    """For a square `a`: leaves `d` on its diagonal and the left reflectors below it.

    Returns their taus, a matrix with `e[1:]` on its diagonal and the right reflectors below it, and their taus.
    """
    n, rest = len(a), max(len(a) - 1, 0)
    taus, right, right_taus = np.empty(n, a.dtype), np.zeros((rest, rest), a.dtype), np.empty(rest, a.dtype)
    for start in range(0, n, BLOCK):
        stop = min(start + BLOCK, n)
        owed = Postponed.of(a, 2 * (stop - start))
        for k in range(start, stop):
            count = 2 * (k - start)
            v = owed.column(count, k)
            tau = taus[k] = make_reflector(v)
            a[k:, k], v[0] = v, 1
            if k < rest:
                owed.note(count, v, tau.conj() * owed.transposed.times(count, k + 1, v.conj()))
                u = owed.transposed.column(count + 1, k)[1:].conj()
                tau = right_taus[k] = make_reflector(u)
                right[k:, k], u[0] = u, 1
                owed.note(count + 1, tau * owed.times(count + 1, k + 1, u), u.conj())
        owed.settle(stop)
    return taus, right, right_taus


def _rotation(f: Like, g: Like) -> tuple[Like, Like, Like]:
    """The cosine and sine that turn (f, g) into (radius, 0), and the radius. The matrix is scaled, so none overflow."""
    radius = np.sqrt(f * f + g * g)
    if radius > 1e-150:
        return f / radius, g / radius, radius
    return np.float64(1), np.float64(0), f


def _split(d: Array, e: Array, left: Array | None, low: int, high: int) -> None:
    """Clears `e[low]`, which is all that is left in the row above."""
    stray, e[low] = e[low], 0
    for i in range(low, high + 1):
        cosine, sine, d[i] = _rotation(d[i], stray)
        rotate_rows(left, i, low - 1, cosine, sine)
        if i < high:
            stray, e[i + 1] = -sine * e[i + 1], cosine * e[i + 1]


def _sweep(d: Array, e: Array, left: Array | None, right: Array | None, low: int, high: int) -> None:
    """One step with Wilkinson's shift on the unreduced block from `low` to `high`."""
    x, y, z, g, h = d[low], d[high - 1], d[high], e[high - 1], e[high]
    slope = ((y - z) * (y + z) + (g - h) * (g + h)) / (2 * h * y)
    f = ((x - z) * (x + z) + h * (y / (slope + np.copysign(np.hypot(slope, 1), slope)) - h)) / x
    cosine, sine = np.float64(1), np.float64(1)
    for j in range(low, high):
        y, g, h = peek(d, j + 1), cosine * peek(e, j + 1), sine * peek(e, j + 1)
        cosine, sine, radius = _rotation(f, h)
        poke(e, j, radius)
        rotate_rows(right, j, j + 1, cosine, sine)
        f, g, h, y = x * cosine + g * sine, g * cosine - x * sine, y * sine, y * cosine
        cosine, sine, radius = _rotation(f, h)
        poke(d, j, radius)
        rotate_rows(left, j, j + 1, cosine, sine)
        f, x = cosine * g + sine * y, cosine * y - sine * g
    e[low], e[high], d[high] = 0, f, x


@outlined
def diagonalise(d: Array, e: Array, left: Array | None, right: Array | None) -> None:
    """Turns `d` into the singular values, with any signs."""
    high, sweeps = len(d) - 1, 0
    negligible = EPSILON * (np.abs(d) + np.abs(e)).max(initial=0) / 2
    while high > 0:
        low = high
        while low > 0 and abs(e[low]) > negligible and abs(d[low - 1]) > negligible:
            low -= 1
        if abs(e[low]) > negligible:
            _split(d, e, left, low, high)
        e[low] = 0
        if low == high:
            high, sweeps = high - 1, 0
        else:
            require(sweeps < _MAX_SWEEPS, np.linalg.LinAlgError, "SVD did not converge")
            _sweep(d, e, left, right, low, high)
            sweeps += 1
