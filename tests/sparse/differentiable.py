"""Functions of six numbers that go through sparse matrices, whose derivatives test_gradients.py checks."""

import numpy as np
import scipy.sparse as sp

from msc.sparse import COOTensor, CSRTensor, RowTensor

INDICES = np.array([[2, 1], [0, 2], [2, 1], [0, 0], [1, 2], [2, 0]])
INDPTR, COLUMNS = np.array([0, 4, 4, 6]), np.array([2, 0, 1, 2, 1, 0])
DENSE = np.arange(9.0).reshape(3, 3) % 4
GRAPH = sp.csr_array(DENSE)


def _score(array):
    return np.sin(array.ravel() + np.arange(array.size)).sum()


def csr_products(x):
    a = CSRTensor(INDPTR, COLUMNS, x, (3, 3))
    return _score(a @ x[:3]) + _score(a @ x.reshape(3, 2)) + _score(x[3:] @ a) + _score(a.sum(1))


def conversions(x):
    a = COOTensor(INDICES, x, (3, 3))
    return _score(a.to_csr().values) + _score(a.T.to_dense()) + _score(CSRTensor.from_dense(DENSE * x[:3]).values)


def combinations(x):
    a, b = COOTensor(INDICES, x, (3, 3)), CSRTensor(INDPTR, COLUMNS, x * x, (3, 3))
    return _score((a + b).values) + _score((a * b).values) + _score((a @ b).values) + _score((a * x[:3]).values)


def rows(x):
    tensor = RowTensor(np.array([3, 0, 3]), x.reshape(3, 2), (4, 2))
    return _score(tensor.coalesce().values) + _score(tensor @ x[:2])


def with_scipy(x):
    a = sp.coo_array((x, (INDICES[:, 0], INDICES[:, 1])), shape=(3, 3))
    return _score(GRAPH @ x.reshape(3, 2)) + _score(GRAPH.T @ x[:3]) + _score((a + GRAPH) @ x[3:])
