"""Masked updates of complex numbers: escape times."""

import numpy as np

import msc


@msc.export("f64[m], f64[n], int")
def mandelbrot(xs, ys, steps):
    c = xs[None, :] + 1j * ys[:, None]
    z = np.zeros_like(c)
    count = np.zeros(c.shape, dtype=np.int64)
    for _ in range(steps):
        inside = z.real**2 + z.imag**2 < 4.0
        z[inside] = z[inside] ** 2 + c[inside]
        count[inside] += 1
    return count


def inputs(rng):
    return np.linspace(-2.0, 0.7, 600), np.linspace(-1.2, 1.2, 500), 60
