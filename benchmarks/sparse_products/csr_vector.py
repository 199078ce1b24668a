"""A CSR matrix times a vector."""

import msc
from benchmarks.sparse_products import operands


@msc.export("csr[f32, m, n], f32[n]")
def csr_vector(a, x):
    return a @ x


def inputs(rng):
    return operands(rng, "csr")
