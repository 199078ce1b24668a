"""The transpose of a CSR matrix times a vector."""

import msc
from benchmarks.sparse_products import operands


@msc.export("csr[f32, m, n], f32[m]")
def csr_transposed_vector(a, x):
    return a.T @ x


def inputs(rng):
    return operands(rng, "csr")
