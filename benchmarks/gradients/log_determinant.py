"""A factorisation written as loops: the gradient of a log-determinant through Cholesky's method."""

import numpy as np

import msc

SIGNATURE = "f64[n, n]"


@msc.export(SIGNATURE)
def function(matrix):
    a = matrix.copy()
    for j in range(len(a)):
        a[j, j] = np.sqrt(a[j, j] - a[j, :j] @ a[j, :j])
        a[j + 1 :, j] = (a[j + 1 :, j] - a[j + 1 :, :j] @ a[j, :j]) / a[j, j]
    return 2 * np.log(np.diag(a)).sum()


@msc.export(SIGNATURE)
def log_determinant(matrix):
    return msc.grad(function)(matrix)


def inputs(rng):
    factor = rng.standard_normal((200, 200))
    return (factor @ factor.T + 200 * np.eye(200),)
