"""Arrays that cross between the host and the device: indexed, changed in place, kept, and left by an exception."""

import numpy as np

rng = np.random.default_rng(0)
TABLE = rng.standard_normal((50, 12)).astype(np.float32)
TOTALS = np.zeros(600)
HISTORY = [np.zeros(1)]


def gather(ids):
    return TABLE[ids] * 2


def scatter(x, at, values):
    x *= 2
    x[at] = values
    return x + 1


def add_at(at, values):
    totals = np.zeros(9)
    np.add.at(totals, at, values * 2)
    return totals / 2


def masked(x):
    y = x * 3
    y[y < 0] = 0
    return y[y > 1] + 1


def scans(x):
    return np.cumsum(x * 2, axis=1) + 1, np.cumsum(x, axis=0), np.cumsum(x)


def heat(u, steps):
    for step in range(steps):
        u[1:-1] = u[1:-1] + 0.25 * (u[2:] - 2 * u[1:-1] + u[:-2])
        u[0] = step
        u[-1] = u[-2]
    return u.sum()


def relax(u, tolerance):
    rounds = 0
    while True:
        new = u.copy()
        new[1:-1, 1:-1] = (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]) / 4
        change = np.abs(new - u).max()
        u, rounds = new, rounds + 1
        if change < tolerance:
            return u, rounds


def recurrence(x):
    y = x * 2
    for i in range(1, len(y)):
        y[i] += 0.5 * y[i - 1]
    return y - x


def independent_loops(x):
    out = np.empty(x.shape)
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            out[i, j] = x[i, j] * i + j
    return out


def partly_filled(x):
    out = np.empty(2 * len(x))
    out[0] = 7
    out[1 : len(x)] = x[1:]
    out[len(x) :] = -x
    return out


def sorted_between(x):
    return np.sort(x * x)[::-1] + x


def halves(x, depth):
    if depth == 0:
        return x + 1
    return halves(x[::2] * 2, depth - 1) - 1


def around_recursion(x):
    return halves(x * 3, 2) * 5


def in_containers(x):
    parts = [x * k for k in range(1, len(x) % 5 + 2)]
    parts[0][3] = parts[-1][4]
    return parts, {"first": parts[0] + 1}


def written(x, out):
    out[:] = x * 2
    x += 1
    return out[1:]


def raises_after_writing(x, at):
    x += 1
    return x[at] * 2


def recovers(x, at):
    y = x * 2
    try:
        y += y[at]
    except IndexError:
        y -= 1
    return y


def accumulate(x):
    TOTALS[:] = TOTALS * 0.5 + x
    TOTALS[5] += 1
    return TOTALS


def remember(x):
    HISTORY.append(x * 2)
    return HISTORY[-2].sum() + HISTORY[-1]


def big(x):
    return x[::-1] + 1


def floats(*shape):
    return rng.standard_normal(shape)


CASES = [
    (gather, rng.integers(-50, 50, (3, 11))),
    (gather, np.array([[1, 50]])),
    (scatter, floats(300), rng.integers(0, 300, 400), floats(400)),
    (add_at, rng.integers(0, 9, 300), floats(300)),
    (masked, floats(500)),
    (scans, floats(7, 45)),
    *((heat, floats(n), 5) for n in (3, 400, 2500)),
    (relax, floats(19, 23), 0.05),
    (recurrence, floats(400)),
    (independent_loops, floats(21, 35)),
    (partly_filled, floats(300)),
    (sorted_between, floats(300)),
    (around_recursion, floats(1200)),
    (in_containers, floats(302)),
    (written, floats(300), floats(300)),
    (written, floats(600)[::2], floats(300)[::-1]),
    *((raises_after_writing, floats(300), np.array([2, last])) for last in (299, 300)),
    *((recovers, floats(300), at) for at in (7, 300)),
    *((accumulate, floats(600)) for _ in range(4)),
    *((remember, floats(n)) for n in (300, 300, 5)),
    (big, floats(140_000)),
]
