"""A search with a heap: the cheapest way across a grid."""

import heapq

import numpy as np

import msc


@msc.export("f64[m, n]")
def dijkstra(cost):
    rows, columns = cost.shape
    best = np.full((rows, columns), np.inf)
    best[0, 0] = 0.0
    frontier = [(0.0, 0, 0)]
    while frontier:
        distance, i, j = heapq.heappop(frontier)
        if distance > best[i, j]:
            continue
        for y, x in ((i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)):
            if 0 <= y < rows and 0 <= x < columns and distance + cost[y, x] < best[y, x]:
                best[y, x] = distance + cost[y, x]
                heapq.heappush(frontier, (best[y, x], y, x))
    return best


def inputs(rng):
    return (rng.random((300, 300)),)
