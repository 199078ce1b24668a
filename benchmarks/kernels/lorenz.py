"""Tiny vectors in a long loop: Runge-Kutta steps along the Lorenz system."""

import numpy as np

import msc


def slope(s, rho):
    x, y, z = s
    return np.array([10.0 * (y - x), x * (rho - z) - y, x * y - 8.0 / 3.0 * z])


@msc.export("f64[3], float, float, int")
def lorenz(state, rho, dt, steps):
    path = np.empty((steps, 3))
    for t in range(steps):
        k1 = slope(state, rho)
        k2 = slope(state + dt / 2 * k1, rho)
        k3 = slope(state + dt / 2 * k2, rho)
        k4 = slope(state + dt * k3, rho)
        state = state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        path[t] = state
    return path


def inputs(rng):
    return rng.random(3), 28.0, 1e-4, 80_000  # Too short a time for chaos to part results that differ by rounding.
