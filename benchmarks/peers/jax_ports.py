"""The kernels as pure functions for `jax.jit`. Each returns the arguments that the original changes, then its results.

Shapes and scalar arguments are static. A slice or mask whose size varies becomes a select over the whole array.
"""

import jax
import jax.numpy as jnp
from jax import lax


def _repeat(steps, step, state):
    return lax.fori_loop(0, steps, lambda _, state: step(state), state)


def _normal_cdf(d):
    k = 1.0 / (1.0 + 0.2316419 * jnp.abs(d))
    series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
    tail = 0.3989422804014327 * jnp.exp(-0.5 * d * d) * series
    return jnp.where(d > 0, 1.0 - tail, tail)


def black_scholes(spot, strike, years, rate, volatility):
    spread = volatility * jnp.sqrt(years)
    d1 = (jnp.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    discounted = strike * jnp.exp(-rate * years)
    call = spot * _normal_cdf(d1) - discounted * _normal_cdf(d1 - spread)
    return call, call - spot + discounted


def haversine(lat1, lon1, lat2, lon2):
    a = jnp.sin((lat2 - lat1) / 2) ** 2 + jnp.cos(lat1) * jnp.cos(lat2) * jnp.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6371.0 * jnp.arctan2(jnp.sqrt(a), jnp.sqrt(1 - a))


def _set_interior(u, interior):
    return lax.dynamic_update_slice(u, interior, (1,) * u.ndim)


def jacobi_2d(u, steps):
    def relax(u, v):
        return _set_interior(v, 0.2 * (u[1:-1, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] + u[2:, 1:-1] + u[:-2, 1:-1]))

    def step(state):
        v = relax(*state)
        return relax(v, state[0]), v

    return _repeat(steps, step, (u, u))[0]


def heat_3d(u, alpha, steps):
    def step(u):
        around = u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1] + u[1:-1, 2:, 1:-1] + u[1:-1, :-2, 1:-1]
        around += u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2]
        centre = u[1:-1, 1:-1, 1:-1]
        return _set_interior(u, centre + alpha * (around - 6.0 * centre))

    return _repeat(steps, step, u)


def fdtd_2d(ex, ey, hz, steps):
    def step(t, fields):
        ex, ey, hz = fields
        ey = (ey - jnp.pad(0.5 * (hz[1:] - hz[:-1]), ((1, 0), (0, 0)))).at[0].set(jnp.sin(0.1 * t))
        ex -= jnp.pad(0.5 * (hz[:, 1:] - hz[:, :-1]), ((0, 0), (1, 0)))
        hz -= jnp.pad(0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]), (0, 1))
        return ex, ey, hz

    return lax.fori_loop(0, steps, step, (ex, ey, hz))


def life(board, steps):
    def step(board):
        padded = jnp.pad(board, 1, mode="wrap")
        columns = padded[:-2] + padded[1:-1] + padded[2:]
        neighbours = columns[:, :-2] + columns[:, 1:-1] + columns[:, 2:] - board
        return ((neighbours == 3) | ((board == 1) & (neighbours == 2))).astype(jnp.uint8)

    return _repeat(steps, step, board)


def _squared_distances(x, y):
    return sum((x[:, c, None] - column) ** 2 for c, column in enumerate(y.T))


def pairwise(x, y):
    return jnp.sqrt(_squared_distances(x, y))


def kmeans(points, k, steps):
    def step(state):
        labels = _squared_distances(points, state[0]).argmin(axis=1)
        members = jax.nn.one_hot(labels, k, axis=0, dtype=points.dtype)
        return members @ points / members.sum(axis=1, keepdims=True), labels

    return _repeat(steps, step, (points[:k], jnp.zeros(len(points), jnp.int64)))


def softmax(x):
    return jax.nn.softmax(x, axis=1)


def cholesky(a):
    index = jnp.arange(len(a))

    def step(j, a):
        column = a[:, j] - a @ jnp.where(index < j, a[j], 0)
        return a.at[:, j].set(jnp.where(index >= j, column / jnp.sqrt(column[j]), a[:, j]))

    return lax.fori_loop(0, len(a), step, a)


def lu(a):
    index = jnp.arange(len(a))

    def step(k, state):
        a, order = state
        pair = jnp.stack([k, jnp.where(index >= k, jnp.abs(a[:, k]), -1).argmax()])
        a, order = a.at[pair].set(a[pair[::-1]]), order.at[pair].set(order[pair[::-1]])
        column = jnp.where(index > k, a[:, k] / a[k, k], a[:, k])
        a -= jnp.outer(jnp.where(index > k, column, 0), jnp.where(index > k, a[k], 0))
        return a.at[:, k].set(column), order

    return lax.fori_loop(0, len(a) - 1, step, (a, index))


def gram_schmidt(a):
    index = jnp.arange(a.shape[1])

    def step(q, k):
        norm = jnp.sqrt(q[k] @ q[k])
        unit = q[k] / norm
        overlaps = jnp.where(index > k, q @ unit, 0)
        return q - jnp.outer(overlaps, unit), (unit, overlaps.at[k].set(norm))

    q, r = lax.scan(step, a.T, index)[1]
    return q.T, r


def floyd_warshall(distance):
    return lax.fori_loop(0, len(distance), lambda k, d: jnp.minimum(d, d[:, k, None] + d[k]), distance)


def alignment(a, b, gap):
    def row(above, letter):
        def cell(left, best):
            left = jnp.maximum(best, left - gap)
            return left, left

        best = jnp.maximum(above[:-1] + jnp.where(b == letter, 2, -1), above[1:] - gap).clip(0)
        new = jnp.pad(lax.scan(cell, jnp.int32(0), best)[1], (1, 0))
        return new, new

    return jnp.pad(lax.scan(row, jnp.zeros(len(b) + 1, jnp.int32), a)[1], ((1, 0), (0, 0)))


def viterbi(transition, emission, observed):
    def forward(best, symbol):
        scores = best[:, None] + transition
        return scores.max(axis=0) + emission[:, symbol], scores.argmax(axis=0)

    best, back = lax.scan(forward, emission[:, observed[0]], observed[1:])
    first, rest = lax.scan(lambda state, origin: (origin[state], state), best.argmax(), back, reverse=True)
    return jnp.concatenate([first[None], rest])


def nbody(position, velocity, mass, dt, steps):
    def step(state):
        position, velocity = state
        offsets = [plane - plane[:, None] for plane in position.T]
        squared = sum(offset**2 for offset in offsets) + 0.1**2
        pull = mass / (squared * jnp.sqrt(squared))
        velocity += dt * jnp.stack([(offset * pull).sum(axis=1) for offset in offsets], axis=1)
        return position + dt * velocity, velocity

    return _repeat(steps, step, (position, velocity))


def mandelbrot(xs, ys, steps):
    def step(state):
        re, im, count = state
        inside = re * re + im * im < 4.0
        new_re, new_im = re * re - im * im + xs, 2 * re * im + ys[:, None]
        return jnp.where(inside, new_re, re), jnp.where(inside, new_im, im), count + inside

    zeros = jnp.zeros((len(ys), len(xs)))
    return _repeat(steps, step, (zeros, zeros, zeros.astype(jnp.int64)))[2]


def sigma_clip(x, sigmas, rounds):
    def step(kept):
        return kept & (jnp.abs(x - x.mean(where=kept)) < sigmas * x.std(where=kept))

    kept = _repeat(rounds, step, jnp.ones(x.shape, bool))
    return x.mean(where=kept), x.std(where=kept), kept.sum()


def spmv(starts, columns, values, x):
    rows = jnp.zeros(len(values), jnp.int32).at[starts[1:-1]].add(1).cumsum(dtype=jnp.int32)
    terms = values * x.at[columns].get(mode="promise_in_bounds")
    return jax.ops.segment_sum(terms, rows, len(starts) - 1, indices_are_sorted=True, mode="promise_in_bounds")


def bilinear(image, y, x):
    i = jnp.clip(jnp.floor(y).astype(jnp.int32), 0, image.shape[0] - 2)
    j = jnp.clip(jnp.floor(x).astype(jnp.int32), 0, image.shape[1] - 2)
    dy, dx = y - i, x - j

    def pixel(down, right):
        return image.ravel().at[(i + down) * image.shape[1] + j + right].get(mode="promise_in_bounds")

    return (pixel(0, 0) * (1 - dx) + pixel(0, 1) * dx) * (1 - dy) + (pixel(1, 0) * (1 - dx) + pixel(1, 1) * dx) * dy


def deposit(position, charge, cells):
    x = position * cells
    left = jnp.floor(x).astype(jnp.int32)
    share = x - left
    return jnp.zeros(cells).at[left % cells].add(charge * (1 - share)).at[(left + 1) % cells].add(charge * share)


def correlation(data):
    z = (data - data.mean(axis=0)) / data.std(axis=0)
    return z.T @ z / len(data)


def gemm(alpha, a, b, beta, c):
    return alpha * (a @ b) + beta * c


def evolve(rho, u, steps):
    adjoint = u.conj().T
    return _repeat(steps, lambda rho: u @ rho @ adjoint, rho)


def conv2d(images, weights):
    return lax.conv_general_dilated(images, weights, (1, 1), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC"))


def blur(image, taps):
    p, q = taps.shape
    height, width = image.shape[0] - p + 1, image.shape[1] - q + 1
    return sum(taps[i, j] * image[i : i + height, j : j + width] for i in range(p) for j in range(q))


def kalman(measured, dt):
    f, h = jnp.eye(4) + dt * jnp.eye(4, k=2), jnp.eye(2, 4)

    def step(state, seen):
        x, p = f @ state[0], f @ state[1] @ f.T + 0.01 * jnp.eye(4)
        (a, b), (c, d) = h @ p @ h.T + 0.5 * jnp.eye(2)
        gain = p @ h.T @ (jnp.array([[d, -b], [-c, a]]) / (a * d - b * c))
        x += gain @ (seen - h @ x)
        return (x, p - gain @ h @ p), x

    return lax.scan(step, (jnp.zeros(4), jnp.eye(4)), measured)[1]


def lorenz(state, rho, dt, steps):
    def slope(s):
        x, y, z = s
        return jnp.stack([10.0 * (y - x), x * (rho - z) - y, x * y - 8.0 / 3.0 * z])

    def step(state, _):
        k1 = slope(state)
        k2 = slope(state + dt / 2 * k1)
        k3 = slope(state + dt / 2 * k2)
        state += dt / 6 * (k1 + 2 * k2 + 2 * k3 + slope(state + dt * k3))
        return state, state

    return lax.scan(step, state, length=steps)[1]
