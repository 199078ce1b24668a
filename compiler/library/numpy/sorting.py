"""Sorting and partitioning, with NaN last as in NumPy."""

import numpy as np

from msc.compiler.library.numpy.arguments import as_tuple, lanes, on_axis, one_axis, one_of, product
from msc.compiler.library.numpy.intrinsics import (
    Array,
    Like,
    fold,
    for_reading,
    in_order_of,
    peek,
    poke,
    primitive,
    require,
)
from msc.compiler.library.numpy.marks import implements
from msc.compiler.library.numpy.sorting_networks import by_network, suits_network
from msc.compiler.library.python.marks import outlined
from msc.compiler.library.transforms.rules import with_rules

_RUN = 16
_RADIX_FROM = 1024
_DIGIT_BITS, _MAX_DIGITS = 11, 3


def precedes(x: Like, y: Like) -> Like:
    """Whether `x` sorts strictly before `y`."""
    if x.dtype.kind == "c":
        return precedes(x.real, y.real) | (~precedes(y.real, x.real) & precedes(x.imag, y.imag))
    return ~(x >= y) & (x == x) if x.dtype.kind == "f" else x < y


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


def _code(x: Like) -> Like:
    """A uint64 that is equal for equal keys, and no greater for a key that sorts earlier."""
    if x.dtype.kind in "bu":
        return x.astype(np.uint64)
    if x.dtype.kind == "i":
        return x.astype(np.uint64) ^ 1 << 63
    bits = (np.float64(x.real) + 0.0).view(np.uint64)
    return bits ^ (-(bits >> 63) | 1 << 63) | -np.uint64(x.real != x.real)


def _sort_by_digit(keys: Array, riders: Array | None, lowest: Like, shift: int) -> None:
    def digit(key: Like) -> int:
        return int((_code(key) - lowest) >> np.uint64(shift) & (1 << _DIGIT_BITS) - 1)

    old_keys, old_riders = keys.copy(), None if riders is None else riders.copy()
    places, total = np.zeros(1 << _DIGIT_BITS, np.int64), np.int64(0)
    for key in old_keys:
        poke(places, digit(key), peek(places, digit(key)) + 1)
    for k in range(len(places)):
        places[k], total = total, total + places[k]
    for i, key in enumerate(old_keys):
        place = peek(places, digit(key))
        poke(places, digit(key), place + 1)
        poke(keys, place, key)
        if riders is not None and old_riders is not None:
            poke(riders, place, peek(old_riders, i))


@outlined
def _sort_vector(keys: Array, riders: Array | None = None) -> None:
    """As `merge_sort`. Many keys are first sorted by their leading bits, which leaves only short runs out of order."""
    n, lowest, shift = len(keys), np.uint64(0), 64
    if n >= _RADIX_FROM:
        lowest = fold(np.minimum, (n,), lambda i: _code(peek(keys, i)), np.uint64)
        span = fold(np.maximum, (n,), lambda i: _code(peek(keys, i)), np.uint64) - lowest
        bits = 64 - int(primitive("leading_zeros", span))
        shift = max(bits - _MAX_DIGITS * _DIGIT_BITS, 0)
        for digit_shift in range(shift, bits, _DIGIT_BITS):
            _sort_by_digit(keys, riders, lowest, digit_shift)

    def leading(i: int) -> Like:
        return (_code(peek(keys, i)) - lowest) >> np.uint64(shift)

    stop = 1
    while stop < n:
        if precedes(peek(keys, stop), peek(keys, stop - 1)):
            start, stop, shared = (0, n, lowest) if n < _RADIX_FROM else (stop, stop, leading(stop))
            while start > 0 and leading(start - 1) == shared:
                start -= 1
            while stop < n and leading(stop) == shared:
                stop += 1
            merge_sort(keys[start:stop], None if riders is None else riders[start:stop])
        stop += 1


def _check_kind(kind: str | None) -> None:
    one_of("kind", kind, None, "quicksort", "mergesort", "heapsort", "stable")


def _has_short_lanes(a: Array, axis: int) -> bool:
    return a.ndim > 1 and a.dtype.kind != "c" and suits_network(a.size // max(a.shape[axis], 1), a.shape[axis])


def _in_short_lanes(a: Array, axis: int, indirect: bool) -> Array:
    work = np.moveaxis(a, axis, -1)
    rows = for_reading(work).reshape(product(work.shape[:-1]), work.shape[-1])
    return np.moveaxis(by_network(rows, precedes, indirect).reshape(work.shape), -1, axis)


def _sorted(a: Array, axis: int, is_stable: bool) -> Array:
    """Only a stable sort keeps the order of 0.0 and -0.0."""
    result = np.empty_like(a)
    if not (is_stable and a.dtype.kind == "f") and _has_short_lanes(a, axis):
        result[...] = _in_short_lanes(a, axis, indirect=False)
        return result
    result[...] = a
    work = np.moveaxis(result, axis, -1)
    for index in np.ndindex(work.shape[:-1]):
        _sort_vector(work[index])
    return result


@implements("numpy.sort")
def sort(a: Like, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None) -> Like:
    _check_kind(kind)
    is_stable = bool(stable) or kind in ("stable", "mergesort")
    a, k = on_axis(a, axis)
    return with_rules(
        lambda x: _sorted(x, k, is_stable),
        a,
        jvp=lambda x, _, dx: np.take_along_axis(dx[0], argsort(x[0], k), k),
        by_steps=True,
    )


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
    if _has_short_lanes(a, axis):
        result[...] = _in_short_lanes(a, axis, indirect=True)
        return result
    keys, order = lanes(a.copy(), axis), lanes(result, axis)
    order[...] = np.arange(a.shape[axis])[:, None]
    for i in range(keys.shape[0]):
        for k in range(keys.shape[2]):
            _sort_vector(keys[i, :, k], order[i, :, k])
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
    return in_order_of(keys.reshape(a.shape), a) if order is None else order.reshape(a.shape)


@implements("numpy.partition")
def partition(a: Like, kth: Like, axis: int | None = -1, kind: str = "introselect") -> Like:
    one_of("kind", kind, "introselect")
    return _partitioned(a, kth, axis, False)


@implements("numpy.ndarray.partition")
def partition_in_place(a: Array, kth: Like, axis: int = -1, kind: str = "introselect") -> None:
    a[...] = partition(a, kth, one_axis(axis, a.ndim), kind)


@implements("numpy.argpartition", "numpy.ndarray.argpartition")
def argpartition(a: Like, kth: Like, axis: int | None = -1, kind: str = "introselect") -> Like:
    one_of("kind", kind, "introselect")
    return _partitioned(a, kth, axis, True)
