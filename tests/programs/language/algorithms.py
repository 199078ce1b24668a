"""Whole programs from different fields, written with no thought of the compiler."""

import collections
import heapq

import numpy as np


def beam(logp, width):
    beams = [([], 0.0)]
    for row in logp:
        cand = []
        for seq, score in beams:
            for t in range(len(row)):
                cand.append((seq + [t], score + row[t]))
        cand.sort(key=lambda p: p[1], reverse=True)
        beams = cand[:width]
    return beams[0]


def union_find(n, edges):
    parent = list(range(n))

    def find(x):
        while parent[x] != x:
            parent[x] = parent[parent[x]]
            x = parent[x]
        return x

    for a, b in edges:
        parent[find(a)] = find(b)
    return len({find(i) for i in range(n)})


def huffman(text):
    heap = [[w, [c, ""]] for c, w in collections.Counter(text).items()]
    heapq.heapify(heap)
    while len(heap) > 1:
        lo, hi = heapq.heappop(heap), heapq.heappop(heap)
        for p in lo[1:]:
            p[1] = "0" + p[1]
        for p in hi[1:]:
            p[1] = "1" + p[1]
        heapq.heappush(heap, [lo[0] + hi[0]] + lo[1:] + hi[1:])
    return sorted((p[0], p[1]) for p in heap[0][1:])


def trie(words):
    root = {}
    for w in words:
        node = root
        for c in w:
            node = node.setdefault(c, {})

    def count(nd):
        return 1 + sum(count(v) for v in nd.values())

    return count(root)


def rk4(y, steps):
    def f(t, y):
        return np.array([y[1], -y[0]])

    h, t, out = 0.1, 0, []
    for _ in range(steps):
        k1 = f(t, y)
        k2 = f(t + h / 2, y + h / 2 * k1)
        y = y + h * k2
        t += h
        out.append((t, y[0]))
    return out


def powerset(xs):
    out = [[]]
    for x in xs:
        out += [s + [x] for s in out]
    return out


class Block:
    def __init__(self, *layers):
        self.layers = layers

    def __call__(self, x):
        for layer in self.layers:
            x = layer(x)
        return x


NET = Block(Block(np.tanh, lambda v: v * 2), Block(Block(np.exp)))


def nested(x, n):
    for _ in range(n):
        x = NET(x)
    return x


CASES = [
    (beam, np.log(np.array([[0.1, 0.6, 0.3], [0.5, 0.2, 0.3]])), 2),
    (union_find, 5, [(0, 1), (3, 4)]),
    (huffman, "abracadabra"),
    (trie, ["ab", "ac", "b"]),
    (rk4, np.array([1.0, 0.0]), 3),
    (nested, np.array([0.1, 0.2]), 2),
    (powerset, [1, 2, 3]),
]
