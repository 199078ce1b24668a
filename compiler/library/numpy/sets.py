"""Distinct values, and arrays as sets."""

from typing import NamedTuple

import numpy as np

from msc.compiler.library.numpy.arguments import flat, one_axis, one_of, product
from msc.compiler.library.numpy.intrinsics import Array, Like, for_reading
from msc.compiler.library.numpy.marks import implements


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def _row_order(a: Array) -> Like:
    """The stable order of the subarrays along the first axis, compared item by item."""
    rows = for_reading(a).reshape(len(a), product(a.shape[1:]))
    order = np.arange(len(a))
    for column in range(rows.shape[1] - 1, -1, -1):
        order = order[np.argsort(rows[order, column], kind="stable")]
    return order


@implements("numpy.unique")
def unique(
    ar: Like,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Like:
    """`sorted=False` allows any order."""
    a = flat(ar) if axis is None else np.moveaxis(np.asarray(ar), one_axis(axis, np.ndim(ar)), 0)
    if a.ndim == 1 and not (return_index or return_inverse):
        ordered = np.sort(a)
    else:
        order = np.argsort(a, kind="stable") if a.ndim == 1 else _row_order(a)
        ordered = a[order]
    differs = ordered[1:] != ordered[:-1]
    if equal_nan and a.ndim == 1:
        differs &= ~np.isnan(ordered[:-1])
    is_first = np.ones(len(a), bool)
    is_first[1:] = differs.any(tuple(range(1, a.ndim)))
    starts = np.flatnonzero(is_first)
    results: tuple[Array, ...] = (np.moveaxis(ordered[starts], 0, axis or 0),)
    if return_index:
        results += (order[starts],)
    if return_inverse:
        inverse = np.empty(len(a), np.int64)
        inverse[order] = np.cumsum(is_first) - 1
        results += (inverse.reshape(np.shape(ar)) if axis is None else inverse,)
    if return_counts:
        results += (np.diff(starts, append=len(a)),)
    return results if len(results) > 1 else results[0]


@implements("numpy.unique_values")
def unique_values(x: Like, /) -> Like:
    return unique(x, equal_nan=False)


@implements("numpy.unique_counts")
def unique_counts(x: Like, /) -> UniqueCountsResult:
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


@implements("numpy.unique_inverse")
def unique_inverse(x: Like, /) -> UniqueInverseResult:
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


@implements("numpy.unique_all")
def unique_all(x: Like, /) -> UniqueAllResult:
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


@implements("numpy.isin")
def isin(
    element: Like, test_elements: Like, assume_unique: bool = False, invert: bool = False, *, kind: str | None = None
) -> Like:
    """`assume_unique` and `kind` only offer short cuts, which a binary search doesn't need."""
    one_of("kind", kind, None, "sort", "table")
    wanted, members = np.asarray(element), np.sort(test_elements, axis=None)
    found = np.zeros(wanted.shape, bool)
    if len(members):
        found[...] = members[np.minimum(np.searchsorted(members, wanted), len(members) - 1)] == wanted
    return np.asarray(found != invert)


def _distinct(a: Like, assume_unique: bool) -> Like:
    return flat(a) if assume_unique else unique(a)


@implements("numpy.union1d")
def union1d(ar1: Like, ar2: Like) -> Like:
    return unique(np.concatenate((ar1, ar2), axis=None))


@implements("numpy.intersect1d")
def intersect1d(ar1: Like, ar2: Like, assume_unique: bool = False, return_indices: bool = False) -> Like:
    if return_indices:
        (first, first_places), (second, second_places) = unique(ar1, True), unique(ar2, True)
        shared = isin(first, second)
        common = first[shared].astype(np.result_type(first, second))
        return common, first_places[shared], second_places[np.searchsorted(second, common)]
    both = np.sort(np.concatenate((_distinct(ar1, assume_unique), _distinct(ar2, assume_unique))))
    return both[:-1][both[1:] == both[:-1]]


@implements("numpy.setdiff1d")
def setdiff1d(ar1: Like, ar2: Like, assume_unique: bool = False) -> Like:
    first = _distinct(ar1, assume_unique)
    return first[isin(first, ar2, invert=True)]


@implements("numpy.setxor1d")
def setxor1d(ar1: Like, ar2: Like, assume_unique: bool = False) -> Like:
    both = np.sort(np.concatenate((_distinct(ar1, assume_unique), _distinct(ar2, assume_unique))))
    alone = np.ones(len(both), bool)
    alone[1:] &= both[1:] != both[:-1]
    alone[:-1] &= both[1:] != both[:-1]
    return both[alone]
