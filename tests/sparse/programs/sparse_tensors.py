"""msc.sparse in compiled code. tests/sparse compares its plain form with dense arrays."""

import numpy as np

from msc.sparse import COOTensor, CSRTensor, MapTensor, RowTensor

INDICES = np.array([[2, 1], [0, 3], [2, 1], [0, 0]])
VALUES = np.array([1.0, -2.0, 0.5, 4.0])
DENSE = np.arange(12.0).reshape(3, 4) % 3
GRAPH = CSRTensor.from_dense(DENSE)


def built(indices, values, rows):
    a = COOTensor(indices, values, (rows, 4))
    csr = a.to_csr()
    return a.to_dense(), a.sum(1), a @ np.arange(4.0), csr.indptr, csr.indices, csr.values, csr.dense_shape


def combined(indices, values):
    a = COOTensor(indices, values, (3, 4))
    return (GRAPH - 2 * a).to_dense(), (a * GRAPH).values, (a @ GRAPH.T).to_dense(), (GRAPH * DENSE).values


def products(indptr, indices, values, x):
    a = CSRTensor(indptr, indices, values, (len(indptr) - 1, len(x)))
    return a @ x, a @ x[:, 0], np.ones(a.shape[0]) @ a


def rows(indices, values):
    tensor = RowTensor(indices, values, (5, 4))
    return (tensor + tensor * 2).coalesce().values, np.ones((5, 4)) - tensor


table = MapTensor(np.int64, np.float32, 2, default_value=0.5)


def remember(keys, step):
    table[keys] = table[keys] + np.float32(step)
    table.erase(keys[:1])
    return table.get_data(), len(table), table.get(keys, insert_default_value=False), 7 in table


CASES = [
    (built, INDICES, VALUES, 3),
    (built, INDICES[:0], VALUES[:0], 0),
    (built, INDICES, VALUES, 2),
    (built, -INDICES, VALUES, 3),
    (built, INDICES, VALUES[1:], 3),
    (combined, INDICES, VALUES),
    (combined, INDICES[:0], VALUES[:0]),
    *((products, np.array(indptr), np.array([2, 0, 1, 1]), VALUES, DENSE) for indptr in ([0, 2, 2, 4], [0, 5, 4])),
    (products, np.array([0, 4]), np.array([2, 0, 1, 3]), VALUES, DENSE),
    (rows, np.array([4, 0, 4]), DENSE),
    (rows, np.array([5, 0, 4]), DENSE),
    *((remember, np.array(keys), 1.0) for keys in ([3, 7, 10**12], [7, 3, -1, 8, 9, 3], [1])),
]
