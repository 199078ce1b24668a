"""A factorisation as loops over columns: QR by modified Gram-Schmidt."""

import numpy as np

import msc


@msc.export("f64[m, n]")
def gram_schmidt(a):
    n = a.shape[1]
    q = a.copy()
    r = np.zeros((n, n))
    for k in range(n):
        r[k, k] = np.sqrt(np.dot(q[:, k], q[:, k]))
        q[:, k] /= r[k, k]
        for j in range(k + 1, n):
            r[k, j] = np.dot(q[:, k], q[:, j])
            q[:, j] -= r[k, j] * q[:, k]
    return q, r


def inputs(rng):
    return (rng.normal(size=(400, 250)),)
