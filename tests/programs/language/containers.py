"""Lists, dicts, sets and their relatives, sized at run time."""

import bisect
import heapq
import math
from collections import Counter, OrderedDict, defaultdict, deque
from operator import itemgetter


def sieve(n):
    prime = [True] * n
    for i in range(2, n):
        if prime[i]:
            for j in range(i * i, n, i):
                prime[j] = False
    return [i for i in range(2, n) if prime[i]]


def list_methods(source, at):
    xs = list(source)
    xs.insert(at, 7)
    xs.extend(xs)
    xs.remove(7)
    xs[1:3] = [0, 0, 0]
    del xs[::4]
    xs.reverse()
    xs += [xs.count(0), xs.index(0)]
    return xs, xs.pop(at), xs < source, xs[at], min(xs), sorted(xs, reverse=True)


def edit_distance(a, b):
    table = [[0] * (len(b) + 1) for _ in range(len(a) + 1)]
    for i in range(len(a) + 1):
        for j in range(len(b) + 1):
            if i == 0 or j == 0:
                table[i][j] = i + j
            else:
                table[i][j] = min(
                    table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + (a[i - 1] != b[j - 1])
                )
    return table[-1][-1]


def dict_methods(keys):
    table = {}
    for i, key in enumerate(keys):
        table.setdefault(key, []).append(i)
    removed = table.pop(keys[0])
    table[keys[0]] = [0]
    return table, removed, table.get(99), 3 in table, table.popitem(), {v[0]: k for k, v in table.items()}


def churn(n):
    table = {}
    for i in range(n):
        table[i] = i * 0.5
        if i >= 3:
            del table[i - 3]
    return table, table[n - 4]


def changed_while_iterating(n):
    table = dict.fromkeys(range(n), 0)
    for key in table:
        table[key + n] = 1


def set_algebra(xs, ys):
    a, b = set(xs), {y for y in ys}
    a.discard(1)
    return sorted(a | b), sorted(a & b), sorted(a - b), sorted(a ^ b), a <= b, len({frozenset(xs), frozenset(xs[::-1])})


ROADS = {"a": [("b", 7), ("c", 2)], "b": [("d", 1)], "c": [("b", 3), ("d", 8)], "d": []}


def shortest_paths(start):
    best, frontier = {city: math.inf for city in ROADS}, [(0, start)]
    while frontier:
        distance, city = heapq.heappop(frontier)
        if distance < best[city]:
            best[city] = distance
            for neighbour, length in ROADS[city]:
                heapq.heappush(frontier, (distance + length, neighbour))
    return best


def flood(width, wall):
    steps, queue = {(0, 0): 0}, deque([(0, 0)])
    while queue:
        x, y = queue.popleft()
        for dx, dy in ((1, 0), (0, 1), (-1, 0), (0, -1)):
            cell = x + dx, y + dy
            if 0 <= cell[0] < width and 0 <= cell[1] < width and cell != wall and cell not in steps:
                steps[cell] = steps[x, y] + 1
                queue.append(cell)
    return max(steps.items(), key=itemgetter(1))


def recent(xs):
    window, ranked, order = deque(maxlen=3), [], OrderedDict()
    for x in xs:
        window.appendleft(x)
        bisect.insort(ranked, x)
        order[x] = True
        order.move_to_end(x)
    window.rotate()
    window.remove(2)
    return list(window), ranked, bisect.bisect_left(ranked, 4), list(order)


def word_statistics(text):
    words, by_length = Counter(text.split()), defaultdict(list)
    for word in words:
        by_length[len(word)].append(word)
    return words.most_common(2), words["absent"], dict(by_length)


PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)
NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
CODES = {name: number for number, name in enumerate(NAMES)}


def global_tables(i, name):
    return PRIMES[i], NAMES[i], CODES[name], name in NAMES


def tuples_of_any_length(xs):
    seen = {tuple(xs[:i]): i for i in range(len(xs))}
    return seen[tuple(xs[:2])], len(tuple(xs) + (1,)), tuple(xs) > (3, 0)


def mixed_numbers(n):
    table = {"count": 1}
    if n:
        table["mean"] = 2.5
    return [type(value) is int for value in table.values()], table


def _routes(n, route):
    return [route] if n == 0 else _routes(n - 1, route + (0,)) + _routes(n - 1, route + (1,))


def growing_tuples(n):
    squares = ()
    for i in range(n):
        squares += (i * i,)
    return list(squares), [list(column) for column in zip(*_routes(n, ()))]


def changes_its_arguments(xs, options, at):
    xs.sort()
    xs.append(len(xs))
    options["calls"] += 1
    return xs[at]


def reversed_before_growing(n):
    short, long = [n, 2], list(range(n))
    iterators = reversed(short), reversed(long)
    short.append(7)
    long.append(8)
    return list(iterators[0]), list(iterators[1])


CASES = [
    (reversed_before_growing, 3),
    (shortest_paths, "a"),
    (shortest_paths, "z"),
    (global_tables, -3, "six"),
    (global_tables, 11, "six"),
    (global_tables, 1, "ten"),
    *[(changes_its_arguments, [3, 1, 2], {"calls": 1, "rate": 0.5}, at) for at in (0, 9)],
    (sieve, 40),
    (mixed_numbers, 1),
    (growing_tuples, 3),
    (list_methods, [3, 1, 4, 1, 5], -2),
    (list_methods, [3, 1, 4], 40),
    (edit_distance, "kitten", "sitting"),
    (dict_methods, [3, 1, 3, 2, 1]),
    (churn, 20),
    (changed_while_iterating, 2),
    (set_algebra, [1, 2, 3, 4], [3, 4, 5]),
    (flood, 3, (1, 1)),
    (recent, [5, 1, 4, 1, 9, 2, 5]),
    (word_statistics, "the cat and the hat and the bat"),
    (tuples_of_any_length, [3, 1, 4]),
]
