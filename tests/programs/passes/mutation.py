"""Writes that promotion, fusion and hoisting must not move a read across."""

import numpy as np

SCALE = np.array([1.0, 2.0, 3.0])
RUNNING = np.zeros(3)


def read_then_overwrite(x):
    doubled = x * 2
    x[:] = 0
    return doubled + 1


def shifted_in_place(x):
    x[1:] = x[:-1] * 2 + x[1:]
    x[:-1] += x[1:]


def reversed_in_place(x):
    x[:] = x[::-1] + 1


def normalised_in_place(m):
    m /= m.sum(axis=1, keepdims=True)
    m -= m[0]
    m[...] = m @ m.T @ m


def equal_results_stay_apart(x):
    a, b = x + 1, x + 1
    a[0] = -1
    return a, b, x + 1


def temporary_updated_through_a_view(x):
    y = x * 2
    before = y + 1
    tail = y[1:]
    tail *= 3
    y += 1
    return before, y, tail.sum()


def written_in_one_branch(x, flag):
    y = x + 1
    z = y * 2
    if flag:
        y[0] = 100
    return y + z


def either_argument(a, b, flag):
    target = a if flag else b
    total = a + b
    target += 1
    return total * 2, a + b


def swapped(u, steps):
    v = np.zeros_like(u)
    for _ in range(steps):
        v[1:-1] = u[:-2] + u[2:]
        u, v = v, u
    return u, v


def sometimes_the_same(u, steps):
    v = u.copy()
    for step in range(steps):
        v[1:-1] = u[:-2] + u[2:]
        if step == 1:
            u = v
    return v


def fresh_each_round(x, n):
    total = 0.0
    for i in range(n):
        y = x * 2
        y[i % len(x)] += 1
        total += y.sum()
    return total


def invariant_until_written(x, n):
    total = 0.0
    for i in range(n):
        total += x.sum()
        if i == 1:
            x[0] += 10
    return total


def never_entered(x, n, k):
    total = 0.0
    for _ in range(n):
        total += x[k]
    return total


def writes_before_the_error(x, n):
    for i in range(n):
        x[i] += i


def wraps_around(x, start):
    out = np.zeros(len(x))
    for i in range(start, len(x)):
        out[i] = x[i - 1] + x[i]
    return out


def global_state(x):
    before = RUNNING * SCALE
    RUNNING[:] += x[:3]
    return before, RUNNING * SCALE


def neighbouring_updates(x, y):
    x[:-1] += y[:-1]
    y[:-1] = x[1:] * 2
    y[:-1] += x[:-1]
    x[1:] = y[:-1] - x[1:]


def neighbours_through_one_buffer(a, b, flag):
    c = a if flag else b
    a += 1
    c *= a
    b -= a
    return c + a


def _grid(rows, columns):
    return np.arange(1.0, rows * columns + 1).reshape(rows, columns) ** 0.5


V = np.arange(1.0, 38.0) ** 1.5
CASES = [
    (read_then_overwrite, V),
    (shifted_in_place, V),
    (reversed_in_place, V),
    (normalised_in_place, _grid(9, 21)),
    (equal_results_stay_apart, V),
    (temporary_updated_through_a_view, V),
    *[(written_in_one_branch, V, flag) for flag in (True, False)],
    *[(either_argument, V, V * 2, flag) for flag in (True, False)],
    *[(swapped, V, steps) for steps in (0, 1, 4)],
    (neighbouring_updates, V, V * 2),
    *[(neighbours_through_one_buffer, V, V * 2, flag) for flag in (True, False)],
    (sometimes_the_same, V, 4),
    (fresh_each_round, V, 5),
    (invariant_until_written, V, 4),
    *[(never_entered, V, n, k) for n, k in ((0, 99), (2, 99), (2, -1))],
    *[(writes_before_the_error, V, n) for n in (-3, 37, 40, 2**62)],
    *[(wraps_around, V, start) for start in (-2, 0, 1, 50)],
    (global_state, V),
    (global_state, V),
]
