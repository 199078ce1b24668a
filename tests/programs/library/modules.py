"""The standard library, and the rarer operations of its containers."""

import contextlib
import copy
import functools
import heapq
import itertools
import math
import statistics
from collections import Counter, deque
from dataclasses import asdict, astuple, dataclass


@functools.total_ordering
class Version:
    def __init__(self, number):
        self.number = number

    def __eq__(self, other):
        return self.number == other.number

    def __lt__(self, other):
        return self.number < other.number


@dataclass
class Stop:
    number: int
    note: str | None


@dataclass
class Route:
    name: str
    stops: list[Stop]


class Node:
    pass


def ordering(a, b):
    return Version(a) > Version(b), Version(a) <= Version(b), Version(a) >= Version(b)


def objects_as_keys(n, at):
    nodes = [Node() for _ in range(n)]
    edges = {(node, 1): number for number, node in enumerate(nodes[1:])}
    return nodes.index(nodes[at]), edges[nodes[at], 1]


def tie_breaks(keys):
    nodes = [Node() for _ in keys]
    return [nodes.index(node) for _, node, _ in sorted((key, node, {}) for key, node in zip(keys, nodes))]


def views(a, b):
    keys, other = dict.fromkeys(a).keys(), set(b)
    return other <= keys, other < keys, keys <= other, other - keys, other & keys, keys ^ other, keys.isdisjoint(b)


def counters(a, b):
    first, second = Counter(a), Counter(b)
    covers = first >= second
    first += second
    first -= Counter(b + b)
    second |= first
    second &= Counter(a)
    return covers, +first, second


def deques(items):
    queue = deque(items)
    queue.reverse()
    queue.insert(1, 7)
    del queue[-2]
    queue += items
    return list(queue)


def iterators(a, b):
    first, second = itertools.tee(a)
    next(second)
    return list(heapq.merge(a, b, key=abs)), list(zip(first, second)), list(iter(b.pop, 2))


def suppressed(items, at):
    with contextlib.suppress(IndexError, KeyError):
        return 10 // items[at]
    return -1


def deep_copies(n):
    board = {"rows": [[0] * n for _ in range(n)]}
    other = copy.deepcopy(board)
    other["rows"][0][1] = 5
    return board, other


def spread(numbers):
    sets = [{n, 1} for n in numbers]
    picks = list(map(list, itertools.product(*[range(n // 3) for n in numbers])))
    return max(*numbers), math.gcd(*numbers), set.union(*sets), set.intersection(*sets), picks


def plain_records(n):
    route = Route("a", [Stop(i, None) for i in range(n)])
    return asdict(route), astuple(route)


def averages(data):
    middles = statistics.median(data), statistics.median_low(data), statistics.mode(data)
    return str(statistics.mean(data)), statistics.fmean(data), middles, statistics.stdev(data)


CASES = [
    *[(ordering, 2, b) for b in (1, 2, 3)],
    *[(objects_as_keys, 3, at) for at in (2, 0)],
    *[(views, [1, 2, 3], b) for b in ([1, 2], [3, 4])],
    *[(tie_breaks, keys) for keys in ([2, 1], [1, 1])],
    (counters, "aaabbc", "abbd"),
    (deques, [1, 2, 3]),
    (iterators, [1, -2, 5], [2, 3, 9]),
    *[(suppressed, [5, 0], at) for at in (0, 1, 2)],
    (deep_copies, 2),
    (spread, [6, 9, 3]),
    (plain_records, 2),
    *[(averages, data) for data in ([1, 2, 2, 7], [1, 2], [0.1, 0.2, 0.4], [])],
]
