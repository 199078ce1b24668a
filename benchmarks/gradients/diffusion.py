"""A stencil in a time loop: the gradient of a misfit with respect to the initial field and the conductivity."""

import msc

SIGNATURE = "f64[n, m], f64[n, m], f64[n, m], int"


@msc.export(SIGNATURE)
def function(initial, conductivity, target, steps):
    u = initial.copy()
    for _ in range(steps):
        laplacian = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        u[1:-1, 1:-1] += conductivity[1:-1, 1:-1] * laplacian
    return ((u - target) ** 2).sum()


@msc.export(SIGNATURE)
def diffusion(initial, conductivity, target, steps):
    return msc.grad(function, (0, 1))(initial, conductivity, target, steps)


def inputs(rng):
    return rng.random((200, 200)), rng.random((200, 200)) * 0.2, rng.random((200, 200)), 100
