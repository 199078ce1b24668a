"""Folds of NumPy arrays over their leading axes, as accurate as NumPy's own at its best."""

import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np


def _full_rank(array: Any, rank: int) -> Any:
    return np.reshape(array, (1,) * (rank - np.ndim(array)) + np.shape(array))


def _spread(array: Any, sizes: tuple[int, ...], rank: int) -> Any:
    """`array` with leading axes of exactly `sizes`, before `rank` others."""
    whole = _full_rank(array, len(sizes) + rank)
    return np.broadcast_to(whole, sizes + whole.shape[len(sizes) :])


def fold(reducer: str, terms: Any, sizes: tuple[int, ...], rank: int) -> Any:
    """Reduces the leading axes, of `sizes`, and keeps the last `rank`."""
    whole = _spread(terms, sizes, rank)
    rows = np.moveaxis(whole.reshape(math.prod(sizes), *whole.shape[len(sizes) :]), 0, -1)
    # NumPy sums pairwise only along a contiguous axis.
    return getattr(np, reducer).reduce(np.ascontiguousarray(rows), axis=-1, dtype=rows.dtype)


def fold_products(left: Any, right: Any, sizes: tuple[int, ...], rank: int) -> Any:
    """`fold("add", left * right, ...)`, as a matrix product where the product would be larger than both factors."""
    left, right = _spread(left, sizes, rank), _spread(right, sizes, rank)
    summed, kept = list(range(len(sizes))), range(len(sizes), len(sizes) + rank)
    rows = [axis for axis in kept if left.shape[axis] > right.shape[axis]]
    columns = [axis for axis in kept if left.shape[axis] < right.shape[axis]]
    if not rows or not columns:
        return fold("add", left * right, sizes, rank)
    batch = [axis for axis in kept if left.shape[axis] == right.shape[axis]]
    shape = np.broadcast_shapes(left.shape, right.shape)
    b, m, n, k = (math.prod(shape[axis] for axis in axes) for axes in (batch, rows, columns, summed))
    product = np.matmul(
        left.transpose(batch + rows + summed + columns).reshape(b, m, k),
        right.transpose(batch + summed + columns + rows).reshape(b, k, n),
    )
    order = batch + rows + columns
    return product.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))


def combine(reducer: str, parts: Iterable[Any], identity: Any) -> Any:
    """Merges partial results as a balanced tree, holding only one for each level."""
    merge = getattr(np, reducer)
    levels: list[Any] = []
    for count, part in enumerate(parts, start=1):
        for _ in range((count & -count).bit_length() - 1):
            part = merge(levels.pop(), part)
        levels.append(part)
    return functools.reduce(merge, levels) if levels else identity
