"""A COO matrix times a vector."""

import msc
from benchmarks.sparse_products import operands


@msc.export("coo[f32, m, n], f32[n]")
def coo_vector(a, x):
    return a @ x


def inputs(rng):
    return operands(rng, "coo")
