"""The Cholesky factorisation as a textbook writes it: loops that mutate slices."""

import numpy as np

import msc


@msc.export("f64[n, n]")
def factor(a):
    """Overwrites the symmetric positive definite `a` with the lower triangular L for which L @ L.T is `a`."""
    n = a.shape[0]
    for i in range(n):
        for j in range(i):
            a[i, j] = (a[i, j] - a[i, :j] @ a[j, :j]) / a[j, j]
        pivot = a[i, i] - a[i, :i] @ a[i, :i]
        if pivot <= 0:
            raise ValueError("the matrix is not positive definite")
        a[i, i] = np.sqrt(pivot)
        a[i, i + 1 :] = 0


@msc.export("f64[m, n], f64[m], float")
def ridge(x, y, penalty):
    """The w that minimises |x @ w - y|^2 + penalty^2 |w|^2, from the normal equations."""
    n = x.shape[1]
    lower = x.T @ x + penalty**2 * np.eye(n)
    factor(lower)
    w = x.T @ y
    for i in range(n):
        w[i] = (w[i] - lower[i, :i] @ w[:i]) / lower[i, i]
    for i in reversed(range(n)):
        w[i] /= lower[i, i]
        w[:i] -= w[i] * lower[i, :i]
    return w
