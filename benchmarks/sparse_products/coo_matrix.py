"""A COO matrix times a dense matrix of 64 columns."""

import msc
from benchmarks.sparse_products import operands


@msc.export("coo[f32, m, n], f32[n, k]")
def coo_matrix(a, x):
    return a @ x


def inputs(rng):
    return operands(rng, "coo", 64)
