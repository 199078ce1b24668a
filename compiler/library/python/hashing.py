"""The table behind dicts and sets: rows in order of insertion, found through open addressing.

A dissolved table has only its columns, and keys that are all constants. One on the heap also has a column of hashes,
where a removed row is negative, and `_slots`, which holds each row's number plus one.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from msc.compiler.frontend.buffers import Words, blank, code, float_bits, mix, set_code
from msc.compiler.frontend.reflection import constant_hash, each_option, has_own_hash, inside_hash_method, is_generated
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
from msc.compiler.library.python.marks import outlined, replaces
from msc.compiler.library.python.records import compared_fields
from msc.compiler.library.python.sequences import resize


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
    constant = constant_hash(key)
    return mix(0, identity(key) if constant is None else constant)


@outlined
def _hash_text(text: Any) -> Any:
    state = 1
    for i in range(len(text)):
        state = mix(state, code(text, i))
    return state


@replaces(hash)
def user_hash(key: Any, /) -> Any:
    if not inside_hash_method():
        raise NotImplementedError("hash() is supported only inside a __hash__ method, as its values aren't CPython's")
    return hash_of(key) >> 16  # small enough for the method's own arithmetic


def count(self: Any) -> Any:
    return size(self) if is_static(self) else self._live


def rows(self: Any) -> Iterator[int]:
    if is_static(self):
        before = size(self)
        for row in range(before):
            yield row
            if size(self) != before:
                raise RuntimeError(f"{'dictionary' if isinstance(self, dict) else 'Set'} changed size during iteration")
        return
    before, row = self._live, 0
    while row < self._count:
        if fetch(self, "hashes", row) >= 0:
            yield row
            if self._live != before:
                raise RuntimeError(f"{'dictionary' if isinstance(self, dict) else 'Set'} changed size during iteration")
        row += 1


def find(self: Any, key: Any) -> Any:
    """The row of `key`, or -1."""
    if not is_static(self):
        return _probe(self, key, hash_of(key))
    found = find_static(self, key)
    if found is not None:
        return found
    for row in range(size(self)):
        if fetch(self, "keys", row) == key:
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
        if row < 0 or (fetch(self, "hashes", row) == hashed and fetch(self, "keys", row) == key):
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
        if self._count >= self._limit:
            _rebuild(self)
        row = self._count
        resize(self, row + 1)
        put(self, "keys", row, key)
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


def end_row(self: Any, last: Any) -> Any:
    """The first or last row of a table that is not empty."""
    if is_static(self):
        return size(self) - 1 if last else 0
    row = self._count - 1 if last else self._first
    while fetch(self, "hashes", row) < 0:
        row += -1 if last else 1
    if not last:
        self._first = row
    return row


def clear(self: Any) -> None:
    resize(self, 0)
    if not is_static(self):
        self._live = self._limit = 0


def index_rows(self: Any) -> None:
    """Makes a heap table of rows whose keys, all different, have been put in directly."""
    for row in range(self._count):
        put(self, "hashes", row, hash_of(fetch(self, "keys", row)))
    self._live = self._count
    _rebuild(self)
