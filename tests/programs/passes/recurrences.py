"""Loops over the columns of an array, whose rows are independent or are not."""

import numpy as np

RNG = np.random.default_rng(0)


def filtered(x):
    y = np.zeros_like(x)
    for j in range(1, x.shape[1]):
        y[:, j] = 0.3 * x[:, j] + 0.7 * y[:, j - 1]
    return y


def eliminated(a, b):
    for k in range(a.shape[2] - 2, -1, -1):
        scale = np.exp(-a[:, :, k + 1]) / (2 + np.tanh(b[:, :, k + 1]))
        a[:, :, k] *= scale
        b[:, :, k] = (b[:, :, k] + a[:, :, k]) * scale


def inner_part(x):
    for j in range(1, len(x) - 1):
        scale = np.exp(-x[1:-1, j - 1]) / (2 + np.tanh(x[1:-1, j]))
        x[1:-1, j] *= scale
        x[1:-1, j + 1] -= scale


def diagonal_flow(x):
    for j in range(1, x.shape[1]):
        x[1:, j] += x[:-1, j - 1]


def through_a_reversed_temporary(x):
    for j in range(1, x.shape[1]):
        column = np.exp(np.tanh(x[:, j - 1]))
        x[:, j] = column + column[::-1]


def ring_means(values, radii, count):
    return np.array([values[(i / count <= radii) & (radii < (i + 1) / count)].sum() for i in range(count)])


def complex_row(x, m):
    return x @ m, m @ x


CASES = [
    *[(f, RNG.random(n)) for f in (filtered, diagonal_flow) for n in ((0, 3), (3, 1), (21, 13))],
    *[(eliminated, RNG.random(n), RNG.random(n)) for n in ((11, 3, 5), (2, 9, 4), (3, 0, 2))],
    *[(inner_part, RNG.random((n, n))) for n in (0, 1, 11)],
    (through_a_reversed_temporary, RNG.random((21, 5))),
    (ring_means, RNG.random(77), RNG.random(77), 5),
    (complex_row, RNG.random(19) + 1j, RNG.random((19, 19)) * (1 - 2j)),
]
