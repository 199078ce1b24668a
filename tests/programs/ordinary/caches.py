import functools
from collections import OrderedDict


class LRUCache:
    def __init__(self, capacity):
        self.capacity = capacity
        self._items = OrderedDict()
        self.hits = self.misses = 0

    def __len__(self):
        return len(self._items)

    def __getitem__(self, key):
        value = self._items[key]
        self._items.move_to_end(key)
        return value

    def __setitem__(self, key, value):
        self._items[key] = value
        if len(self) > self.capacity:
            self._items.popitem(last=False)


@functools.lru_cache(maxsize=None)
def lattice_paths(r, c):
    return 1 if r == 0 or c == 0 else lattice_paths(r - 1, c) + lattice_paths(r, c - 1)


cache = LRUCache(2)


def serve(requests):
    answers = []
    for n in requests:
        try:
            answers.append(cache[n])
        except KeyError:
            cache.misses += 1
            cache[n] = lattice_paths(n, n)
            answers.append(cache[n])
        else:
            cache.hits += 1
    return answers, cache.hits, cache.misses, list(cache._items)


CASES = [(serve, [2, 3, 2, 16, 3]), (serve, [3, 16, 1])]
