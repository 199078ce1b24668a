"""Branches, loops and the ways out of them."""

import math

import numpy as np


def first_repeat(xs):
    for i in range(len(xs)):
        for j in range(i):
            if xs[i] == xs[j]:
                return j, i
    return None


def digit_sum(n):
    total = 0
    while True:
        n, digit = divmod(n, 10)
        total += digit
        if n == 0:
            break
    return total


def is_prime(n):
    k = 2
    while k * k <= n:
        if n % k == 0:
            break
        k += 1
    else:
        return n > 1
    return False


def skipping(n, step):
    seen = 0
    for i in range(n, -n, step):
        if i % 3 == 0:
            continue
        if i < -5:
            break
        seen = seen * 2 + i
    else:
        seen = -seen
    return seen


def last_value(n):
    for i in range(n):
        square = i * i
    return square


def deleted(n):
    x = n
    if n > 2:
        del x
    return x


def previous_item(xs):
    before, rises = None, 0
    for x in xs:
        if before is not None and x > before:
            rises += 1
        before = x
    return rises, before


def operands(a, b):
    return a or b, a and b, not a, 0 < a < b, (c := a + b) * c, None if a else b


def type_by_branch(n):
    value = "none" if n == 0 else n if n > 0 else (n, n)
    if isinstance(value, str):
        return len(value)
    if isinstance(value, tuple):
        return value[0] * value[1]
    return value + 1


def int_stays_int_in_arrays(counts, halve):
    scale = 0.5 if halve else 2
    return counts * scale


def int_stays_int_as_index(xs, wanted):
    at = 1 if wanted else math.inf
    return xs[at] if wanted else -1.0


def rank_by_branch(x, flatten):
    y = x.ravel() if flatten else x
    return y.sum(axis=0)


def growing_array(x, n):
    for i in range(n):
        x = np.concatenate([x, x[:1] + i])
    return x


def ping_pong(x, steps):
    old, new = x.copy(), np.zeros_like(x)
    for _ in range(steps):
        new[:] = old[::-1] * 2
        old, new = new, old
    return old


def unpacking(xs):
    first, *middle, last = xs
    (a, b), c = (first, last), middle
    return a, b, c, [*c, *xs]


def classify(point):
    match point:
        case (0, 0):
            return "origin"
        case (0, y) | (y, 0) if y > 0:
            return "on a positive axis"
        case (x, y) if x == y:
            return "diagonal"
    return "elsewhere"


def command(words):
    match words:
        case ["go", where]:
            return where
        case ["take", *things]:
            return "+".join(things)
        case _:
            return "?"


def imports_inside(x):
    import math as m
    from operator import neg

    return neg(m.floor(x))


WEIGHTS = {f"layer{i}": np.full(3, i + 1.0) for i in range(12)}


def unrolled_for_its_keys(x):
    for i in range(12):
        x = x * WEIGHTS[f"layer{i}"] / 4
    return x


X = np.array([1.0, 3.0, 2.0])
CASES = [
    (first_repeat, [4, 2, 9, 2]),
    (first_repeat, [4]),
    (digit_sum, 98_765),
    *[(is_prime, n) for n in (1, 2, 49, 97)],
    *[(skipping, n, step) for n, step in ((4, -1), (9, -2), (3, 1), (3, 0))],
    *[(f, n) for f in (last_value, deleted) for n in (0, 4)],
    (previous_item, X),
    (previous_item, X[:0]),
    (operands, 0, 3),
    (operands, 2, 3),
    *[(type_by_branch, n) for n in (-3, 0, 3)],
    *[(int_stays_int_in_arrays, np.arange(3), flag) for flag in (False, True)],
    *[(int_stays_int_as_index, X, flag) for flag in (False, True)],
    *[(rank_by_branch, np.eye(2), flag) for flag in (False, True)],
    (growing_array, X, 3),
    (ping_pong, X, 3),
    (unpacking, [1, 2, 3, 4]),
    (unpacking, [1]),
    *[(classify, point) for point in ((0, 0), (0, 2), (3, 0), (-1, -1), (1, 2))],
    *[(command, words) for words in (["go", "north"], ["take", "a", "b"], ["go"])],
    (imports_inside, 2.5),
    (unrolled_for_its_keys, X),
]
