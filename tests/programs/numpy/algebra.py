"""Products, factorisations and Fourier transforms."""

import numpy as np


def matrix_products(t, m, v):
    return (
        t @ m,
        v @ m,
        t @ v,
        v @ v,
        np.dot(t, m),
        np.inner(t, v),
        np.tensordot(t, t, ((0, 2), (0, 2))),
        np.vecdot(t, v),
    )


def batches_broadcast(a, b):
    return a @ b


def einsums(t, m):
    chain = np.einsum("bij,jk,lk,bil", t, m, m, t)
    return chain, np.einsum("...j,jk->k...", t, m), np.einsum("ii->i", m), np.einsum("ii", m), np.einsum("bij->jb", t)


def other_products(m, v):
    return np.outer(v, v), np.kron(m, v), np.cross(m[:, :3], v[:3]), (m > 0) @ (m > 1), np.linalg.multi_dot([v, m, m])


def norms(m):
    norm = np.linalg.norm
    return norm(m), norm(m, axis=0), norm(m, 1), norm(m, np.inf), norm(m[0], 3), norm(m, 1, -1, True)


def eliminated(a, b):
    return np.linalg.solve(a, b), np.linalg.slogdet(a)


def cholesky(a):
    return np.linalg.cholesky(a)


def qr(a):
    return np.linalg.qr(a)


def eigen(a):
    values, vectors = np.linalg.eigh(a)
    return values, (vectors * values) @ vectors.conj().T


def singular_values(a):
    u, s, vh = np.linalg.svd(a)
    return s, (u[:, : len(s)] * s) @ vh[: len(s)], u.T @ u, vh @ vh.T


def fourier(z):
    return np.fft.fft(z), np.fft.fftshift(np.fft.fftfreq(z.shape[1], 0.5))


def real_fourier(x, n):
    return np.fft.irfft(x, n, 0, "ortho")


rng = np.random.default_rng(0)
T, M, V = rng.standard_normal((2, 3, 4)), rng.standard_normal((4, 4)), rng.standard_normal(4)
Z = M + 1j * M[::-1]
CASES = [
    (matrix_products, T, M, V),
    (matrix_products, T, M, V[:3]),
    *[(batches_broadcast, T, rng.standard_normal((n, 4, 2))) for n in (2, 1, 3)],
    (einsums, T, M),
    (other_products, M, V),
    (norms, M.astype(np.float32)),
    (eliminated, rng.standard_normal((2, 4, 4)), M),
    (eliminated, rng.standard_normal((1, 50, 50)), np.ones((50, 1))),
    (eliminated, np.ones((1, 4, 4)), M),
    (cholesky, Z @ Z.conj().T),
    (cholesky, -Z @ Z.conj().T),
    *[(qr, rng.standard_normal(shape)) for shape in [(5, 3), (3, 5), (50, 52)]],
    (eigen, Z + Z.conj().T),
    *[(singular_values, a) for a in (M[:3], M[:, :2], np.ones((3, 3)), np.eye(4, k=1) + np.diag([1, 0, 2, 0]))],
    *[(fourier, rng.standard_normal((2, n)) + 1j) for n in (1, 24, 67, 0)],
    (real_fourier, Z, 7),
    (real_fourier, Z, 4),
]
