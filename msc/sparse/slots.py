"""The two ways in which a MapTensor gives each key a slot, which is the number of its row. An absent key has -1."""

import numpy as np

from msc.checks import require
from msc.parameters import Array, Parameter

_PRIME, _MULTIPLIER = 2**31 - 1, 1_327_217_885  # a product of numbers below these fits a compiled int


class GrowingSlots:
    def __init__(self) -> None:
        self._slots: dict[int, int] = {}
        self._free: list[int] = []

    def __len__(self) -> int:
        return len(self._slots)

    def slot_of(self, key: int) -> int:
        return self._slots.get(key, -1)

    def find(self, keys: Array, insert: bool) -> Array:
        found = np.zeros(len(keys), np.int64)
        for at, key in enumerate(keys):
            if insert and int(key) not in self._slots:
                self._slots[int(key)] = self._free.pop() if self._free else len(self._slots)
            found[at] = self.slot_of(int(key))
        return found

    def remove(self, key: int) -> int:
        if (slot := self._slots.pop(key, -1)) >= 0:
            self._free.append(slot)
        return slot

    def listed(self) -> tuple[Array, Array]:
        """The keys, oldest first, and their slots."""
        return np.array(list(self._slots), np.int64), np.array(list(self._slots.values()), np.int64)


def _integers(values: Array) -> Parameter:
    return Parameter(values.astype(np.int64), requires_grad=False)


class BoundedSlots:
    """A hash table with chains, in parameters. `following` links the slots of each bucket, and the free ones."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.keys, self.arrivals = _integers(np.zeros(capacity)), _integers(np.full(capacity, -1))
        self.buckets, self.following = _integers(np.full(capacity, -1)), _integers(np.arange(1, capacity + 1))
        self.count, self.first_free, self.clock = (_integers(np.zeros(())) for _ in range(3))

    def __len__(self) -> int:
        return int(self.count)

    def _bucket(self, key: int) -> int:
        return key % _PRIME * _MULTIPLIER % _PRIME % self.capacity

    def _search(self, key: int) -> tuple[int, int]:
        """The slot, and the one before it in its chain. It ends even if a loaded file has a cycle."""
        before, slot = -1, int(self.buckets[self._bucket(key)])
        for _ in range(self.capacity):
            if slot < 0 or self.keys[slot] == key:
                return slot, before
            before, slot = slot, int(self.following[slot])
        return -1, before

    def slot_of(self, key: int) -> int:
        return self._search(key)[0]

    def find(self, keys: Array, insert: bool) -> Array:
        """If the new keys don't all fit, none is inserted."""
        found, added = np.zeros(len(keys), np.int64), np.zeros(len(keys), np.bool_)
        for at, key in enumerate(keys):
            found[at] = self.slot_of(int(key))
            if insert and found[at] < 0:
                if len(self) == self.capacity:
                    self._refuse(keys[added])
                found[at], added[at] = self._insert(int(key)), True
        return found

    def _refuse(self, added: Array) -> None:
        for key in added[::-1]:
            self.remove(int(key))
        self.clock[...] -= len(added)
        require(False, OverflowError, "these keys would take this MapTensor past its capacity of {}", self.capacity)

    def _insert(self, key: int) -> int:
        slot, bucket = int(self.first_free), self._bucket(key)
        self.first_free[...] = self.following[slot]
        self.keys[slot], self.arrivals[slot] = key, int(self.clock)
        self.following[slot], self.buckets[bucket] = self.buckets[bucket], slot
        self.count[...] += 1
        self.clock[...] += 1
        return slot

    def remove(self, key: int) -> int:
        slot, before = self._search(key)
        if slot < 0:
            return slot
        if before < 0:
            self.buckets[self._bucket(key)] = self.following[slot]
        else:
            self.following[before] = self.following[slot]
        self.keys[slot], self.arrivals[slot], self.following[slot] = 0, -1, int(self.first_free)
        self.first_free[...] = slot
        self.count[...] -= 1
        return slot

    def listed(self) -> tuple[Array, Array]:
        """The keys, oldest first, and their slots."""
        taken = np.flatnonzero(self.arrivals >= 0)
        slots = taken[np.argsort(self.arrivals[taken])]
        return self.keys[slots], slots
