"""Large products, which go to BLAS."""

import numpy as np

# pythran export correlation(float64[:, :])
# pythran export gemm(float, float64[:, :], float64[:, :], float, float64[:, :])
# pythran export evolve(complex128[:, :], complex128[:, :], int)
# pythran export conv2d(float32[:, :, :, :], float32[:, :, :, :])


def correlation(data):
    m, n = data.shape
    mean, squares, z = np.zeros(n), np.zeros(n), np.empty_like(data)
    for i in range(m):
        for j in range(n):
            mean[j] += data[i, j] / m
    for i in range(m):
        for j in range(n):
            z[i, j] = data[i, j] - mean[j]
            squares[j] += z[i, j] ** 2
    scale = 1 / np.sqrt(squares)
    out = np.dot(z.T, z)
    for i in range(n):
        for j in range(n):
            out[i, j] *= scale[i] * scale[j]
    return out


def gemm(alpha, a, b, beta, c):
    product = np.dot(a, b)
    for i in range(c.shape[0]):
        for j in range(c.shape[1]):
            c[i, j] = alpha * product[i, j] + beta * c[i, j]


def evolve(rho, u, steps):
    adjoint = np.empty_like(u)
    adjoint[:] = np.conj(u).T
    for _ in range(steps):
        rho = np.dot(np.dot(u, rho), adjoint)
    return rho


def conv2d(images, weights):
    k, _, channels, filters = weights.shape
    batch, height, width = images.shape[0], images.shape[1] - k + 1, images.shape[2] - k + 1
    out = np.empty((batch, height, width, filters), dtype=np.float32)
    matrix = weights.reshape((k * k * channels, filters))
    lines = images.reshape((batch, images.shape[1], images.shape[2] * channels))
    patches = np.empty((height * width, k * k * channels), dtype=np.float32)
    for b in range(batch):
        for i in range(height):
            for j in range(width):
                for p in range(k):
                    for q in range(k * channels):
                        patches[i * width + j, p * k * channels + q] = lines[b, i + p, j * channels + q]
        out[b] = np.dot(patches, matrix).reshape((height, width, filters))
    return out
