"""Fewer and larger NumPy calls, and fewer temporaries. NumPy runs the other kernels as they are."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def pairwise(x, y):
    out, offsets = np.empty((len(x), len(y))), np.empty_like(y)
    for point, row in zip(x, out):
        np.subtract(y, point, out=offsets)
        np.einsum("jk,jk->j", offsets, offsets, out=row)
    return np.sqrt(out, out=out)


def softmax(x):
    e = x - x.max(axis=1, keepdims=True)
    np.exp(e, out=e)
    e /= e.sum(axis=1, keepdims=True)
    return e


def cholesky(a):
    for j in range(len(a)):
        column = a[j:, j] - a[j:, :j] @ a[j, :j]
        a[j:, j] = column / np.sqrt(column[0])


def gram_schmidt(a):
    q = a.T.copy()
    r = np.zeros((len(q), len(q)))
    for k, column in enumerate(q):
        r[k, k] = np.sqrt(column @ column)
        column /= r[k, k]
        r[k, k + 1 :] = q[k + 1 :] @ column
        q[k + 1 :] -= np.outer(r[k, k + 1 :], column)
    return q.T, r


def floyd_warshall(distance):
    through = np.empty_like(distance)
    for k in range(len(distance)):
        np.minimum(distance, np.add(distance[:, k, None], distance[k], out=through), out=distance)


def alignment(a, b, gap):
    score = np.zeros((len(a) + 1, len(b) + 1), dtype=np.int32)
    ramp = gap * np.arange(len(b) + 1, dtype=np.int32)
    for letter, above, row in zip(a, score, score[1:]):
        row[1:] = np.maximum(np.maximum(above[:-1] + np.where(b == letter, 2, -1), above[1:] - gap), 0)
        row[:] = np.maximum.accumulate(row + ramp) - ramp
    return score


def nbody(position, velocity, mass, dt, steps):
    for _ in range(steps):
        planes = position.T.copy()
        offset = planes[:, None, :] - planes[:, :, None]
        squared = np.einsum("cij,cij->ij", offset, offset) + 0.1**2
        velocity += dt * np.einsum("cij,ij->ic", offset, mass / (squared * np.sqrt(squared)))
        position += dt * velocity


def spmv(starts, columns, values, x):
    return np.add.reduceat(values * x.take(columns), starts[:-1])


def deposit(position, charge, cells):
    x = position * cells
    left = np.floor(x)
    right = charge * (x - left)
    cell = left.astype(np.int64) % cells
    return np.bincount(cell, charge - right, cells) + np.roll(np.bincount(cell, right, cells), 1)


def correlation(data):
    z = data - data.mean(axis=0)
    product = z.T @ z
    scale = 1 / np.sqrt(np.diagonal(product))
    product *= scale
    product *= scale[:, None]
    return product


def gemm(alpha, a, b, beta, c):
    product = a @ b
    product *= alpha
    c *= beta
    c += product


def conv2d(images, weights):
    windows = sliding_window_view(images, weights.shape[:2], axis=(1, 2))
    return np.tensordot(windows.transpose(0, 1, 2, 4, 5, 3), weights, 3)
