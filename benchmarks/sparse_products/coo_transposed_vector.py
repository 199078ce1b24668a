"""The transpose of a COO matrix times a vector."""

import msc
from benchmarks.sparse_products import operands


@msc.export("coo[f32, m, n], f32[m]")
def coo_transposed_vector(a, x):
    return a.T @ x


def inputs(rng):
    return operands(rng, "coo")
