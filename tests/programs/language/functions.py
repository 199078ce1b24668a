"""Arguments, closures, decorators, recursion and generators."""

import functools
import itertools
import operator

import numpy as np

import msc


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def constant_recursion(n):
    return fibonacci(12) + n


def gcd(a, b):
    if b == 0:
        return a
    return gcd(b, a % b)


def count_down(n, total):
    return total if n == 0 else count_down(n - 1, total + 0.5)


def count_down_expected(n, total):
    return total + n / 2


def bottomless(n):
    return 1 + bottomless(n + 1)


def merge_sort(xs):
    if len(xs) < 2:
        return list(xs)
    left, right, out = merge_sort(xs[: len(xs) // 2]), merge_sort(xs[len(xs) // 2 :]), []
    while left and right:
        out.append((left if left[0] <= right[0] else right).pop(0))
    return out + left + right


def queens(n):
    columns, found = [], 0

    def place(row):
        nonlocal found
        if row == n:
            found += 1
            return
        for c in range(n):
            if all(c != k and abs(c - k) != row - r for r, k in enumerate(columns)):
                columns.append(c)
                place(row + 1)
                columns.pop()

    place(0)
    return found


@functools.lru_cache(maxsize=None)
def paths(rows, columns):
    return 1 if rows == 0 or columns == 0 else paths(rows - 1, columns) + paths(rows, columns - 1)


def cached(n):
    return paths(n, n)


def twice(function):
    @functools.wraps(function)
    def wrapper(x, *args, **kwargs):
        return function(function(x, *args, **kwargs), *args, **kwargs)

    return wrapper


@twice
def shifted(x, /, by=1, *, scale=2):
    return x * scale + by


def decorated(x):
    @twice
    def local(v):
        return v * v

    return shifted(x), shifted(x, 5, scale=3), local(x)


def closures_in_a_list(n):
    adders = []
    for i in range(n):
        adders.append(lambda v, step=i: v + step + i)
    return [add(100) for add in adders]


SQUARE, CUBE = (lambda v: v * v), (lambda v: v * v * v)


def chosen(x, cube):
    f = CUBE if cube else SQUARE
    g = None if x < 0 else functools.partial(operator.mul, 10)
    return f(x), g(x) if g else 0


def _windows(xs, size):
    window = []
    for x in xs:
        window.append(x)
        if len(window) > size:
            del window[0]
        if len(window) == size:
            yield sum(window)


def _evens():
    n = 0
    while True:
        yield n
        n += 2


def generators(xs, limit):
    for big in _evens():
        if big * big > limit:
            break
    paired = [(i, a * b) for i, (a, b) in enumerate(zip(_evens(), xs))]
    return big, list(_windows(xs, 2)), paired, next((x for x in xs if x > limit), -1)


def stepping(xs):
    items = iter(xs)
    head = next(items)
    return head, [x - head for x in items], next(items, None)


def tickets(n):
    numbers, colours = itertools.count(10), itertools.cycle("rgb")
    return [(next(numbers), next(colours)) for _ in range(n)], next(numbers)


def combinatorics(xs):
    return (
        list(itertools.accumulate(xs)),
        [a * b for a, b in itertools.combinations(xs, 2)],
        [list(p) for p in itertools.permutations(xs[:3])],
        list(itertools.product(range(2), xs)),
        list(itertools.islice(itertools.chain(xs, itertools.count(7)), 2, 7)),
        [(k, len(list(g))) for k, g in itertools.groupby(xs, lambda v: v % 2)],
        list(itertools.pairwise(xs)),
    )


@msc.constexpr
def _table(size):
    return np.fromiter(map(int, bin(2**size - 3)[2:]), np.int64)


def at_build_time(i):
    table = _table(5)
    table[0] += i
    return table


def _clamp(v, low, high):
    if v < low:
        return low
    if v > high:
        return high
    return v


def shared_helper(a):
    return [_clamp(a, 0, 9), _clamp(-a, 0, 9), _clamp(a * a, 0, 9), _clamp(a + 1, 0, 9), _clamp(a - 9, 0, 9)]


CASES = [
    (cached, 8),
    (fibonacci, 12),
    (constant_recursion, 1),
    (gcd, 1071, 462),
    (count_down, 3000, 0.0),
    (bottomless, 0),
    (merge_sort, [5, 2, 8, 2, 9, 1, 4]),
    (queens, 4),
    (decorated, 3),
    (closures_in_a_list, 3),
    (chosen, 3, True),
    (chosen, -3, False),
    (generators, [3, 1, 4, 15], 10),
    (stepping, [3, 5, 9]),
    (tickets, 4),
    (combinatorics, [3, 1, 4, 2]),
    (at_build_time, 2),
    (at_build_time, 2),
    (shared_helper, 4),
]
