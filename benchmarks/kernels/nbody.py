"""N bodies under gravity, by broadcasting over all pairs."""

import numpy as np

import msc


def acceleration(position, mass, softening):
    offset = position[None, :, :] - position[:, None, :]
    squared = (offset**2).sum(axis=2) + softening**2
    pull = mass / (squared * np.sqrt(squared))
    return (offset * pull[:, :, None]).sum(axis=1)


@msc.export("f64[n, 3], f64[n, 3], f64[n], float, int")
def nbody(position, velocity, mass, dt, steps):
    for _ in range(steps):
        velocity += dt * acceleration(position, mass, 0.1)
        position += dt * velocity


def inputs(rng):
    n = 1000
    return rng.normal(size=(n, 3)), rng.normal(size=(n, 3)), rng.random(n) / n, 0.01, 6
