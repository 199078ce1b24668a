"""What stands in for SciPy's `dia_array`, and for `diags` and `eye`, which make one."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from scipy import sparse

from msc.checks import require
from msc.compiler.library.sparse.arguments import issparse, read_entries
from msc.compiler.library.sparse.formats import ScipyArray, ScipyMatrix
from msc.parameters import Array
from msc.sparse.entries import Entries, check_factor


class Dia(ScipyArray):
    """`data[k, j]` is in column `j` and row `j - offsets[k]`, if there is such a place."""

    format = "dia"

    def __init__(self, source: Any, shape: Any = None, dtype: Any = None, copy: bool = False) -> None:
        if isinstance(source, tuple) and not isinstance(source[0], (int, np.integer)):
            data, offsets = source
            require(len(np.unique(offsets)) == np.size(offsets), ValueError, "offset array contains duplicate values")
        else:
            own = read_entries(source, shape, dtype)
            offsets, places = np.unique(own.columns - own.rows, return_inverse=True)
            data, shape = np.zeros((len(offsets), own.shape[1]), own.values.dtype), own.shape
            np.add.at(data, (places, own.columns), own.values)
        self.data = np.array(data, dtype, copy=True if copy else None, ndmin=2)
        self.offsets = np.array(offsets, np.int32, ndmin=1)
        self._shape = int(shape[0]), int(shape[1])
        require(min(self._shape) >= 0, ValueError, "'shape' elements cannot be negative")
        require(len(self.data) == len(self.offsets), ValueError, "there must be one offset for each diagonal")

    def _columns(self, offset: int) -> tuple[int, int]:
        """Those in which the diagonal has elements."""
        start = max(offset, 0)
        return start, max(start, min(self.shape[0] + offset, self.shape[1], self.data.shape[1]))

    @property
    def size(self) -> int:
        return sum([len(range(*self._columns(int(offset)))) for offset in self.offsets])

    def entries(self) -> Entries:
        places, columns = np.nonzero(self.data[:, : self.shape[1]])
        rows = columns - self.offsets[places]
        stored = Entries(rows.astype(np.int32), columns.astype(np.int32), self.data[places, columns], self.shape)
        return stored.chosen((rows >= 0) & (rows < self.shape[0]))

    def _with_values(self, values: Array) -> Any:
        return type(self)((values, self.offsets), self.shape)

    def _dense_product(self, factor: Array) -> Array:
        check_factor(self.shape[1], factor)
        result = np.zeros((self.shape[0], *factor.shape[1:]), np.result_type(self.dtype, factor.dtype))
        for diagonal, offset in zip(self.data, self.offsets):
            start, stop = self._columns(int(offset))
            weights = diagonal[start:stop] if factor.ndim == 1 else diagonal[start:stop, None]
            result[start - int(offset) : stop - int(offset)] += weights * factor[start:stop]
        return result

    def _times_dense(self, dense: Array) -> Any:
        return type(self)(super()._times_dense(dense))

    def _beside(self, other: Any, result: Any) -> Any:
        """The result of an operation on two diagonal arrays is one too."""
        return type(self)(result) if issparse(other) and other.format == "dia" else result

    def __add__(self, other: Any) -> Any:
        return self._beside(other, other + self.tocsr() if issparse(other) else super().__add__(other))

    def __sub__(self, other: Any) -> Any:
        return self._beside(other, self.tocsr() - other)

    def __matmul__(self, other: Any) -> Any:
        return self._beside(other, super().__matmul__(other))

    def multiply(self, other: Any) -> Any:
        return self._beside(other, super().multiply(other))

    def transpose(self) -> Any:
        return type(self)(self.tocoo().T)

    def sum_duplicates(self) -> None:
        """No coordinate repeats."""


def _diags(
    cls: Any, diagonals: Any, offsets: Any = 0, shape: Any = None, format: str | None = None, dtype: Any = ...
) -> Any:
    given = [np.atleast_1d(each) for each in ([diagonals] if np.ndim(offsets) == 0 else diagonals)]
    places = np.atleast_1d(offsets)
    require(given[0].ndim == 1 and len(given) == len(places), ValueError, "Different number of diagonals and offsets.")
    rows, columns = (len(given[0]) + abs(int(places[0])),) * 2 if shape is None else shape
    common = np.concatenate([each[:0] for each in given]).dtype
    inexact = common if common.kind in "fc" else np.float64
    width = max(int(np.max(np.minimum(rows + places, columns - places) + np.maximum(places, 0))), 0)
    data = np.zeros((len(given), width), inexact if dtype is ... else common if dtype is None else dtype)
    for at, diagonal in enumerate(given):
        offset = int(places[at])
        length = min(rows + offset, columns - offset, rows, columns)
        require(length >= 0, ValueError, "Offset {} (index {}) out of bounds", offset, at)
        data[at, max(offset, 0) : max(offset, 0) + length] = diagonal[:length]
    return cls((data, places), (rows, columns)).asformat(format)


def _eye(cls: Any, m: int, n: int | None = None, k: int = 0, dtype: Any = float, format: str | None = None) -> Any:
    return _diags(cls, np.ones(1, dtype), k, (m, m if n is None else n), format, dtype)


def _identity(n: int, dtype: Any = "d", format: str | None = None) -> Any:
    return _eye(sparse.dia_matrix, n, dtype=dtype, format=format)


STAND_INS: dict[object, Any] = {
    sparse.dia_array: Dia,
    sparse.dia_matrix: type("DiaMatrix", (ScipyMatrix, Dia), {}),
    sparse.diags_array: functools.partial(_diags, sparse.dia_array),
    sparse.diags: functools.partial(_diags, sparse.dia_matrix),
    sparse.eye_array: functools.partial(_eye, sparse.dia_array),
    sparse.eye: functools.partial(_eye, sparse.dia_matrix),
    sparse.identity: _identity,
}
