"""A 3-D stencil in a time loop, which reads the array that it updates: the heat equation."""

import msc


@msc.export("f64[l, m, n], float, int")
def heat_3d(u, alpha, steps):
    for _ in range(steps):
        laplacian = (
            u[2:, 1:-1, 1:-1]
            + u[:-2, 1:-1, 1:-1]
            + u[1:-1, 2:, 1:-1]
            + u[1:-1, :-2, 1:-1]
            + u[1:-1, 1:-1, 2:]
            + u[1:-1, 1:-1, :-2]
            - 6.0 * u[1:-1, 1:-1, 1:-1]
        )
        u[1:-1, 1:-1, 1:-1] += alpha * laplacian


def inputs(rng):
    return rng.random((90, 90, 90)), 0.1, 30
