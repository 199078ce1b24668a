"""A CSR matrix times a dense matrix of 64 columns."""

import msc
from benchmarks.sparse_products import operands


@msc.export("csr[f32, m, n], f32[n, k]")
def csr_matrix(a, x):
    return a @ x


def inputs(rng):
    return operands(rng, "csr", 64)
