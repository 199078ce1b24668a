"""Coupled stencils in a time loop: Maxwell's equations on a Yee grid."""

import numpy as np

import msc


@msc.export("f64[m, n], f64[m, n], f64[m, n], int")
def fdtd_2d(ex, ey, hz, steps):
    for t in range(steps):
        ey[0, :] = np.sin(0.1 * t)
        ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])


def inputs(rng):
    return *rng.random((3, 400, 500)), 60
