"""Scatters: particles' charges shared between the two nearest points of a periodic grid."""

import numpy as np

import msc


@msc.export("f64[n], f64[n], int")
def deposit(position, charge, cells):
    x = position * cells
    left = np.floor(x).astype(np.int64)
    share = x - left
    density = np.zeros(cells)
    np.add.at(density, left % cells, charge * (1 - share))
    np.add.at(density, (left + 1) % cells, charge * share)
    return density


def inputs(rng):
    n = 2_000_000
    return rng.random(n), rng.random(n), 4000
