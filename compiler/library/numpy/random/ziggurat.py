"""Normal variates by Marsaglia and Tsang's ziggurat of 256 layers, drawing bits in NumPy's order."""

import math
from decimal import Decimal

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, Like, peek
from msc.compiler.library.numpy.random.bits import next_uint32, next_uint64, next_uniform

_TAIL_DIGITS = "3.6541528853610087963519472518"
_TAIL = float(_TAIL_DIGITS)


def _layers() -> tuple[Array, Array, Array]:
    """For each layer: its width, the share of that which is surely under the curve, and the curve's height."""

    def density(x: Decimal) -> Decimal:
        return (-x * x / 2).exp()

    edges = [Decimal(_TAIL_DIGITS)]
    mills_ratio = Decimal(0)  # the tail's area over the density at its start, as a continued fraction
    for k in range(300, -1, -1):
        mills_ratio = max(k, 1) / (edges[0] + mills_ratio)
    base_width = edges[0] + mills_ratio
    area = base_width * density(edges[0])
    while len(edges) < 255:
        edges.insert(0, (-2 * (area / edges[0] + density(edges[0])).ln()).sqrt())
    widths = [base_width, *edges]
    shares = [inner / outer for inner, outer in zip([edges[-1], Decimal(0), *edges[:-1]], widths)]
    return np.array(widths, float), np.array(shares, float), np.array([1, *map(density, edges)], float)


_WIDTHS, _SHARES, _HEIGHTS = _layers()


def _tail(state: Array, dtype: Like) -> Like:
    while True:
        x = np.log1p(-next_uniform(state, dtype)) * (-1 / _TAIL)
        if -2 * np.log1p(-next_uniform(state, dtype)) > x * x:
            return _TAIL + x


def next_normal(state: Array, dtype: Like) -> Like:
    digits = np.finfo(dtype).nmant
    while True:
        bits = next_uint32(state) if dtype == np.float32 else next_uint64(state)
        layer, size = int(bits & 0xFF), bits >> 9 & (1 << digits) - 1
        fraction = np.float64(size) * math.ldexp(1.0, -digits)
        x = dtype.type(fraction) * dtype.type(peek(_WIDTHS, layer)) * (1 - 2 * int(bits >> 8 & 1))
        if fraction < peek(_SHARES, layer):
            return x
        if layer == 0:
            return _tail(state, dtype) * (1 - 2 * int(size >> 8 & 1))
        low, high = dtype.type(peek(_HEIGHTS, layer)), dtype.type(peek(_HEIGHTS, layer - 1))
        if (high - low) * next_uniform(state, dtype) + low < np.exp(-0.5 * np.float64(x) * x):
            return x
