"""Built products agree with SciPy's at sizes for which they are cut into parts, and make no array of their terms."""

import numpy as np
from scipy import sparse

import msc

SOURCE = """
import msc

@msc.export("csr[f64, m, n], f64[m, k]")
def transposed(a, x):
    return a.T @ x

@msc.export("coo[f64, m, n], f64[n]")
def scattered(a, x):
    return a @ x
"""


def test_products_that_scatter(tmp_path):
    (tmp_path / "model.py").write_text(SOURCE)
    built, rng = msc.load(msc.build(tmp_path / "model.py", tmp_path / "built")), np.random.default_rng(0)
    for rows, columns, density in ((0, 3, 1), (3, 0, 1), (5, 4, 0.5), (901, 803, 0.1), (901, 803, 0.5)):
        a = sparse.coo_array(rng.random((rows, columns)) * (rng.random((rows, columns)) < density))
        matrix, vector = rng.random((rows, 3)), rng.random(columns)
        np.testing.assert_allclose(built.transposed(a.tocsr(), matrix), a.T @ matrix)
        np.testing.assert_allclose(built.scattered(a, vector), a @ vector)
    assert built.__msc__.statistics().peak_bytes < a.nnz
