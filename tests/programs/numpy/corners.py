"""Results whose value, type or memory order depends on something that is easy to overlook."""

import numpy as np


def int_quotient(a, b):
    return a / b, a / 3, 7 / b


def int_power(base, n):
    return base**n, 2**n * 3


def collected(x):
    found = [v for v in x if v > 0]
    return np.array(found), np.asarray(found) * 2, np.array(found, np.int8)


def starts_with_an_int(n):
    times = [0]
    for _ in range(n):
        times.append(times[-1] + 0.5)
    np.random.default_rng(0).shuffle(times)
    return np.array(times), np.cumsum(times), np.arange(1) + times, np.mean(times)


def windows_as_columns(x):
    padded = np.pad(x, 1)
    windows = np.lib.stride_tricks.as_strided(padded, (3, *x.shape), (padded.strides[1], *padded.strides))
    columns = np.ascontiguousarray(windows)
    columns.shape = 3, x.size
    return columns


def nudged_one_by_one(x):
    it = np.nditer(x, flags=["multi_index"], op_flags=["readwrite"])
    while not it.finished:
        it[0] += sum(it.multi_index)
        it.iternext()


def merged_rows(x, rows, columns):
    y = x * 1
    y[:rows, :columns].reshape(-1)[...] = 0
    return y


def memory_order(x):
    y = x.copy().T
    results = np.sort(y), np.concatenate((y, y)), np.stack((y, y)), np.stack((y, y), 1), np.vstack((y, y.copy()))
    return [result.strides for result in results]


def shape_of_a_view(x):
    y = x * 1
    z = y.view()
    z.shape = -1
    return y, z


def shape_of_an_argument(x, rows):
    same = x
    x.shape = rows, -1
    x[0] = 7
    x.shape = (1, *x.shape)
    return same.shape, x[:, 5], x


def shape_on_one_path(x, flatten):
    if flatten:
        x.shape = -1
    return x.ndim


def reshaped_temporary(x):
    y = (x + 1).T.reshape(-1)
    y += 1
    return y


def stacked_squeezes(x):
    return np.array([row.squeeze() for row in x])


def contiguous_copy(x):
    y, z = np.ascontiguousarray(x), x.ravel()
    y[0] = 5
    return x.flags.c_contiguous, x.flags["C"], y, z


def long_sort(x):
    return np.sort(x), np.argsort(x, kind="stable")


rng = np.random.default_rng(0)
WIDE = [(int(a), int(b)) for a, b in rng.integers(-(2**63), 2**63, (8, 2)) >> rng.integers(0, 30, (8, 2))]
CLOSE = rng.permutation([*(1 + rng.random(500) * 1e-12), *rng.standard_normal(500), *[np.nan, -np.inf, 0.0, 1] * 10])
EXACT = [int_quotient, int_power]
CASES = [
    *[(int_quotient, *pair) for pair in (*WIDE, (2**53 + 1, 1), (-(2**63), -1), (0, -(2**60)), (1, 2**63 - 1), (1, 0))],
    *[(int_power, base, n) for base, n in ((3, 5), (2, -2), (0, -1), (5, 0))],
    *[(collected, np.array(x, np.int32)) for x in ([1, -1, 2], [-1])],
    *[(merged_rows, rng.random((3, 4)), *sizes) for sizes in ((1, 2), (2, 1), (2, 2), (2, 4))],
    (memory_order, rng.random((3, 4))),
    (shape_of_a_view, rng.random((3, 4))),
    *[(shape_of_an_argument, rng.random((3, 4)), rows) for rows in (6, 2, 5)],
    *[(shape_on_one_path, rng.random((3, 4)), flatten) for flatten in (True, False)],
    *[(reshaped_temporary, x) for x in (rng.random((1, 4)), rng.random((3, 4)).T)],
    *[(stacked_squeezes, rng.random(shape)) for shape in ((2, 3, 1), (2, 1, 1), (2, 3, 2))],
    *[(contiguous_copy, x) for x in (rng.random((3, 4)), rng.random((3, 4)).T)],
    *[(starts_with_an_int, n) for n in (0, 3)],
    (windows_as_columns, rng.random((2, 4))),
    (nudged_one_by_one, rng.random((2, 3))),
    (long_sort, CLOSE),
    (long_sort, rng.integers(-100, 100, 1030).astype(np.int8)),
]
