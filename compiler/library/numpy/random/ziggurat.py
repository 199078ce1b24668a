"""Normal and exponential variates by Marsaglia and Tsang's ziggurat of 256 layers, drawing bits in NumPy's order."""

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, Like, peek
from msc.compiler.library.numpy.random.bits import next_uint32, next_uint64, next_uniform
from msc.compiler.library.python.marks import outlined


def _widths(method: str, outputs: list[int], digits: int) -> Array:
    """Asks NumPy, as a table worked out afresh would differ from its own in the last digits.

    Each of `outputs` makes the `method` give the smallest positive variate of one layer.
    """
    source = np.random.PCG64(0)
    draw, widths = getattr(np.random.Generator(source), method), []
    for output in outputs:
        source.state = {**source.state, "state": {"state": output, "inc": 1}}
        source.advance(2**128 - 1)  # one step back: the next output is the state's low half
        widths.append(draw() * 2.0**digits)
    return np.array(widths)


def _shares(widths: Array) -> Like:
    """How much of each layer is surely under the curve."""
    return np.array([widths[-1], 0, *widths[1:-1]]) / widths


# Layer 0 is the base with the tail; the others widen from the peak downwards.
_WIDTHS = _widths("standard_normal", [layer | 1 << 9 for layer in range(256)], 52)
_SHARES = _shares(_WIDTHS)
_HEIGHTS = np.array([1, *np.exp(-0.5 * _WIDTHS[1:] ** 2)])
_TAIL = float(_WIDTHS[-1])
_EXP_WIDTHS = _widths("standard_exponential", [layer << 3 | 1 << 11 for layer in range(256)], 53)
_EXP_SHARES = _shares(_EXP_WIDTHS)
_EXP_HEIGHTS = np.array([1, *np.exp(-_EXP_WIDTHS[1:])])


@outlined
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
        fraction = np.float64(size) * 2.0**-digits
        x = dtype.type(fraction) * dtype.type(peek(_WIDTHS, layer)) * (1 - 2 * int(bits >> 8 & 1))
        if fraction < peek(_SHARES, layer):
            return x
        if layer == 0:
            return _tail(state, dtype) * (1 - 2 * int(size >> 8 & 1))
        low, high = dtype.type(peek(_HEIGHTS, layer)), dtype.type(peek(_HEIGHTS, layer - 1))
        if (high - low) * next_uniform(state, dtype) + low < np.exp(-0.5 * np.float64(x) * x):
            return x


def next_exponential(state: Array) -> Like:
    while True:
        bits = next_uint64(state)
        layer, fraction = int(bits >> 3 & 0xFF), np.float64(bits >> 11) * 2.0**-53
        x = fraction * peek(_EXP_WIDTHS, layer)
        if fraction < peek(_EXP_SHARES, layer):
            return x
        u = next_uniform(state, np.float64)
        if layer == 0:
            return peek(_EXP_WIDTHS, 255) - np.log1p(-u)
        if (peek(_EXP_HEIGHTS, layer - 1) - peek(_EXP_HEIGHTS, layer)) * u + peek(_EXP_HEIGHTS, layer) < np.exp(-x):
            return x
