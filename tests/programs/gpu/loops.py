"""Loops that users write: those that become grids, those that launch, and those that stay on the host."""

import numpy as np

rng = np.random.default_rng(0)


def alternating(x, n):
    y = x * 2
    for t in range(n):
        y = y * 0.5 + 1
        for i in range(1, len(y)):
            y[i] += y[i - 1] * 0.1
    return y


def swapped_buffers(a, n):
    b = np.zeros_like(a)
    for t in range(n):
        b[1:-1] = a[2:] + a[:-2]
        a, b = b, a
    return a, b


def through_a_list(x):
    xs = [x * 1, x * 2]
    for k in range(3):
        xs.append(xs[-1] + xs[-2])
    s = 0.0
    for a in xs:
        for i in range(len(a)):
            s += a[i]
            a[i] = s
    return xs[0] + xs[-1]


def rows_with_temporaries(x):
    out = np.zeros(x.shape)
    for i in range(x.shape[0]):
        row = x[i] - x[i].mean()
        t = np.exp(row)
        out[i] = t / t.sum()
        out[i, 0] = 5
    return out


def distances(x):
    out = np.zeros((x.shape[0], x.shape[0]))
    for i in range(x.shape[0]):
        for j in range(x.shape[0]):
            d = x[i] - x[j]
            out[i, j] = np.sqrt(d @ d)
    return out


def escape_times(c):
    out = np.zeros(c.shape, np.int64)
    for i in range(c.shape[0]):
        for j in range(c.shape[1]):
            z = 0.0
            k = 0
            while k < 20 and z < 4:
                z = z * z + c[i, j]
                k += 1
            out[i, j] = k
    return out


def row_scans(x):
    out = np.empty(x.shape)
    for i in range(x.shape[0]):
        s = 0.0
        for j in range(x.shape[1]):
            s += x[i, j]
            out[i, j] = s
    return out


def branching_rows(x):
    for i in range(x.shape[0]):
        if x[i].sum() > 0:
            x[i] /= x[i].max()
        else:
            x[i, 1:] = x[i, :-1]


def bodies(p):
    for _ in range(3):
        d = p[:, None] - p[None]
        r = ((d * d).sum(-1) + 1) ** -1.5
        p = p + 0.1 * (d * r[..., None]).sum(1)
    return p


def eliminate(a):
    for k in range(len(a) - 1):
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])


def floats(*shape):
    return rng.standard_normal(shape)


CASES = [
    (alternating, floats(400), 3),
    (swapped_buffers, floats(400), 3),
    (through_a_list, floats(300)),
    (rows_with_temporaries, floats(9, 70)),
    (rows_with_temporaries, floats(2, 5000)),
    (distances, floats(9, 40)),
    (escape_times, floats(20, 30)),
    (row_scans, floats(9, 40)),
    (branching_rows, floats(9, 300)),
    (branching_rows, floats(9, 40)),
    (bodies, floats(40, 3)),
    (eliminate, floats(30, 30) + 30 * np.eye(30)),
]
