"""Products of a sparse matrix that is an argument, and so is checked at each call. Under CPython they are SciPy's."""

import numpy as np
from scipy import sparse


def operands(rng, layout, *columns):
    """A square matrix with about 20 entries in a row, in order, and a dense factor with these `columns`, if any."""
    size = 20_000 if columns else 100_000
    matrix = sparse.random_array((size, size), density=20 / size, format="csr", dtype=np.float32, rng=rng)
    return matrix.asformat(layout), rng.random((size, *columns), np.float32)
