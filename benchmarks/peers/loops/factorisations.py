"""Factorisations, on rows so that the inner loops are contiguous."""

import numpy as np
from numba import prange

# pythran export cholesky(float64[:, :])
# pythran export lu(float64[:, :])
# pythran export gram_schmidt(float64[:, :])


def dot(x, y, n):
    total = 0.0
    for k in range(n):
        total += x[k] * y[k]
    return total


def cholesky(a):
    n = len(a)
    for j in range(n):
        pivot = np.sqrt(a[j, j] - dot(a[j], a[j], j))
        a[j, j] = pivot
        # omp parallel for
        for i in prange(j + 1, n):
            a[i, j] = (a[i, j] - dot(a[i], a[j], j)) / pivot


def lu(a):
    n = len(a)
    order = np.arange(n)
    for k in range(n - 1):
        p = k
        for r in range(k + 1, n):
            if abs(a[r, k]) > abs(a[p, k]):
                p = r
        for c in range(n):
            a[k, c], a[p, c] = a[p, c], a[k, c]
        order[k], order[p] = order[p], order[k]
        # omp parallel for
        for i in prange(k + 1, n):
            factor = a[i, k] / a[k, k]
            a[i, k] = factor
            for j in range(np.uint64(k + 1), np.uint64(n)):
                a[i, j] -= factor * a[k, j]
    return order


def gram_schmidt(a):
    m, n = a.shape
    q = np.empty((n, m))
    q[:] = a.T
    r = np.zeros((n, n))
    for k in range(n):
        norm = np.sqrt(dot(q[k], q[k], m))
        r[k, k] = norm
        for c in range(m):
            q[k, c] /= norm
        # omp parallel for
        for j in prange(k + 1, n):
            overlap = dot(q[k], q[j], m)
            r[k, j] = overlap
            for i in range(m):
                q[j, i] -= overlap * q[k, i]
    return q.T, r
