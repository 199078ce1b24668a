"""Scatters, scans, masks and checked gathers, all of which the device runs by itself."""

import numpy as np

rng = np.random.default_rng(0)


def add_at(totals, at, terms):
    np.add.at(totals, at, terms)


def subtract_rows(table, at, rows):
    np.subtract.at(table, at, rows)


def counts(x, weights):
    return np.bincount(x), np.bincount(x, weights)


def extremes(low, high, at, values):
    np.minimum.at(low, at, values)
    np.maximum.at(high, at, values.astype(np.uint32))


def assign(x, at, values):
    x[at] = values
    x[at[:3] // 2] = 7


def running(x):
    return np.cumsum(x)


def running_along(x):
    return np.cumsum(x, axis=1), np.maximum.accumulate(x, axis=0)


def offsets(sizes):
    starts, total = np.empty(len(sizes), np.int64), np.int64(5)
    for i in range(len(sizes)):
        starts[i] = total
        total += sizes[i]
    return starts, total


def own_running_sum(x):
    out, total = np.empty_like(x), np.float32(0)
    for i in range(len(x)):
        total += x[i]
        out[i] = total
    return out


def clipped(x, rounds):
    for _ in range(rounds):
        x = x[np.abs(x - x.mean()) < 2 * x.std()]
    return x


def sparse_product(starts, columns, values, x):
    y = np.zeros(len(starts) - 1)
    for i in range(len(y)):
        row = slice(starts[i], starts[i + 1])
        y[i] = values[row] @ x[columns[row]]
    return y


def gather(x, at):
    return x[at]


def centres(points, labels, count):
    out = np.empty((count, points.shape[1]))
    for j in range(count):
        out[j] = points[labels == j].mean(axis=0)
    return out


def orthonormal(a):
    """The divisor is an element that the division overwrites."""
    q, norms = a * 1, np.zeros(len(a))
    for k in range(len(q)):
        q[k] /= q[k, 0]
        norms[k] = np.sqrt((q[k] ** 2).sum())
        q[k] /= norms[k]
        q[k + 1 :] -= np.outer(q[k + 1 :] @ q[k], q[k])
    return q, norms


def floats(*shape, dtype=np.float64):
    return rng.standard_normal(shape).astype(dtype)


def special(dtype):
    """Each row goes into one element."""
    large, tiny = np.finfo(dtype).max, np.finfo(dtype).smallest_subnormal
    rows = [[np.inf, 1], [-np.inf, -np.inf], [np.inf, -np.inf], [1, np.nan], [-0.0, -0.0], [-0.0, 0.0], [large, large]]
    rows += [[large, -large], [tiny, 2 * tiny], [1e30, 1e23], [1e-30, 3e-30], [3, -3]]
    return add_exactly, np.full(13, -0.0, dtype), np.arange(12).repeat(2), np.array(rows, dtype).ravel()


def add_exactly(totals, at, terms):
    np.add.at(totals, at, terms)


def sparse(last):
    columns = rng.integers(-9, 9, 400)
    columns[[7, 399]] = last
    return sparse_product, np.arange(0, 401, 40), columns, floats(400), floats(9)


EXACT = [add_exactly, assign, own_running_sum]

CASES = [
    *((add_at, floats(9, dtype=np.float32), rng.integers(-9, 9, n), floats(n, dtype=np.float32)) for n in (0, 700)),
    *((add_at, floats(9), np.array([3, last]), floats(2)) for last in (3, 9)),
    special(np.float32),
    special(np.float64),
    (subtract_rows, floats(6, 37), rng.integers(-6, 6, (3, 5)), floats(3, 5, 37)),
    (counts, rng.integers(0, 20, 600), floats(600)),
    (extremes, np.zeros(5, np.int32), np.zeros(5, np.uint32), rng.integers(0, 5, 40), np.arange(-20, 20, dtype="i4")),
    (assign, floats(20, 3), rng.integers(-20, 20, 300), floats(300, 3)),
    *((running, rng.random(n, np.float32)) for n in (0, 1, 2, 33, 34, 8300)),
    (running_along, np.where(rng.random((5, 70)) < 0.01, np.nan, floats(5, 70))),
    *((offsets, rng.integers(0, 99, n)) for n in (0, 4200)),
    (own_running_sum, floats(700, dtype=np.float32)),
    *((clipped, floats(n), 3) for n in (1, 900)),
    *map(sparse, (8, 9)),
    *((gather, floats(9), np.append(rng.integers(-9, 9, n), last)) for n in (5, 17_000) for last in (8, -10)),
    (centres, floats(200, 5), rng.integers(0, 4, 200), 4),
    (orthonormal, floats(4, 50)),
]
