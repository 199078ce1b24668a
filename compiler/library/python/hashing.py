"""The table behind dicts and sets: rows in order of insertion, found through open addressing.

A dissolved table has only its columns, and keys that are all constants. One on the heap also has a column of hashes,
where a removed row is negative, and `_slots`, which holds each row's number plus one. The rows
before `_first` are all removed.
"""

import collections
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from msc.compiler.frontend.buffers import Words, blank, code, float_bits, mix, set_code
from msc.compiler.frontend.reflection import constant_hash, each_option, has_own_hash, is_generated
from msc.compiler.frontend.storage import (
    constant_key,
    fetch,
    find_static,
    identity,
    is_static,
    put,
    remove_static,
    size,
)
from msc.compiler.library.python.equality import matches
from msc.compiler.library.python.marks import outlined
from msc.compiler.library.python.ranges import essence
from msc.compiler.library.python.records import compared_fields
from msc.compiler.library.python.rows import resize, truncate


def hash_of(key: Any) -> Any:
    """A number that is not negative, and equal for equal keys. It is not CPython's."""
    return each_option(_hash_of, key)


def _hash_of(key: Any) -> Any:
    if isinstance(key, int | np.integer | np.bool_):
        return mix(0, key)
    if isinstance(key, float | np.floating):
        real = float(key)
        return mix(0, int(real) if abs(real) < 2.0**63 and real == real // 1 else float_bits(real))
    if isinstance(key, complex | np.complexfloating):
        return hash_of(key.real)
    if isinstance(key, str | bytes):
        return _hash_text(key)
    if isinstance(key, tuple):
        state = 2
        for item in key:
            state = mix(state, hash_of(item))
        return state
    if isinstance(key, range):
        return hash_of(essence(key))
    if isinstance(key, frozenset):
        state = 3
        for item in key:
            state ^= hash_of(item)
        return state
    if type(key).__hash__ is None:
        raise TypeError(f"unhashable type: '{type(key).__name__}'")
    if is_generated(type(key).__hash__):
        return hash_of(compared_fields(key))
    if has_own_hash(key):
        return mix(0, key.__hash__())
    return mix(0, number_of(key))


def number_of(value: Any) -> Any:
    """A number that no other object has."""
    constant = constant_hash(value)
    return identity(value) if constant is None else constant


@outlined
def _hash_text(text: Any) -> Any:
    state = 1
    for i in range(len(text)):
        state = mix(state, code(text, i))
    return state


def count(self: Any) -> Any:
    return size(self) if is_static(self) else self._live


def _changed(self: Any, resized: bool) -> NoReturn:
    if isinstance(self, collections.OrderedDict):
        raise RuntimeError("OrderedDict mutated during iteration")
    if not isinstance(self, dict):
        raise RuntimeError("Set changed size during iteration")
    if resized:
        raise RuntimeError("dictionary changed size during iteration")
    raise RuntimeError("dictionary keys changed during iteration")


def rows(self: Any, backwards: bool = False) -> Iterator[int]:
    live, used = count(self), size(self)
    first = 0 if is_static(self) else self._first
    for row in range(used - 1, first - 1, -1) if backwards else range(first, used):
        if is_static(self) or fetch(self, "hashes", row) >= 0:
            yield row
            if count(self) != live or size(self) != used:
                _changed(self, count(self) != live)


def find(self: Any, key: Any) -> Any:
    """The row of `key`, or -1."""
    if not is_static(self):
        return _probe(self, key, hash_of(key))
    found = find_static(self, key)
    if found is not None:
        return found
    for row in range(size(self)):
        if matches(fetch(self, "keys", row), key):
            return row
    return -1


@outlined
def _probe(self: Any, key: Any, hashed: int) -> Any:
    if self._live == 0:
        return -1
    slots = self._slots
    mask = len(slots) - 1
    at = hashed & mask
    while True:
        row = code(slots, at) - 1
        if row < 0 or (fetch(self, "hashes", row) == hashed and matches(fetch(self, "keys", row), key)):
            return row
        at = (at + 1) & mask


def insert(self: Any, key: Any) -> Any:
    """The row of `key`, which is added if it is new."""
    if is_static(self):
        key = constant_key(self, key)
        row = find(self, key)
        if row < 0:
            row = size(self)
            resize(self, row + 1)
            put(self, "keys", row, key)
        return row
    hashed = hash_of(key)
    row = _probe(self, key, hashed)
    if row < 0:
        row = _add_row(self, hashed)
        put(self, "keys", row, key)
    return row


@outlined
def _add_row(self: Any, hashed: int) -> Any:
    if self._count >= self._limit:
        _rebuild(self)
    row = self._count
    resize(self, row + 1)
    put(self, "hashes", row, hashed)
    _link(self._slots, hashed, row)
    self._live += 1
    return row


def _link(slots: Any, hashed: int, row: int) -> None:
    mask = len(slots) - 1
    at = hashed & mask
    while code(slots, at) != 0:
        at = (at + 1) & mask
    set_code(slots, at, row + 1)


@outlined
def _rebuild(self: Any) -> None:
    """Drops the removed rows, and makes slots for twice as many as are left."""
    capacity = 8
    while capacity < 4 * self._live:
        capacity *= 2
    slots = blank(Words, capacity)
    for at in range(capacity):
        set_code(slots, at, 0)
    kept = 0
    for row in range(self._count):
        hashed = fetch(self, "hashes", row)
        if hashed >= 0:
            if kept != row:
                for column in ("hashes", "keys", "values") if isinstance(self, dict) else ("hashes", "keys"):
                    put(self, column, kept, fetch(self, column, row))
            _link(slots, hashed, kept)
            kept += 1
    self._slots, self._count, self._limit, self._first = slots, kept, capacity // 2, 0


def remove(self: Any, row: int) -> None:
    if is_static(self):
        remove_static(self, row)
    else:
        put(self, "hashes", row, -1)
        self._live -= 1
        while self._first < self._count and fetch(self, "hashes", self._first) < 0:
            self._first += 1


def end_row(self: Any, last: Any) -> Any:
    """The first or last row of a table that is not empty."""
    if is_static(self):
        return size(self) - 1 if last else 0
    # Removed rows at the end are used again, but their slots stay taken.
    while last and fetch(self, "hashes", self._count - 1) < 0:
        self._count, self._limit = self._count - 1, self._limit - 1
    return self._count - 1 if last else self._first


def clear(self: Any) -> None:
    truncate(self, 0)
    if not is_static(self):
        self._live = self._limit = self._first = 0


def index_rows(self: Any) -> None:
    """Makes a heap table of rows whose keys, all different, have been put in directly."""
    for row in range(self._count):
        put(self, "hashes", row, hash_of(fetch(self, "keys", row)))
    self._live = self._count
    _rebuild(self)
