"""Loops over steps, which are tiled, double-buffered, transposed or kept in registers."""

import numpy as np


def diffused(u, steps):
    for _ in range(steps):
        u[1:-1, 1:-1] += 0.2 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])


def diffused_with_walls(u, steps):
    for t in range(steps):
        u[0, :] = t
        u[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
        u[-1, :] = u[-2, :]
        u[:, 0] = u[:, 1]
        u[1, 1] = -t


def periodic(u, steps):
    for _ in range(steps):
        u[1:-1] = 0.5 * (u[2:] + u[:-2])
        u[0] = u[-2]


def reacting(u, v, steps):
    for _ in range(steps):
        along_u, along_v = u[2:] + u[:-2] - 2 * u[1:-1], v[2:] + v[:-2] - u[2:]
        meeting = u[1:-1] * v[1:-1] * v[1:-1]
        u[1:-1] += 0.1 * along_u - meeting
        v[1:-1] += 0.01 * along_v + meeting


def from_a_copy(u, steps):
    for _ in range(steps):
        old = u.copy()
        u[2:-2] = 0.5 * old[2:-2] + 0.25 * (old[4:] + old[:-4])
    return u.sum() > 0


def staggered(e, h, steps):
    for t in range(steps):
        e[0, :] = 0.1 * t
        e[1:, :] -= 0.5 * (h[1:, :] - h[:-1, :])
        h[:-1, :-1] -= 0.25 * (e[1:, :-1] - e[:-1, :-1] + e[:-1, 1:])


def swapped(u, steps):
    v = u.copy()
    for _ in range(steps):
        v[1:-1] = 0.5 * (u[2:] + u[:-2])
        u, v = v, u
    return u, v


def in_a_box(u, steps):
    for _ in range(steps):
        u[1:-1, 1:-1, 1:-1] = (u[2:, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1] + u[:-2, 1:-1, 2:]) / 3


def rolled_rows(a, shift):
    b = np.exp2(a) * 3
    return b + np.roll(b, shift, axis=1) - np.roll(b, -1, axis=1)


def by_columns(q):
    for k in range(q.shape[1]):
        for j in range(k + 1, q.shape[1]):
            q[:, j] -= q[0, k] * q[:, k]


def orbit(start, steps):
    state, turn = start[:3], np.eye(2)
    for _ in range(steps):
        state = state + 0.5 * np.array([state[1], -state[0], turn[0, 1]])
        turn = turn * 0.5 + state[:2]
    state[0] = 7
    return state, turn


def orbit_that_is_kept(start, steps):
    state, seen = start[:3], []
    for _ in range(steps):
        state = np.array([state[1], state[2], state[0] + 1])
        seen.append(state)
    state[0] = 7
    return seen


def gram(a, out):
    out += a.T @ a
    out[1:] *= 2
    return a @ a.T + np.arange(len(a))


def in_slabs(a, w):
    windows = np.lib.stride_tricks.sliding_window_view(a, len(w), axis=1)
    return windows @ w, (a[:, ::-1] * 2) @ a[:9].T + np.arange(len(a))[:, None]


def nested_in_a_batch(u, q, p, steps):
    counts, pulls = np.zeros((len(u), 4), np.int64), np.zeros(p.shape)
    for b in range(len(u)):
        for _ in range(steps):
            u[b, 1:-1] = 0.5 * (u[b, 2:] + u[b, :-2])
    for b in range(len(q)):
        for k in range(q.shape[2]):
            for j in range(k + 1, q.shape[2]):
                q[b, :, j] -= 0.5 * q[b, :, k]
    for b in range(len(u)):
        for k in range(u.shape[1]):
            counts[b, k * k % 4] += 1
    for b in range(len(p)):
        offset = p[b, None, :, :3] - p[b, :, None, :3]
        pulls[b, :, :3] = (offset * p[b, :, :1]).max(axis=1)[::-1]
    return counts, pulls


RNG = np.random.default_rng(0)
GRID, LINE = RNG.random((41, 1100)), RNG.random(9001) / 2
CASES = [
    *[(diffused, GRID[:rows], steps) for rows, steps in ((41, 9), (41, 3), (2, 6), (0, 6), (9, -1))],
    *[(diffused_with_walls, GRID[:rows], steps) for rows, steps in ((41, 7), (2, 4))],
    (periodic, GRID, 6),
    *[(reacting, LINE[:n], LINE[::-1][:n].copy(), steps) for n, steps in ((9001, 5), (7, 70))],
    *[(from_a_copy, LINE[:n], 70) for n in (3, 9001)],
    *[(staggered, GRID[:rows], -GRID[:rows], 7) for rows in (1, 41)],
    *[(swapped, GRID, steps) for steps in (0, 1, 6, 7)],
    (in_a_box, RNG.random((19, 30, 31)), 5),
    *[(rolled_rows, np.round(GRID[:5, :n] * 9), shift) for n, shift in ((37, 2), (37, -40), (1, 1), (0, 1))],
    *[(by_columns, GRID[:rows, :9].copy()) for rows in (1, 13)],
    *[(function, LINE[:4], steps) for function in (orbit, orbit_that_is_kept) for steps in (0, 5)],
    *[(in_slabs, RNG.random((m, n)), RNG.random((40, 5))) for m, n in ((401, 340), (0, 40))],
    (nested_in_a_batch, GRID[:2], RNG.random((2, 7, 5)), RNG.random((2, 6, 3)), 6),
    *[(gram, GRID[:m, :n].copy(), GRID[:n, :n].copy()) for m, n in ((41, 37), (3, 1), (0, 9))],
]
