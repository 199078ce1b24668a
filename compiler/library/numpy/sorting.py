"""Sorting and partitioning, with NaN last as in NumPy."""

import numpy as np

from msc.compiler.library.numpy.arguments import as_tuple, lanes, on_axis, one_axis, one_of
from msc.compiler.library.numpy.intrinsics import Array, Like, peek, poke, require
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.python.marks import outlined

_RUN = 16


def precedes(x: Like, y: Like) -> Like:
    """Whether `x` sorts strictly before `y`."""
    if x.dtype.kind == "c":
        return precedes(x.real, y.real) | (~precedes(y.real, x.real) & precedes(x.imag, y.imag))
    return (x < y) | ((y != y) & (x == x)) if x.dtype.kind == "f" else x < y


def _sort_runs(keys: Array, riders: Array | None) -> None:
    """Insertion sort within each run of `_RUN` keys."""
    for i in range(len(keys)):
        key = peek(keys, i)
        rider = None if riders is None else peek(riders, i)
        j = i
        while j % _RUN > 0 and precedes(key, peek(keys, j - 1)):
            poke(keys, j, peek(keys, j - 1))
            if riders is not None:
                poke(riders, j, peek(riders, j - 1))
            j -= 1
        poke(keys, j, key)
        if riders is not None:
            poke(riders, j, rider)


def _merge_runs(width: int, keys: Array, riders: Like, new_keys: Array, new_riders: Like) -> None:
    """Merge each pair of neighbouring sorted runs. The side is chosen by arithmetic: a branch would mispredict."""
    n = len(keys)
    for start in range(0, n, 2 * width):
        middle, stop = min(start + width, n), min(start + 2 * width, n)
        left, right = start, middle
        for k in range(start, stop):
            sooner = precedes(peek(keys, min(right, n - 1)), peek(keys, min(left, n - 1)))
            from_right = int((left >= middle) | ((right < stop) & sooner))
            source = left + from_right * (right - left)
            poke(new_keys, k, peek(keys, source))
            if riders is not None:
                poke(new_riders, k, peek(riders, source))
            left, right = left + 1 - from_right, right + from_right


@outlined
def merge_sort(keys: Array, riders: Array | None = None) -> None:
    """Sort the vector `keys` in place, stably. The vector `riders` is permuted with it."""
    _sort_runs(keys, riders)
    if len(keys) > _RUN:
        spare_keys = np.empty(len(keys), keys.dtype)
        spare_riders = None if riders is None else np.empty(len(keys), riders.dtype)
        width = _RUN
        while width < len(keys):
            _merge_runs(width, keys, riders, spare_keys, spare_riders)
            _merge_runs(2 * width, spare_keys, spare_riders, keys, riders)
            width *= 4


def _check_kind(kind: str | None) -> None:
    one_of("kind", kind, None, "quicksort", "mergesort", "heapsort", "stable")


@implements("numpy.sort")
def sort(a: Like, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None) -> Like:
    _check_kind(kind)  # every kind and both values of `stable` allow a stable sort
    a, axis = on_axis(a, axis)
    result = a.copy()
    work = lanes(result, axis)
    for i in range(work.shape[0]):
        for k in range(work.shape[2]):
            merge_sort(work[i, :, k])
    return result


@implements("numpy.ndarray.sort")
def sort_in_place(a: Array, axis: int = -1, kind: str | None = None, *, stable: bool | None = None) -> None:
    a[...] = sort(a, one_axis(axis, a.ndim), kind, stable=stable)


@implements("numpy.sort_complex")
def sort_complex(a: Like) -> Like:
    result = sort(a)
    small = result.dtype.kind in "iu" and result.dtype.itemsize <= 2
    return result if result.dtype.kind == "c" else result.astype(np.complex64 if small else np.complex128)


@implements("numpy.argsort", "numpy.ndarray.argsort")
def argsort(a: Like, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None) -> Like:
    _check_kind(kind)
    a, axis = on_axis(a, axis)
    result = np.empty(a.shape, np.int64)
    keys, order = lanes(a.copy(), axis), lanes(result, axis)
    order[...] = np.arange(a.shape[axis])[:, None]
    for i in range(keys.shape[0]):
        for k in range(keys.shape[2]):
            merge_sort(keys[i, :, k], order[i, :, k])
    return result


@implements("numpy.lexsort")
def lexsort(keys: Like, axis: int = -1) -> Like:
    order = argsort(keys[0], axis)
    for key in keys[1:]:
        require(np.shape(key) == order.shape, ValueError, "all keys need to be the same shape")
        order = np.take_along_axis(order, argsort(np.take_along_axis(np.asarray(key), order, axis), axis), axis)
    return order


def _swap(a: Array | None, i: int, j: int) -> None:
    if a is not None:
        first = peek(a, i)
        poke(a, i, peek(a, j))
        poke(a, j, first)


def select(keys: Array, riders: Array | None, kth: int) -> None:
    """Put the key of rank `kth` in its place, by quickselect; input that defeats the pivots is sorted instead."""
    low, high, tries = 0, len(keys) - 1, 0
    while high - low >= _RUN and tries < 64:
        pivot = peek(keys, (low + high) // 2)
        i, j = low, high
        while i <= j:
            while precedes(peek(keys, i), pivot):
                i += 1
            while precedes(pivot, peek(keys, j)):
                j -= 1
            if i <= j:
                _swap(keys, i, j)
                _swap(riders, i, j)
                i, j = i + 1, j - 1
        low, high, tries = (i if kth > j else low), (j if kth < i else high), tries + 1
    if low < high:
        merge_sort(keys[low : high + 1], None if riders is None else riders[low : high + 1])


def _partitioned(a: Like, kth: Like, axis: int | None, indirect: bool) -> Like:
    a, axis = on_axis(a, axis)
    n, ranks = a.shape[axis], as_tuple(kth)
    for rank in ranks:
        require(a.size == 0 or -n <= rank < n, ValueError, "kth(={}) out of bounds ({})", rank, n)
    if len(ranks) != 1:
        return argsort(a, axis) if indirect else sort(a, axis)
    keys = lanes(a.copy(), axis)
    order = np.broadcast_to(np.arange(n)[:, None], keys.shape).copy() if indirect else None
    for i in range(keys.shape[0]):
        for k in range(keys.shape[2]):
            select(keys[i, :, k], None if order is None else order[i, :, k], int(ranks[0]) % max(n, 1))
    return (keys if order is None else order).reshape(a.shape)


@implements("numpy.partition")
def partition(a: Like, kth: Like, axis: int | None = -1) -> Like:
    return _partitioned(a, kth, axis, False)


@implements("numpy.ndarray.partition")
def partition_in_place(a: Array, kth: Like, axis: int = -1) -> None:
    a[...] = partition(a, kth, one_axis(axis, a.ndim))


@implements("numpy.argpartition", "numpy.ndarray.argpartition")
def argpartition(a: Like, kth: Like, axis: int | None = -1) -> Like:
    return _partitioned(a, kth, axis, True)
