"""The gradient programs for `jax.jit`, with `scan` for their loops. Scalar arguments are static."""

import functools

import jax
import jax.numpy as jnp
from jax import lax


@jax.grad
def mlp(weights, x, labels):
    w1, b1, w2, b2, w3, b3 = weights
    logits = jax.nn.relu(jax.nn.relu(x @ w1 + b1) @ w2 + b2) @ w3 + b3
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], axis=1).mean()


def _norm(x, gain):
    centred = x - x.mean(-1, keepdims=True)
    return centred * lax.rsqrt((centred * centred).mean(-1, keepdims=True) + 1e-5) * gain


@jax.grad
def transformer(weights, x):
    qkv, out, up, bias, down, gain1, gain2 = weights
    batch, length, width = x.shape
    q, k, v = (_norm(x, gain1) @ qkv).reshape(batch, length, 3, 4, width // 4).transpose(2, 0, 3, 1, 4)
    scores = jnp.where(jnp.tri(length, dtype=bool), q @ k.swapaxes(-1, -2) * 0.125, -1e9)
    x = x + (jax.nn.softmax(scores) @ v).transpose(0, 2, 1, 3).reshape(batch, length, width) @ out
    x = x + jax.nn.gelu(_norm(x, gain2) @ up + bias) @ down
    return (x * x).mean()


def diffusion(initial, conductivity, target, steps):
    def misfit(u, conductivity):
        inner = conductivity[1:-1, 1:-1]

        def step(u, _):
            laplacian = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
            return u + jnp.pad(inner * laplacian, 1), None

        return ((lax.scan(step, u, length=steps)[0] - target) ** 2).sum()

    return jax.grad(misfit, (0, 1))(initial, conductivity)


@jax.grad
def garch(theta, returns):
    omega, alpha, beta = theta
    _, variances = lax.scan(lambda variance, r: (omega + alpha * r * r + beta * variance, variance), 1.0, returns)
    return (jnp.log(variances) + returns * returns / variances).sum()


@jax.grad
def log_determinant(matrix):
    """The outer-product form, whose steps keep a column each, where the row form would keep the whole matrix."""
    rows = jnp.arange(len(matrix))

    def step(a, j):
        pivot = jnp.sqrt(a[j, j])
        column = jnp.where(rows > j, a[:, j] / pivot, 0.0)
        return a - column[:, None] * column, pivot

    return 2 * jnp.log(lax.scan(step, matrix, rows)[1]).sum()


@jax.grad
def predators(rates, observed, dt):
    def slope(prey, hunters):
        return rates[0] * prey - rates[1] * prey * hunters, rates[2] * prey * hunters - rates[3] * hunters

    @functools.partial(jax.checkpoint, prevent_cse=False)  # XLA compiles a loop whole only if it keeps little
    def step(state, _):
        k1 = slope(*state)
        k2 = slope(*(s + dt / 2 * k for s, k in zip(state, k1)))
        k3 = slope(*(s + dt / 2 * k for s, k in zip(state, k2)))
        k4 = slope(*(s + dt * k for s, k in zip(state, k3)))
        state = tuple(s + dt / 6 * (a + 2 * b + 2 * c + d) for s, a, b, c, d in zip(state, k1, k2, k3, k4))
        return state, state

    return ((jnp.stack(lax.scan(step, (1.0, 1.0), length=len(observed))[1], 1) - observed) ** 2).sum()


def per_example(weights, xs, ys):
    def clipped_gradient(x, y):
        parts = jax.grad(lambda w: ((jnp.tanh(x @ w[0] + w[1]) @ w[2] - y) ** 2).sum())(weights)
        scale = 1 / jnp.maximum(1, jnp.sqrt(sum((part * part).sum() for part in parts)))
        return tuple(part * scale for part in parts)

    return tuple(each.mean(axis=0) for each in jax.vmap(clipped_gradient)(xs, ys))
