"""Poisson's equation on a grid, by conjugate gradients: a loop that runs until the data says it has converged."""

import numpy as np

import msc


def laplacian(u):
    """The five-point stencil, negated so that it is positive definite, with zero beyond the edges."""
    out = 4.0 * u
    out[1:, :] -= u[:-1, :]
    out[:-1, :] -= u[1:, :]
    out[:, 1:] -= u[:, :-1]
    out[:, :-1] -= u[:, 1:]
    return out


@msc.export("f64[rows, columns]")
def solve(source, tolerance=1e-12, max_steps=10_000):
    """Returns the field whose Laplacian is `source`, and the number of steps that it took."""
    field = np.zeros_like(source)
    residual = source.copy()
    direction = source.copy()
    error = np.sum(residual * residual)
    goal = tolerance**2 * error
    steps = 0
    while error > goal:
        if steps == max_steps:
            raise RuntimeError(f"no convergence after {steps} steps")
        image = laplacian(direction)
        alpha = error / np.sum(direction * image)
        field += alpha * direction
        residual -= alpha * image
        previous, error = error, np.sum(residual * residual)
        direction = residual + error / previous * direction
        steps += 1
    return field, steps
