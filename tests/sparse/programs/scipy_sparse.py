"""SciPy's sparse arrays, as constants and built at run time."""

import numpy as np
import scipy.sparse as sp

ROW, COL = np.array([2, 0, 2, 0, 1]), np.array([1, 3, 1, 0, 2])
DATA = np.array([1.0, -2.0, 0.5, 4.0, -1.0])
DENSE = np.arange(12.0).reshape(3, 4) % 5
CSR = sp.csr_array(DENSE)
COO = sp.coo_array((DATA, (ROW, COL)), shape=(3, 4))
BAND = sp.diags_array([1.0, 2.0], offsets=[-2, 1], shape=(3, 4))


def parts(a):
    return a.format, a.shape, a.nnz, a.data, a.indices, a.indptr


def constants(x):
    return CSR @ x, CSR.dot(x[:, 0]), COO @ x, CSR.T @ x[:3], x[:3].T @ COO, CSR.sum(axis=1), COO.sum(), COO.diagonal()


def converted(data, row, col):
    a = sp.coo_array((data, (row, col)), shape=(3, 4))
    kinds = isinstance(a, sp.coo_array), sp.issparse(a), sp.issparse(data), isinstance(a.T.tocsr(), sp.csr_array)
    return parts(a.tocsr()), parts(a.tocsc()), a.T.row, a.toarray(), a.sum(axis=0), kinds


def inferred(data, row, col):
    return parts(sp.csr_array((data, (row, col))))


def from_layout(data, indices, indptr):
    a = sp.csr_array((data, indices, indptr), shape=(2, 4))
    return parts(a.T.tocsr()), a.tocoo().row, a @ np.arange(4), parts(a.astype(np.int8)), parts(abs(a.T.copy()))


def arithmetic(dense):
    a = sp.csr_array(dense)
    return parts(a - CSR), parts(a.multiply(COO)), parts(-a / 4), (a @ CSR.T).toarray(), (a * dense[0]).col, a + dense


def scale(factor):
    global CSR
    twin = CSR * 1
    CSR *= factor
    CSR.data[0] += 1
    return CSR.toarray(), twin.data


def diagonal_ones(x):
    n = len(x)
    step = sp.eye_array(n) - 0.5 * sp.diags_array([1.0, x, 2.0], offsets=[-1, 0, 2], shape=(n, n))
    wide = sp.diags([x, x[1:]], [0, -1], (n, n + 1))
    return step @ x, step.format, parts(wide.T.tocsr()), wide.nnz, wide.data, sp.identity(n, format="csr").nonzero()


def normalised(dense):
    a = sp.csr_array(dense)
    return (sp.diags_array(1 / a.sum(1)) @ a + BAND).toarray(), BAND @ dense.T, BAND.sum(0)


CASES = [
    *[(diagonal_ones, DATA[:n]) for n in (1, 2, 5)],
    (normalised, DENSE),
    (constants, DENSE.T.copy()),
    (constants, DENSE),
    (converted, DATA, ROW, COL),
    (converted, DATA.astype(np.int8), ROW.astype(np.int16), COL.astype(np.int32)),
    (converted, DATA[:0], np.int32(ROW[:0]), np.int32(COL[:0])),
    (converted, DATA, ROW + 1, COL),
    (converted, DATA, ROW, COL - 1),
    (inferred, DATA, ROW, COL),
    (inferred, DATA[:0], ROW[:0], COL[:0]),
    (from_layout, DATA, np.array([3, 1, 1, 0, 2]), np.array([0, 3, 5])),
    (from_layout, DATA, COL, np.array([0, 5])),
    (arithmetic, DENSE % 3),
    (arithmetic, DENSE[:2]),
    (scale, 2.0),
    (constants, DENSE.T.copy()),
]
