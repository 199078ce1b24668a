"""Complex products: a density matrix under a unitary map."""

import numpy as np

import msc


@msc.export("c128[n, n], c128[n, n], int")
def evolve(rho, u, steps):
    for _ in range(steps):
        rho = u @ rho @ np.conj(u).T
    return rho


def inputs(rng):
    n = 200
    x = rng.normal(size=(n, n)) + 1j * rng.normal(size=(n, n))
    return x @ x.conj().T / n, np.ascontiguousarray(np.linalg.qr(x)[0]), 8
