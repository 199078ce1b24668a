"""Masks that select: the mean and deviation of what is left once outliers are dropped."""

import numpy as np

import msc


@msc.export("f64[n], float, int")
def sigma_clip(x, sigmas, rounds):
    for _ in range(rounds):
        x = x[np.abs(x - x.mean()) < sigmas * x.std()]
    return x.mean(), x.std(), len(x)


def inputs(rng):
    return 10 + rng.standard_t(3, 2_000_000), 3.0, 5
