"""Convolutions in each spelling and layout, at sizes on either side of a tile, a slab and a vector."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

RNG = np.random.default_rng(0)


def _random(*shape):
    return RNG.random(shape, np.float32)


FIRST, SECOND, SHORTCUT = _random(16, 3, 5, 5) / 30, _random(20, 16, 3, 3) / 60, _random(20, 16) / 8
WIDE, DEPTHWISE, GROUPED = _random(3, 3, 170, 176), _random(20, 3, 3), _random(2, 16, 10, 3, 3)
BIAS = _random(20, 1, 1)


def _windows(x, size, stride=1, fill=0.0):
    edge = size // 2
    padded = np.pad(x, ((0, 0), (0, 0), (edge, edge), (edge, edge)), constant_values=fill)
    return sliding_window_view(padded, (size, size), axis=(2, 3))[:, :, ::stride, ::stride]


def network(x):
    x = np.maximum(np.einsum("nchwij,ocij->nohw", _windows(x, 5, 2), FIRST) - 1, 0)
    y = np.einsum("nchwij,ocij->nohw", _windows(x, 3), SECOND) + BIAS + np.einsum("nchw,oc->nohw", x, SHORTCUT)
    y = np.einsum("nchwij,cij->nchw", _windows(y, 3), DEPTHWISE)
    return _windows(y, 3, 2, -np.inf).max(axis=(4, 5)).reshape(len(x), -1) * 2


def wide_channels_last(x):
    return np.tensordot(
        sliding_window_view(x[..., :170].copy().reshape(x.shape[:2] + (170,)), (3, 3), (0, 1)),
        WIDE,
        ((3, 4, 2), (0, 1, 2)),
    )


def grouped_and_dilated(x):
    windows = _windows(x, 5)[..., ::2, ::2]
    return np.einsum("ngchwij,gocij->ngohw", windows.reshape(len(x), 2, 10, *windows.shape[2:]), GROUPED)


def im2col(x, w):
    n, c, height, width = x.shape
    padded = np.pad(x, ((0, 0), (0, 0), (2, 0), (1, 1)))
    columns = np.zeros((n, c, 3, 3, height, width), x.dtype)
    for i in range(3):
        for j in range(3):
            columns[:, :, i, j] = padded[:, :, i : i + height, j : j + width]
    return columns.transpose(0, 4, 5, 1, 2, 3).reshape(n * height * width, c * 9) @ w.reshape(len(w), -1).T


def shifted_slices(x, w):
    out = np.ones((x.shape[0] - w.shape[0] + 1, x.shape[1] - w.shape[1] + 1, w.shape[3]), x.dtype)
    for i in range(w.shape[0]):
        for j in range(w.shape[1]):
            out += x[i : i + out.shape[0], j : j + out.shape[1]] @ w[i, j]
    return out


def shifted_slices_of_the_output(x):
    for i in range(3):
        x[2:] += x[i : i + len(x) - 2] @ WIDE[0, i, :20, :20]


def stacked_slices(x):
    h, w = x.shape[0] - 2, x.shape[1] - 2
    columns = np.concatenate([x[i : i + h, j : j + w] for i in range(3) for j in range(3)], axis=-1)
    return columns @ WIDE.reshape(-1, 176)[:36]


def summed_taps(x):
    h, w = x.shape[0] - 2, x.shape[1] - 2
    total = 0
    for i in range(3):
        for j in range(3):
            total = total + x[i : i + h, j : j + w] @ WIDE[i, j, :4]
    return total


def taps_that_do_not_roll(x):
    a, b, c = (x[i : i + 2] @ WIDE[0, i, :4] for i in range(3))
    uneven = sum([x[i : i + 2] @ WIDE[1, j, :4] for i, j in [(0, 0), (1, 1), (3, 2)]])
    return a + b - c, uneven


def border_kept(x):
    out = np.full((x.shape[0] + 3, x.shape[1] + 2), 7.0)
    out[1:-2, 2:] = x
    return out


def inside_read_first(x):
    out = np.ones((x.shape[0] + 2, x.shape[1] + 2))
    out[1:-1, 1:-1] += x
    return out


CASES = [
    *((network, _random(n, 3, h, w)) for n, h, w in [(1, 16, 16), (2, 13, 22), (1, 1, 2), (9, 41, 43)]),
    *((wide_channels_last, _random(h, w, 170)) for h, w in [(3, 3), (6, 7)]),
    (grouped_and_dilated, _random(2, 20, 7, 9)),
    *((im2col, _random(n, c, 5, 7), _random(17, c, 3, 3)) for n, c in [(2, 5), (0, 1), (1, 150)]),
    *((shifted_slices, _random(7, 9, c), _random(k, 2, c, 19)) for c, k in [(1, 1), (12, 3), (4, 0)]),
    *((f, _random(6, 9, 4)) for f in (stacked_slices, summed_taps, taps_that_do_not_roll)),
    (shifted_slices_of_the_output, _random(30, 20)),
    *((f, RNG.random(shape)) for f in (border_kept, inside_read_first) for shape in [(5, 9), (0, 3), (2, 0)]),
]
