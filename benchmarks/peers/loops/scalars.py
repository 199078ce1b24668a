"""The scalar programs, with the same containers, for Numba."""

import heapq

import numpy as np


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def place(columns, n):
    row = len(columns)
    if row == n:
        return 1
    ways = 0
    for column in range(n):
        for earlier in range(row):
            taken = columns[earlier]
            if taken == column or abs(taken - column) == row - earlier:
                break
        else:
            columns.append(column)
            ways += place(columns, n)
            columns.pop()
    return ways


def queens(n):
    return place([0][:0], n)


def sieve(limit):
    is_prime = [True] * limit
    primes = []
    for n in range(2, limit):
        if is_prime[n]:
            primes.append(n)
            for multiple in range(n * n, limit, n):
                is_prime[multiple] = False
    return len(primes), primes[-1]


def dijkstra(cost):
    rows, columns = cost.shape
    best = np.full((rows, columns), 1e300)  # Fast math assumes that there is no infinity.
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


def bigrams(tokens):
    counts = {(tokens[0], tokens[1]): 0}
    for i in range(len(tokens) - 1):
        pair = (tokens[i], tokens[i + 1])
        counts[pair] = counts.get(pair, 0) + 1
    return len(counts), max(counts.values())


def collatz(limit):
    best, longest = 1, 0
    for start in range(1, limit):
        n, length = start, 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            length += 1
        if length > longest:
            best, longest = start, length
    return best, longest
