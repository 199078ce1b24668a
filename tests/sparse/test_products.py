"""Sparse arguments of built functions, and products at sizes for which they are cut into parts."""

import numpy as np
import pytest
from scipy import sparse

import msc
from msc.sparse import COOTensor, CSRTensor, RowTensor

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


def test_tensors_as_arguments(tmp_path):
    (tmp_path / "model.py").write_text("def f(a, b, rows):\n    return a @ rows.to_dense(), b.T\n")
    exports = ["f(CSRTensor[f64], COOTensor[f64, i64], RowTensor[f64])"]
    f = msc.load(msc.build(tmp_path / "model.py", tmp_path / "built", exports=exports)).f
    dense, b = np.array([[0, 1.0], [2, 3]]), COOTensor([[0, 2]], [4.0], (1, 3))
    a, rows = CSRTensor.from_dense(dense), RowTensor(np.int32([1]), [[5.0]], (2, 1))
    product, turned = f(a, b, rows)
    assert product.tolist() == [[5], [15]]
    assert (turned.indices.tolist(), turned.shape) == ([[2, 0]], (3, 1))
    assert f(a, turned, rows)[1].shape == b.shape
    a.indices[0] = 2
    with pytest.raises(IndexError, match="column indices"):
        f(a, b, rows)
