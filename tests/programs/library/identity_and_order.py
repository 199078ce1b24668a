"""What containers take from an object's identity, the order that sorts give, and how far iterators read."""

import heapq
import itertools
import sys
from collections import Counter, OrderedDict, deque

NAN = float("nan")


class Unequal:
    def __eq__(self, other):
        return False


def found_by_identity(count):
    items = [Unequal() for _ in range(count)]
    return items[-1] in items, items.index(items[-1]), Unequal() in items, items == items[:]


def sort_floats(values):
    return sorted(values), sorted(values, key=abs, reverse=True)


def key_finds_the_list_empty(values):
    values.sort(key=lambda value: -values.count(value))


def hashes(number, real):
    return hash(number), hash(real), hash((number, (real,))), hash(frozenset([number, 1])), hash(complex(real, number))


def endless_sources(start):
    first, second = itertools.tee(itertools.count(start))
    pairs = list(itertools.islice(itertools.zip_longest(itertools.cycle(first), range(start)), 5))
    groups = itertools.islice(itertools.groupby(second, lambda number: number // 2), 3)
    merged = heapq.merge(itertools.count(start), itertools.count(0, 2))
    return pairs, [list(group) for _, group in groups], list(itertools.islice(merged, 5))


def stale_groups(values):
    return [(key, list(group)) for key, group in list(itertools.groupby(values))]


def changed_while_read(values, which):
    queue, table = deque(values), OrderedDict.fromkeys(values)
    for value in queue if which else table:
        queue.append(queue.pop())
        table.move_to_end(value)


def both_ends(count):
    table, taken = dict.fromkeys(range(count)), []
    while len(table) > 2:
        taken += [table.popitem()[0], next(reversed(table))]
        table[-len(taken)] = table.pop(next(iter(table)))
        table.popitem()
    return taken


def queues_and_counters(values):
    queue, counts = deque(values, 5), Counter(values)
    queue.rotate(-1)
    return list(queue + queue), queue < queue * 2, counts < counts + counts, dict(-counts), counts | {0: 0}


def past_what_has_no_order(n):
    either = [1, 2] if n else "ab"
    return min([(i % 2, i, complex(i, 1)) for i in range(n + 2)]), list(reversed(either))


def keywords_beside_positions(keys):
    return "{}:{a:3d}{z}".format(keys, z=1, **dict.fromkeys(keys, 7))


CASES = [
    *[(past_what_has_no_order, n) for n in (0, 1)],
    (keywords_beside_positions, "ab"),
    (found_by_identity, 3),
    (sort_floats, [2.5, NAN, -0.125, 1.0, 7.0, -3.0] if sys.version_info < (3, 13) else [2.5, NAN]),
    (sort_floats, [float(k * 37 % 101 - 50) for k in range(150)]),
    (sort_floats, [float(k) for k in (*range(70, 0, -1), *range(70))]),
    (key_finds_the_list_empty, [3, 1, 2, 2]),
    (hashes, -1, 0.1),
    (hashes, 2**62 + 5, -3.0),
    (endless_sources, 3),
    (stale_groups, [1, 1, 2]),
    (changed_while_read, [1, 2, 3], True),
    (changed_while_read, [1, 2, 3], False),
    (both_ends, 20),
    (queues_and_counters, [3, 1, 2, 3]),
]
