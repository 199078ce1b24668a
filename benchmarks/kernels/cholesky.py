"""A factorisation as loops over slices, by dot products: Cholesky's, in place."""

import numpy as np

import msc


@msc.export("f64[n, n]")
def cholesky(a):
    for i in range(a.shape[0]):
        for j in range(i):
            a[i, j] = (a[i, j] - np.dot(a[i, :j], a[j, :j])) / a[j, j]
        a[i, i] = np.sqrt(a[i, i] - np.dot(a[i, :i], a[i, :i]))


def inputs(rng):
    n = 500
    x = rng.random((n, n))
    return (x @ x.T + n * np.eye(n),)
