"""Broadcast and reduce: the distances between two sets of points."""

import numpy as np

import msc


@msc.export("f64[m, d], f64[n, d]")
def pairwise(x, y):
    return np.sqrt(((x[:, None, :] - y[None, :, :]) ** 2).sum(axis=-1))


def inputs(rng):
    return rng.random((1000, 32)), rng.random((1000, 32))
