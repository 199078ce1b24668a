"""The parts of `msc.sparse` for which compiled code has a better form than plain NumPy does."""

from collections.abc import Callable

import numpy as np

from msc.compiler.library.numpy.intrinsics import Array, DType, Like, fold, peek, poke, require, tabulate
from msc.compiler.library.python.marks import outlined, replaces
from msc.sparse import compressed, entries
from msc.sparse.entries import Shape, check_factor

_MISFIT = "the arrays of this sparse matrix don't fit its shape"
_MAX_PARTS = 8
_MIN_TERMS = 1 << 15  # in each part of a product that scatters
_TERMS_PER_ELEMENT = 8  # in each part, to repay the clearing and summing of its own copy of the result


@replaces(entries.distinct_keys)
@outlined
def distinct_keys(keys: Array) -> tuple[Array, Array]:
    """A sort is much code, and nearly every operation needs one, so they share it."""
    distinct, positions = np.unique(keys, return_inverse=True)
    return distinct, positions


def _within(index: Like, last: int) -> Like:
    """The indices were checked when the matrix was made. This keeps a later change to them from going astray."""
    return np.maximum(np.minimum(np.int64(index), last), 0)


def _row(indptr: Array, row: Like, count: int) -> tuple[Like, Like]:
    """Where a row starts, and how many entries it has."""
    start = _within(peek(indptr, row), count)
    return start, np.maximum(_within(peek(indptr, np.int64(row) + 1), count) - start, 0)


@replaces(compressed.product)
def product(indptr: Array, indices: Array, values: Array, shape: Shape, factor: Array) -> Array:
    """One parallel loop over the rows, with no temporary and no check."""
    check_factor(shape[1], factor)
    count, dtype = len(values), np.result_type(values.dtype, factor.dtype)
    is_whole = len(indptr) == shape[0] + 1 and len(indices) == count and (count == 0 or len(factor) > 0)
    require(is_whole, ValueError, _MISFIT)

    def element(row: int, *column: int) -> Like:
        start, length = _row(indptr, row, count)

        def term(at: int) -> Like:
            met = _within(peek(indices, start + at), len(factor) - 1)
            return dtype.type(peek(values, start + at)) * dtype.type(peek(factor, met, *column))

        if column:
            return fold(np.add, (length,), term, dtype)
        total = dtype.type(0)
        for at in range(length):  # On scalars, since vectors would have to gather.
            total += term(at)
        return total

    return tabulate((shape[0], *factor.shape[1:]), element, dtype)


def _in_parts(
    shape: tuple[int, ...], dtype: DType, terms: int, steps: int, step: Callable[[int, Array], None]
) -> Array:
    """The sum of what `step(at, sums)` adds for each `at`. The parts depend on sizes alone, and run on threads."""
    width = shape[1] if len(shape) > 1 else 1
    affordable = min(terms // max(_TERMS_PER_ELEMENT * shape[0], 1), terms * width // _MIN_TERMS)
    parts = _MAX_PARTS if affordable >= _MAX_PARTS else 4 if affordable >= 4 else 2 if affordable >= 2 else 1
    sums = np.zeros((parts, *shape), dtype)
    if shape[0] > 0:
        # The bounds keep this arithmetic in sight of the estimate of work, which decides whether threads are woken.
        share = np.int64(max(0, min(steps // parts, steps)) + 1)
        for part in range(parts):
            start = np.minimum(min(part, _MAX_PARTS) * share, steps)
            for at in range(np.minimum(share, steps - start)):
                step(start + at, sums[part])
    total: Array = sums[0] if parts == 1 else sums.sum(0, dtype)
    return total


def _add_row(sums: Array, to: Like, weight: Like, factor: Array, met: Like) -> None:
    to, met, number = _within(to, len(sums) - 1), _within(met, len(factor) - 1), sums.dtype.type
    if factor.ndim == 1:
        poke(sums, to, peek(sums, to) + number(weight) * number(peek(factor, met)))
    else:
        for column in range(factor.shape[1]):
            poke(sums, (to, column), peek(sums, to, column) + number(weight) * number(peek(factor, met, column)))


@replaces(entries.scattered_product)
def scattered_product(rows: Array, columns: Array, values: Array, shape: Shape, factor: Array) -> Array:
    check_factor(shape[1], factor)
    count, dtype = len(values), np.result_type(values.dtype, factor.dtype)
    require(len(rows) == count and len(columns) == count and (count == 0 or min(shape) > 0), ValueError, _MISFIT)

    def add_entry(at: int, sums: Array) -> None:
        _add_row(sums, peek(rows, at), peek(values, at), factor, peek(columns, at))

    return _in_parts((shape[0], *factor.shape[1:]), dtype, count, count, add_entry)


@replaces(compressed.transposed_product)
def transposed_product(indptr: Array, indices: Array, values: Array, shape: Shape, factor: Array) -> Array:
    check_factor(shape[0], factor)
    count, dtype = len(values), np.result_type(values.dtype, factor.dtype)
    require(len(indptr) == shape[0] + 1 and len(indices) == count and (count == 0 or shape[1] > 0), ValueError, _MISFIT)

    def add_entries(row: int, sums: Array) -> None:
        start, length = _row(indptr, row, count)
        for at in range(length):
            _add_row(sums, peek(indices, start + at), peek(values, start + at), factor, row)

    return _in_parts((shape[1], *factor.shape[1:]), dtype, count, shape[0], add_entries)
