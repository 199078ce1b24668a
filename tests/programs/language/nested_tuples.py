"""Tuples and closures that contain their own type."""

import functools
import heapq
from typing import NamedTuple


def cons_cells(n):
    path = None
    for i in range(n):
        path = (i, path)
    items = []
    while path:
        head, path = path
        items.append(head)
    return items


class Link(NamedTuple):
    value: float
    rest: "Link | None"


def named_links(n):
    chain = None
    for i in range(n):
        chain = Link(i / 2, chain)
    return chain.rest.rest.value


def derivative(e):
    match e:
        case int():
            return 0
        case "x":
            return 1
        case ("+", a, b):
            return "+", derivative(a), derivative(b)
        case ("*", a, b):
            return "+", ("*", derivative(a), b), ("*", a, derivative(b))
        case ("-", a):
            return "-", derivative(a)


def symbolic(n):
    e = ("*", "x", ("-", ("+", "x", 2)))
    for _ in range(n):
        e = derivative(e)
    return str(e)


def merged_by_weight(weights):
    heap = [(weight, at, at) for at, weight in enumerate(weights)]
    heapq.heapify(heap)
    while len(heap) > 1:
        a, b = heapq.heappop(heap), heapq.heappop(heap)
        heapq.heappush(heap, (a[0] + b[0], min(a[1], b[1]), (a[2], b[2])))

    def depth(tree):
        return 1 + max(depth(tree[0]), depth(tree[1])) if isinstance(tree, tuple) else 0

    return depth(heap[0][2])


def chained_functions(n):
    f = abs
    for i in range(n):
        f = functools.partial(lambda g, x, i=i: g(x) * 2 + i, f)
    return f(-1)


CASES = [
    *[(cons_cells, n) for n in (0, 20)],
    *[(named_links, n) for n in (1, 9)],
    (symbolic, 2),
    (merged_by_weight, [5, 1, 1, 2, 9, 30]),
    (chained_functions, 7),
]
