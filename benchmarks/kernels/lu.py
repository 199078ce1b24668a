"""A factorisation as loops over slices, by rank-one updates: LU with partial pivoting, in place."""

import numpy as np

import msc


@msc.export("f64[n, n]")
def lu(a):
    n = a.shape[0]
    order = np.arange(n)
    for k in range(n - 1):
        p = k + np.argmax(np.abs(a[k:, k]))
        a[[k, p]] = a[[p, k]]
        order[[k, p]] = order[[p, k]]
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
    return order


def inputs(rng):
    return (rng.normal(size=(500, 500)),)
