"""Scientific programs in the style in which they are usually found."""

import numpy as np


def mandelbrot(xn, yn, itermax, horizon):
    Xi, Yi = np.mgrid[0:xn, 0:yn]
    X = np.linspace(-2, 0.5, xn, dtype=np.float64)[Xi]
    Y = np.linspace(-1.25, 1.25, yn, dtype=np.float64)[Yi]
    C = X + Y * 1j
    N_ = np.zeros(C.shape, dtype=np.int64)
    Z_ = np.zeros(C.shape, dtype=np.complex128)
    Xi.shape = Yi.shape = C.shape = xn * yn
    Z = np.zeros(C.shape, np.complex128)
    for i in range(itermax):
        if not len(Z):
            break
        np.multiply(Z, Z, Z)
        np.add(Z, C, Z)
        escaped = abs(Z) > horizon
        N_[Xi[escaped], Yi[escaped]] = i + 1
        Z_[Xi[escaped], Yi[escaped]] = Z[escaped]
        np.logical_not(escaped, escaped)
        Z = Z[escaped]
        Xi, Yi = Xi[escaped], Yi[escaped]
        C = C[escaped]
    return Z_.T, N_.T


def stockham(N, R, K, x, y):
    i_coord, j_coord = np.mgrid[0:R, 0:R]
    dft_mat = np.exp(-2.0j * np.pi * i_coord * j_coord / R)
    y[:] = x[:]
    ii_coord, jj_coord = np.mgrid[0:R, 0 : R**K]
    for i in range(K):
        yv = np.reshape(y, (R**i, R, R ** (K - i - 1)))
        tmp_perm = np.transpose(yv, axes=(1, 0, 2))
        D = np.empty((R, R**i, R ** (K - i - 1)), dtype=np.complex128)
        tmp = np.exp(-2.0j * np.pi * ii_coord[:, : R**i] * jj_coord[:, : R**i] / R ** (i + 1))
        D[:] = np.repeat(np.reshape(tmp, (R, R**i, 1)), R ** (K - i - 1), axis=2)
        tmp_twid = np.reshape(tmp_perm, (N,)) * np.reshape(D, (N,))
        y[:] = np.reshape(dft_mat @ np.reshape(tmp_twid, (R, R ** (K - 1))), (N,))


def durbin(r):
    y = np.empty_like(r)
    alpha = -r[0]
    beta = 1.0
    y[0] = -r[0]
    for k in range(1, r.shape[0]):
        beta *= 1.0 - alpha * alpha
        alpha = -(r[k] + np.dot(np.flip(r[:k]), y[:k])) / beta
        y[:k] += alpha * np.flip(y[:k])
        y[k] = alpha
    return y


def spmv(A_row, A_col, A_val, x):
    y = np.empty(A_row.size - 1, A_val.dtype)
    for i in range(A_row.size - 1):
        cols = A_col[A_row[i] : A_row[i + 1]]
        vals = A_val[A_row[i] : A_row[i + 1]]
        y[i] = vals @ x[cols]
    return y


def nms(boxes, scores):
    order = scores.argsort()[::-1]
    keep = []
    while order.size > 0:
        i = order[0]
        keep.append(i)
        order = order[np.where(np.abs(boxes[order[1:], 0] - boxes[i, 0]) > 0.3)[0] + 1]
    return boxes[keep], np.bincount(np.array(keep, dtype=np.intp) % 3).argmax()


def life(Z, n):
    for _ in range(n):
        N = sum(np.roll(np.roll(Z, i, 0), j, 1) for i in (-1, 0, 1) for j in (-1, 0, 1) if (i != 0 or j != 0))
        Z = ((N == 3) | (Z.astype(bool) & (N == 2))).astype(int)
    return Z


rng = np.random.default_rng(0)
CASES = [
    (mandelbrot, 6, 5, 8, 2.0),
    (stockham, 8, 2, 3, rng.random(8) + 1j, np.zeros(8, complex)),
    (durbin, rng.random(6)),
    (spmv, np.array([0, 2, 2, 3], np.uint32), np.array([0, 2, 1], np.uint32), rng.random(3), rng.random(3)),
    *[(nms, rng.random((n, 4)), rng.random(n)) for n in (8, 0)],
    (life, rng.integers(0, 2, (5, 5)), 2),
]
