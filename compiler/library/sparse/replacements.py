"""The parts of `msc.sparse` for which compiled code has a better form than plain NumPy does."""

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, Like, fold, peek, require, tabulate
from msc.compiler.library.python.marks import outlined, replaces
from msc.sparse import compressed, entries
from msc.sparse.entries import Shape, check_factor


@replaces(entries.distinct_keys)
@outlined
def distinct_keys(keys: Array) -> tuple[Array, Array]:
    """A sort is much code, and nearly every operation needs one, so they share it."""
    distinct, positions = np.unique(keys, return_inverse=True)
    return distinct, positions


def _within(index: Like, last: int) -> Like:
    """The indices were checked when the matrix was made. This keeps a later change to them from reading astray."""
    return np.maximum(np.minimum(np.int64(index), last), 0)


@replaces(compressed.product)
def product(indptr: Array, indices: Array, values: Array, shape: Shape, factor: Array) -> Array:
    """One parallel loop over the rows, with no temporary and no check."""
    check_factor(shape[1], factor)
    count, dtype = len(values), np.result_type(values.dtype, factor.dtype)
    is_whole = len(indptr) == shape[0] + 1 and len(indices) == count and (count == 0 or len(factor) > 0)
    require(is_whole, ValueError, "the arrays of this sparse matrix don't fit its shape")

    def element(row: int, *column: int) -> Like:
        start, stop = _within(peek(indptr, row), count), _within(peek(indptr, row + 1), count)

        def term(at: int) -> Like:
            met = _within(peek(indices, start + at), len(factor) - 1)
            return dtype.type(peek(values, start + at)) * dtype.type(peek(factor, met, *column))

        return fold(np.add, (np.maximum(stop - start, 0),), term, dtype)

    return tabulate((shape[0], *factor.shape[1:]), element, dtype)
