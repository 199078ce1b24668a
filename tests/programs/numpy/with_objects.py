"""Where NumPy's values meet lists, deques and the model's own classes."""

from collections import deque, namedtuple

import numpy as np

Point = namedtuple("Point", "x y z")


class Scaled:
    def __rmul__(self, factor):
        return type(factor).__name__


class Whole(Scaled):
    __array_ufunc__ = None


class Items(Scaled):
    def __len__(self):
        return 3

    def __getitem__(self, at):
        return (1.0, 2.0, 4.0)[at]


def added_to_a_list(x):
    first = second = [1.0, 2.0, 3.0]
    first += x
    counts = [1]
    counts *= x.argmax()
    return first, second, counts


def with_instances(x):
    x += Items()
    return x[1] * Scaled(), x * Whole(), x[1] * Items(), Items() - x, x + Point(1, 2, 3), np.dot(Items(), x)


def moving_window(x):
    window, means = deque(maxlen=2), []
    for value in x:
        window.append(value)
        means.append(np.mean(window))
    return means, np.array(window), x[1:] * window


def by_a_tuple_of_any_length(table, place, places):
    table[tuple(places.T)] += 1
    np.add.at(table, tuple(places.T), 1)
    table[tuple(place)] *= 2
    return table[tuple(place)], table[tuple(slice(at) for at in place)]


def float_sum(x):
    return sum([0.1] * 10 * len(x)), sum([*x.tolist(), 1e100, 1.0, -1e100]), sum(x / 10)


def by_special_methods(x):
    return sorted(range(x.__len__()), key=(-x).__getitem__), x.__mul__(2)


EXACT = [float_sum]
CASES = [
    (by_special_methods, np.arange(3.0)),
    *[(each, np.arange(3.0)) for each in (added_to_a_list, with_instances, moving_window, float_sum)],
    *[(by_a_tuple_of_any_length, np.eye(3), np.arange(n)[::-1], np.eye(2, dtype=int)) for n in (1, 2, 3)],
]
