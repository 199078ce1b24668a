"""Stencils and convolutions. Indices count up from 0, so that both compilers see that none is negative."""

import numpy as np
from numba import prange

# pythran export jacobi_2d(float64[:, :], int)
# pythran export heat_3d(float64[:, :, :], float, int)
# pythran export fdtd_2d(float64[:, :], float64[:, :], float64[:, :], int)
# pythran export life(uint8[:, :], int)
# pythran export blur(float64[:, :], float64[:, :])


def relax(u, v):
    # omp parallel for
    for i in prange(u.shape[0] - 2):
        for j in range(u.shape[1] - 2):
            v[i + 1, j + 1] = 0.2 * (u[i + 1, j + 1] + u[i + 1, j] + u[i + 1, j + 2] + u[i + 2, j + 1] + u[i, j + 1])


def jacobi_2d(u, steps):
    v = u.copy()
    for _ in range(steps):
        relax(u, v)
        relax(v, u)


def diffuse(u, v, alpha):
    # omp parallel for
    for i in prange(u.shape[0] - 2):
        for j in range(u.shape[1] - 2):
            for k in range(u.shape[2] - 2):
                around = u[i + 2, j + 1, k + 1] + u[i, j + 1, k + 1] + u[i + 1, j + 2, k + 1] + u[i + 1, j, k + 1]
                around += u[i + 1, j + 1, k + 2] + u[i + 1, j + 1, k]
                v[i + 1, j + 1, k + 1] = u[i + 1, j + 1, k + 1] + alpha * (around - 6.0 * u[i + 1, j + 1, k + 1])


def heat_3d(u, alpha, steps):
    v = u.copy()
    for _ in range(steps // 2):
        diffuse(u, v, alpha)
        diffuse(v, u, alpha)
    if steps % 2:
        diffuse(u, v, alpha)
        u[:] = v


def fdtd_2d(ex, ey, hz, steps):
    m, n = hz.shape
    for t in range(steps):
        source = np.sin(0.1 * t)
        # omp parallel for
        for i in prange(m):
            if i == 0:
                for j in range(n):
                    ey[0, j] = source
            else:
                for j in range(n):
                    ey[i, j] -= 0.5 * (hz[i, j] - hz[i - 1, j])
            for j in range(n - 1):
                ex[i, j + 1] -= 0.5 * (hz[i, j + 1] - hz[i, j])
        # omp parallel for
        for p in prange(m - 1):
            for q in range(n - 1):
                hz[p, q] -= 0.7 * (ex[p, q + 1] - ex[p, q] + ey[p + 1, q] - ey[p, q])


def generation(board, out):
    m, n = board.shape
    # omp parallel for
    for i in prange(m):
        above, row, below, new = board[(i + m - 1) % m], board[i], board[(i + 1) % m], out[i]
        columns = np.empty(n + 2, dtype=np.uint8)
        for j in range(n):
            columns[j + 1] = above[j] + row[j] + below[j]
        columns[0], columns[n + 1] = columns[n], columns[1]
        for j in range(n):
            neighbours = np.uint8(columns[j] + columns[j + 1] + columns[j + 2] - row[j])
            new[j] = (neighbours == 3) | ((row[j] == 1) & (neighbours == 2))


def life(board, steps):
    now, spare = board.copy(), np.empty_like(board)
    for _ in range(steps):
        generation(now, spare)
        now, spare = spare, now
    return now


def blur(image, taps):
    height = image.shape[0] - taps.shape[0] + 1
    width = image.shape[1] - taps.shape[1] + 1
    out = np.empty((height, width))
    # omp parallel for
    for y in prange(height):
        row = out[y]
        for x in range(width):
            row[x] = 0.0
        for i in range(taps.shape[0]):
            line = image[y + i]
            for j in range(taps.shape[1]):
                tap = taps[i, j]
                for x in range(width):
                    row[x] += tap * line[x + j]
    return out
