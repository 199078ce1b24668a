"""Window functions."""

import numpy as np

from msc.compiler.library.numpy.intrinsics import Like, tabulate
from msc.compiler.library.numpy.marks import implements


def _positions(points: int) -> Like:
    """Evenly spaced from -1 to 1; a single point lies at the centre."""
    return tabulate((max(points, 0),), lambda i: (2 * i + 1 - points) / max(points - 1, 1), np.float64)


@implements("numpy.hanning")
def hanning(M: int) -> Like:
    return 0.5 + 0.5 * np.cos(np.pi * _positions(M))


@implements("numpy.hamming")
def hamming(M: int) -> Like:
    return 0.54 + 0.46 * np.cos(np.pi * _positions(M))


@implements("numpy.blackman")
def blackman(M: int) -> Like:
    angle = np.pi * _positions(M)
    return 0.42 + 0.5 * np.cos(angle) + 0.08 * np.cos(2 * angle)


@implements("numpy.bartlett")
def bartlett(M: int) -> Like:
    return 1 - np.abs(_positions(M))


@implements("numpy.kaiser")
def kaiser(M: int, beta: float) -> Like:
    return np.i0(beta * np.sqrt(1 - _positions(M) ** 2)) / np.i0(np.float64(beta))
