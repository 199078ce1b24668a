"""Gathers in a loop over rows: a sparse matrix, in CSR form, times a vector."""

import numpy as np

import msc


@msc.export("i64[r], i32[z], f64[z], f64[n]")
def spmv(starts, columns, values, x):
    y = np.zeros(len(starts) - 1)
    for i in range(len(y)):
        row = slice(starts[i], starts[i + 1])
        y[i] = values[row] @ x[columns[row]]
    return y


def inputs(rng):
    n = 100_000
    starts = np.concatenate([[0], np.cumsum(rng.integers(20, 80, n))])
    return starts, rng.integers(0, n, starts[-1], dtype=np.int32), rng.random(starts[-1]), rng.random(n)
