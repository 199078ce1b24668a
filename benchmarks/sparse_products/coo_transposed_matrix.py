"""The transpose of a COO matrix times a dense matrix of 64 columns."""

import msc
from benchmarks.sparse_products import operands


@msc.export("coo[f32, m, n], f32[m, k]")
def coo_transposed_matrix(a, x):
    return a.T @ x


def inputs(rng):
    return operands(rng, "coo", 64)
