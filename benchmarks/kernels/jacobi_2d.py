"""A 2-D stencil in a time loop: Jacobi relaxation."""

import numpy as np

import msc


@msc.export("f64[m, n], int")
def jacobi_2d(u, steps):
    v = np.copy(u)
    for _ in range(steps):
        v[1:-1, 1:-1] = 0.2 * (u[1:-1, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] + u[2:, 1:-1] + u[:-2, 1:-1])
        u[1:-1, 1:-1] = 0.2 * (v[1:-1, 1:-1] + v[1:-1, :-2] + v[1:-1, 2:] + v[2:, 1:-1] + v[:-2, 1:-1])


def inputs(rng):
    return rng.random((700, 700)), 40
