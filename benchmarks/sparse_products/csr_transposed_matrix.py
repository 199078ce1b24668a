"""The transpose of a CSR matrix times a dense matrix of 64 columns."""

import msc
from benchmarks.sparse_products import operands


@msc.export("csr[f32, m, n], f32[m, k]")
def csr_transposed_matrix(a, x):
    return a.T @ x


def inputs(rng):
    return operands(rng, "csr", 64)
