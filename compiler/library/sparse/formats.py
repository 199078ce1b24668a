"""The classes whose members stand in for those of SciPy's `coo_array`, `csr_array` and `csc_array`.

An object keeps SciPy's class and SciPy's own fields, so one that the top level made needs no conversion.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from msc.compiler.library.sparse.arguments import Layout, issparse, read_entries, read_layout
from msc.parameters import Array
from msc.sparse import compressed
from msc.sparse.entries import Entries, Shape
from msc.sparse.matrix import SparseMatrix


class ScipyArray(SparseMatrix):
    _coo, _csr, _csc = sparse.coo_array, sparse.csr_array, sparse.csc_array
    format: str
    data: Array
    _shape: Shape

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not hasattr(type(self), name):
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        raise NotImplementedError(f"`{type(self).__name__}.{name}` is not supported")

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def nnz(self) -> int:
        return self.size

    def _values(self) -> Array:
        return self.data

    def _is_sparse(self, other: object) -> bool:
        return issparse(other)

    def _combined(self, entries: Entries) -> Any:
        return self._csr(_by_rows(entries.chosen(entries.values != 0)))

    def _times_sparse(self, other: Entries) -> Entries:
        """An infinity times an absent entry is NaN."""
        own = self.entries()
        left = own.plus(other.with_values(np.zeros_like(other.values)))
        right = other.plus(own.with_values(np.zeros_like(own.values)))
        return left.with_values(left.values * right.values)

    def _times_dense(self, dense: Array) -> Any:
        own = _copied(self.entries())
        return self._coo(own.with_values(own.values * own.matching(dense)))

    def toarray(self) -> Array:
        return self.entries().dense()

    def todense(self) -> Array:
        return self.toarray()

    def tocoo(self) -> Any:
        return self if self.format == "coo" else self._coo(self.entries())

    def tocsr(self) -> Any:
        return self if self.format == "csr" else self._csr(_by_rows(self._ordered(self.entries())))

    def tocsc(self) -> Any:
        return self if self.format == "csc" else self.T.tocsr().T

    def asformat(self, format: str | None) -> Any:
        if format is None or format == self.format:
            return self
        if format not in ("coo", "csr", "csc"):
            raise NotImplementedError("a sparse array can be converted only to the formats coo, csr and csc")
        return self.tocoo() if format == "coo" else self.tocsr() if format == "csr" else self.tocsc()

    def nonzero(self) -> tuple[Array, Array]:
        own = self.tocsr().entries() if self.format == "csc" else self.entries()
        return own.rows[own.values != 0], own.columns[own.values != 0]

    def _ordered(self, entries: Entries) -> Entries:
        return entries.coalesced()

    def copy(self) -> Any:
        return self._with_values(self.data.copy())

    def astype(self, dtype: Any) -> Any:
        made = self._with_values(self.data.astype(dtype))
        if made.dtype != self.dtype:
            made.sum_duplicates()
        return made

    def __abs__(self) -> Any:
        self.sum_duplicates()
        return self._with_values(np.abs(self.data))

    def dot(self, other: Any) -> Any:
        return self * other if not issparse(other) and np.ndim(other) == 0 else self @ other

    def __truediv__(self, other: Any) -> Any:
        is_widened = not issparse(other) and np.ndim(other) == 0 and np.can_cast(self.dtype, np.float64)
        return (
            self._with_values(self.data.astype(np.float64) * (1 / other)) if is_widened else super().__truediv__(other)
        )

    def __getitem__(self, key: Any) -> Any:
        raise NotImplementedError("subscripts of a sparse array are not supported")

    def __setitem__(self, key: Any, value: Any) -> None:
        raise NotImplementedError("subscripts of a sparse array are not supported")

    def __iter__(self) -> Any:
        raise NotImplementedError("iterating over a sparse array is not supported")

    def __eq__(self, other: object) -> Any:
        raise NotImplementedError("comparing sparse arrays is not supported")

    __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __eq__

    def __bool__(self) -> bool:
        raise NotImplementedError("the truth value of a sparse array is not supported")

    def __imul__(self, other: Any) -> Any:
        if issparse(other) or np.ndim(other):
            return self * other
        self.data[...] *= other
        return self

    def __itruediv__(self, other: Any) -> Any:
        return self.__imul__(1 / other) if not issparse(other) and np.ndim(other) == 0 else self / other


class Coo(ScipyArray):
    format = "coo"

    def __init__(self, source: Any, shape: Any = None, dtype: Any = None, copy: bool = False) -> None:
        entries = source if isinstance(source, Entries) else read_entries(source, shape, dtype)
        entries = _copied(entries) if copy else entries
        self.data = entries.values
        self.coords = entries.rows, entries.columns
        self._shape = entries.shape

    @property
    def row(self) -> Array:
        return self.coords[0]

    @property
    def col(self) -> Array:
        return self.coords[1]

    def entries(self) -> Entries:
        return Entries(self.row, self.col, self.data, self.shape)

    def _with_values(self, values: Array) -> Any:
        return self._coo(Entries(self.row.copy(), self.col.copy(), values, self.shape))

    def transpose(self) -> Any:
        return self._coo(self.entries().transposed())

    def sum_duplicates(self) -> None:
        own = self.entries().coalesced()
        self.data, self.coords = own.values, (own.rows, own.columns)


class _Compressed(ScipyArray):
    def __init__(self, source: Any, shape: Any = None, dtype: Any = None, copy: bool = False) -> None:
        if isinstance(source, Layout):
            layout = source
        elif isinstance(source, tuple) and len(source) == 3:
            layout = read_layout(source, shape, dtype, self.format == "csr")
        else:
            own = source if issparse(source) and shape is None else self._coo(source, shape)
            made = own.tocsr() if self.format == "csr" else own.tocsc()
            layout = Layout(made.indptr, made.indices, np.asarray(made.data, dtype), made.shape)
        self.data = layout.data.copy() if copy else layout.data
        self.indices = layout.indices.copy() if copy else layout.indices
        self.indptr = layout.indptr.copy() if copy else layout.indptr
        self._shape = layout.shape

    def _with_values(self, values: Array) -> Any:
        return type(self)(Layout(self.indptr.copy(), self.indices.copy(), values, self.shape))

    def sum_duplicates(self) -> None:
        own = self.entries() if self.format == "csr" else self.entries().transposed()
        layout = _by_rows(own.coalesced())
        self.data, self.indices, self.indptr = layout.data, layout.indices, layout.indptr

    def _turned(self) -> Layout:
        return Layout(self.indptr, self.indices, self.data, (self.shape[1], self.shape[0]))

    def _ordered(self, entries: Entries) -> Entries:
        """Between the compressed formats, SciPy keeps repeated coordinates."""
        return entries.chosen(np.argsort(entries.rows, kind="stable"))


class Csr(_Compressed):
    format = "csr"

    def entries(self) -> Entries:
        return compressed.expanded(self.indptr, self.indices, self.data, self.shape)

    def _dense_product(self, factor: Array) -> Array:
        return compressed.product(self.indptr, self.indices, self.data, self.shape, factor)

    def _transposed_product(self, factor: Array) -> Array:
        return compressed.transposed_product(self.indptr, self.indices, self.data, self.shape, factor)

    def transpose(self) -> Any:
        return self._csc(self._turned())


class Csc(_Compressed):
    format = "csc"

    def entries(self) -> Entries:
        turned: Entries = self.T.entries()
        return turned.transposed()

    def _dense_product(self, factor: Array) -> Array:
        return compressed.transposed_product(self.indptr, self.indices, self.data, self._turned().shape, factor)

    def _transposed_product(self, factor: Array) -> Array:
        return compressed.product(self.indptr, self.indices, self.data, self._turned().shape, factor)

    def _combined(self, entries: Entries) -> Any:
        return super()._combined(entries).tocsc()

    def transpose(self) -> Any:
        return self._csr(self._turned())


def _copied(entries: Entries) -> Entries:
    return Entries(entries.rows.copy(), entries.columns.copy(), entries.values.copy(), entries.shape)


def _by_rows(ordered: Entries) -> Layout:
    return Layout(ordered.row_starts(), ordered.columns, ordered.values, ordered.shape)


class ScipyMatrix(ScipyArray):
    """The older classes, whose `*` is the matrix product."""

    _coo, _csr, _csc = sparse.coo_matrix, sparse.csr_matrix, sparse.csc_matrix

    def __mul__(self, other: Any) -> Any:
        return self @ other if issparse(other) or np.ndim(other) else self.multiply(other)

    def __rmul__(self, other: Any) -> Any:
        return other @ self if np.ndim(other) else self.multiply(other)

    def __add__(self, other: Any) -> Any:
        return super().__add__(other) if issparse(other) or np.ndim(other) == 0 else self.todense()

    def sum(self, axis: int | None = None) -> Array:
        return super().sum() if axis is None else self.todense()

    def todense(self) -> Array:
        raise NotImplementedError("this gives an `np.matrix`, which is not supported; use `csr_array` or `coo_array`")


STAND_INS: dict[object, Any] = {
    sparse.issparse: issparse,
    **{sparse.coo_array: Coo, sparse.csr_array: Csr, sparse.csc_array: Csc},
    sparse.coo_matrix: type("CooMatrix", (ScipyMatrix, Coo), {}),
    sparse.csr_matrix: type("CsrMatrix", (ScipyMatrix, Csr), {}),
    sparse.csc_matrix: type("CscMatrix", (ScipyMatrix, Csc), {}),
}
