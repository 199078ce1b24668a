"""`list.sort` and `sorted`: a merge of runs. A short list is one run, made by CPython's very comparisons."""

import heapq
import operator
import sys
from typing import Any

from msc.compiler.frontend.reflection import each_option, is_generated, is_known, known_order
from msc.compiler.frontend.storage import fetch, is_static, put, size
from msc.compiler.library.python.dicts import View
from msc.compiler.library.python.equality import INEXACT
from msc.compiler.library.python.marks import Unsupported, outlined, replaces
from msc.compiler.library.python.records import compared_fields
from msc.compiler.library.python.rows import move, resize, reverse_rows

_ONE_RUN_BELOW = 64
_LIKE_CPYTHON_BELOW = _ONE_RUN_BELOW if sys.version_info < (3, 13) else 3  # 3.13 finds its first run in another way.
_SHORTEST_RUN = 6


def _run_end(rows: Any, start: int, less: Any) -> int:
    """Where the rows from `start` stop rising. If they fall instead, they are turned round."""
    end, descending = start + 1, False
    while end < size(rows):
        falls = bool(less(fetch(rows, "items", end), fetch(rows, "items", end - 1)))
        if end > start + 1 and falls != descending:
            break
        end, descending = end + 1, falls
    if descending:
        reverse_rows(rows, start, end)
    return end


def _insert(rows: Any, start: int, at: int, less: Any) -> None:
    row, low, high = fetch(rows, "items", at), start, at
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if less(row, fetch(rows, "items", middle)) else (middle + 1, high)
    move(rows, low, low + 1, at - low)
    put(rows, "items", low, row)


def _merge(rows: Any, merged: Any, low: int, middle: int, high: int, less: Any) -> None:
    left, right = low, middle
    for out in range(low, high):
        take_right = left == middle
        if left < middle and right < high:
            take_right = bool(less(fetch(rows, "items", right), fetch(rows, "items", left)))
        put(merged, "items", out, fetch(rows, "items", right if take_right else left))
        left, right = left + (not take_right), right + take_right


@outlined
def _in_order(rows: Any, spare: Any, less: Any) -> Any:
    """Gives one of the two lists. One made here would share its type with those of every other sort."""
    count, runs, start = size(rows), [0], 0
    while start < count:
        end = _run_end(rows, start, less)
        stop = count if count < _ONE_RUN_BELOW else max(end, min(start + _SHORTEST_RUN, count))
        for at in range(end, stop):
            _insert(rows, start, at, less)
        runs.append(start := stop)
    last, width = len(runs) - 1, 1
    resize(spare, count * (last > 1))
    while width < last:
        for run in range(0, last, 2 * width):
            _merge(rows, spare, runs[run], runs[min(run + width, last)], runs[min(run + 2 * width, last)], less)
        rows, spare, width = spare, rows, 2 * width
    return rows


def _has_less_key(a: Any, b: Any) -> Any:
    return a[0] < b[0]


def _lacks_place(key: Any) -> Any:
    """Whether the key may be neither before, after nor equal to another, so that the algorithm decides the order."""
    if isinstance(key, INEXACT):
        return bool(key != key)
    if isinstance(key, tuple | list):
        return any(each_option(_lacks_place, item) for item in key)
    if is_generated(type(key).__lt__):
        return _lacks_place(compared_fields(key))
    return isinstance(key, set | frozenset)


def _sorted_rows(rows: Any, keys: Any, less: Any, reverse: Any, exact_below: int = _LIKE_CPYTHON_BELOW) -> Any:
    if len(keys) >= exact_below and any(each_option(_lacks_place, key) for key in keys):
        raise Unsupported("msc can't rank keys with NaNs or sets among them, which have no order: leave those out")
    if reverse:
        rows.reverse()
    rows = _in_order(rows, rows[:0], less)
    if reverse:
        rows.reverse()
    return rows


def _keys_of(self: Any, items: Any, key: Any) -> Any:
    """As in CPython, `key` finds the list empty."""
    if is_static(self):
        resize(self, 0)
        keys = [key(item) for item in items]
        list.extend(self, items)
        return keys
    self._count = 0
    try:
        keys = [key(item) for item in items]
        if size(self):
            raise ValueError("list modified during sort")
    finally:
        self._count = len(items)
    return keys


def _permutation(keys: Any, reverse: Any, exact_below: int = _LIKE_CPYTHON_BELOW) -> Any:
    if is_known((keys, reverse)):
        return known_order(keys, reverse)
    rows = _sorted_rows([(key, at) for at, key in enumerate(keys)], keys, _has_less_key, reverse, exact_below)
    return (fetch(rows, "items", at)[1] for at in range(len(keys)))


@replaces(sorted)
def in_order(iterable: Any, /, *, key: Any = None, reverse: Any = False) -> Any:
    items = list(iterable)
    if key is None and isinstance(iterable, View) and iterable.kind == "items":
        key = operator.itemgetter(0)  # No two keys are equal, so the values are never compared.
    if key is None and not is_static(items):
        return _sorted_rows(items, items, operator.lt, reverse)
    keys = items if key is None else [key(item) for item in items]
    return [fetch(items, "items", source) for source in _permutation(keys, reverse)]


def _first_few(count: int, iterable: Any, key: Any, reverse: bool) -> Any:
    items = list(iterable)
    keys = items if key is None else [key(item) for item in items]
    order = _permutation(keys, reverse, exact_below=2)  # CPython makes other comparisons here than its sort does.
    return [fetch(items, "items", source) for source in order][: max(count, 0)]


@replaces(heapq.nsmallest)
def nsmallest(n: int, iterable: Any, key: Any = None) -> Any:
    return _first_few(n, iterable, key, False)


@replaces(heapq.nlargest)
def nlargest(n: int, iterable: Any, key: Any = None) -> Any:
    return _first_few(n, iterable, key, True)


@replaces(list.sort)
def sort(self: Any, *, key: Any = None, reverse: Any = False) -> None:
    items = list(self)
    if key is None:
        result = in_order(items, reverse=reverse)
    else:
        result = [fetch(items, "items", source) for source in _permutation(_keys_of(self, items, key), reverse)]
    for at in range(size(self)):
        put(self, "items", at, fetch(result, "items", at))
