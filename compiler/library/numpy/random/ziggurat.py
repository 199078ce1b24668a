"""Normal variates by Marsaglia and Tsang's ziggurat of 256 layers, drawing bits in NumPy's order."""

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, Like, peek
from msc.compiler.library.numpy.random.bits import next_uint32, next_uint64, next_uniform
from msc.compiler.library.python.marks import outlined


def _width(layer: int) -> float:
    """Asks NumPy, as a table worked out afresh would differ from its own in the last digits."""
    chosen = layer | 1 << 9  # the smallest positive variate of the layer
    source = np.random.PCG64(0)
    source.state = {**source.state, "state": {"state": chosen, "inc": 1}}
    source.advance(2**128 - 1)  # one step back: the next output is the state's low half
    return np.random.Generator(source).standard_normal() * 2.0**52


# Layer 0 is the base with the tail; the others widen from the peak downwards.
_WIDTHS = np.array([_width(layer) for layer in range(256)])
_SHARES = np.array([_WIDTHS[-1], 0, *_WIDTHS[1:-1]]) / _WIDTHS  # how much of each is surely under the curve
_HEIGHTS = np.array([1, *np.exp(-0.5 * _WIDTHS[1:] ** 2)])
_TAIL = float(_WIDTHS[-1])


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
