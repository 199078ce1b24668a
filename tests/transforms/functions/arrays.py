"""Broadcasts, reductions, products and complex numbers."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

W = np.sin(np.arange(24.0)).reshape(6, 4)


def network(x):
    h = np.maximum(np.outer(x, x) @ W + x[:4], 0.0)
    z = np.exp(h - h.max(axis=1, keepdims=True))
    p = z / z.sum(axis=1, keepdims=True)
    return -np.log(p[np.arange(6), np.arange(6) % 4]).mean()


def attention(x):
    q = np.tanh(np.outer(x, x[::-1])).reshape(len(x), 2, -1).transpose(1, 0, 2)
    scores = np.where(np.tri(len(x), dtype=bool), q @ q.transpose(0, 2, 1), -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    mixed = np.einsum("hij,hjd->ihd", weights / weights.sum(-1, keepdims=True), q)
    return ((mixed - mixed.mean(0)) / mixed.std(0) * x[:, None, None]).sum()


def broadcast_at_run_time(x):
    one = x[: len(x) // 6]
    return (np.sin(x * one)[:, None] * (x + one)).sum()


def windows(x):
    image = np.pad(np.outer(x, np.cos(x)), 1)
    filtered = np.einsum("ijkl,kl->ij", sliding_window_view(image, (2, 3)), x.reshape(2, 3))
    return (filtered[::2, ::-1] ** 2).sum() + np.convolve(x, x[:3]) @ np.roll(np.pad(x, 1, "reflect"), 3)


def diagonals(x):
    a = np.outer(x, np.sin(x))
    return np.trace(a @ a) + np.triu(a).min() * np.diag(a, 1).prod() + np.linalg.norm(a.T[1:4])


def interpolation(x):
    return np.interp(x / 2, np.linspace(-1, 1, 6), x * x) @ np.clip(x, -1, 1)


def complex_numbers(x):
    z = x[:3] + 1j * x[3:]
    w = np.exp(z * z.conj()[::-1]) / (z + 2) + np.sqrt(z)
    w.imag *= x[:3]
    return np.abs(np.outer(w, z) @ w).sum() + np.angle(z).sum() * w.real[0] + (complex(x[0], x[1]) ** 3).imag


def elementary(x):
    p, q = x * x + 0.5, np.tanh(x) * 0.9
    powers = p**x + p**2.5 + 2.0**x + np.cbrt(x) + np.hypot(x, p) + np.reciprocal(p) + x**3
    logs = np.log2(p) * np.log10(p) + np.log1p(p) * np.expm1(x) + np.exp2(x) + np.logaddexp(x, p) * np.logaddexp2(x, q)
    angles = np.tan(q) + np.arcsin(q) * np.arccos(q) + np.arctan(x) * np.arctan2(x, q - 1) + np.arctanh(q)
    rest = np.sinh(x) * np.cosh(q) + np.arcsinh(x) * np.arccosh(p + 1) + np.copysign(p, x) * np.abs(x) + np.floor(x) * x
    return (powers + logs + angles + rest + (x * 3) % p + np.fmod(x * 3, p) + np.fmax(x, q * 2) + np.ldexp(x, 2)).sum()


def stencil(x):
    u = np.outer(x, np.sin(x))
    for _ in range(len(x) // 2):
        u[1:-1, 1:-1] += 0.1 * np.cos(u[1:-1, 1:-1]) * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] * u[1:-1, :-2])
    return (u[:, 2:] * u[:, :-2]).sum() + (u[7:] * u[6:-1]).sum()
