"""Maps and reductions, at sizes on each side of a warp, a block and shared memory."""

import numpy as np

rng = np.random.default_rng(0)


def floats(*shape, dtype=np.float32):
    return rng.standard_normal(shape).astype(dtype)


def fused_map(x, bias):
    return np.tanh(x * 2 + bias) - np.where(x > 0, x, 0.5)


def transposed(x):
    return (x.T + 1).copy()


def narrow_types(x, flags, half):
    return np.where(flags, x, -x) + 1, ~flags, half * half


def complex_rows(z):
    return z * z.conj() + 1j, z.sum(axis=1)


def scalar_arguments(x, scale, shift, negate):
    return np.where(negate, -x, x) * scale + shift


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def layer_norm(x, gain):
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(axis=-1, keepdims=True) + 1e-5) * gain


def row_summaries(x):
    return x.min(axis=1), x.argmax(axis=1), (x > 2).any(axis=1), (x > 0).sum(axis=1)


def column_sums(x):
    return x.sum(axis=0), x.max(axis=0)


def middle_axis(x):
    return x.sum(axis=1), x.sum(axis=(0, 2))


def whole(x):
    return (x * x).sum(), x.max(), x.argmin()


def whole_integers(x):
    return x.sum(), x.min(), (x > 0).all()


def normalised(x):
    return x / np.sqrt((x * x).sum())


def with_nan(x):
    x[1, 37] = np.nan
    return x.max(axis=1), x.argmax(axis=1)


ROWS = [(1, 1), (9, 5), (5, 32), (6, 33), (3, 257), (2, 1031), (2, 9001)]

CASES = [
    *((fused_map, floats(n, m), floats(m)) for n, m in [(0, 3), (1, 1), (7, 37), (33, 64)]),
    (fused_map, floats(5, 1), floats(300)),
    (transposed, floats(37, 19)),
    (narrow_types, rng.integers(-9, 9, 301).astype(np.int8), floats(301) > 0, floats(301, dtype=np.float16)),
    *((complex_rows, (floats(5, 70) + 1j * floats(5, 70)).astype(dtype)) for dtype in (np.complex64, np.complex128)),
    *((scalar_arguments, floats(300), 1.5, 2, negate) for negate in (False, True)),
    *((softmax, floats(*shape)) for shape in [*ROWS, (0, 4), (3, 0)]),
    (softmax, floats(3, 5, 67, dtype=np.float64)),
    *((layer_norm, floats(n, m), floats(m)) for n, m in ROWS),
    *((row_summaries, floats(*shape)) for shape in ROWS),
    *((column_sums, floats(*shape, dtype=np.float64)) for shape in [(1, 1), (300, 3), (5, 301)]),
    (middle_axis, floats(3, 45, 7, dtype=np.float64)),
    *((whole, floats(n)) for n in (0, 1, 31, 1000, 70001)),
    (whole, floats(37, 129)),
    (whole_integers, rng.integers(-100, 100, 5003).astype(np.int16)),
    (normalised, floats(3001)),
    (with_nan, floats(3, 300)),
]
