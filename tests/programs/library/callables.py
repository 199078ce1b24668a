"""Caches, dispatch, copies, enums made from values, and seeded generators."""

import copy
import enum
import functools
import random

SHARED = random.Random(5)


class Access(enum.Flag):
    READ = 1
    WRITE = 2


@functools.total_ordering
class Stack:
    def __init__(self, first):
        self.items = [first]

    def __eq__(self, other):
        return self.items == other.items

    def __ge__(self, other):
        return self.items >= other.items


@functools.lru_cache(maxsize=2)
def square(n):
    return n * n


@functools.singledispatch
def kind(value):
    return "other"


kind.register(int, lambda value: "int")


def cached(values):
    squares, info = [square(value) for value in values], tuple(square.cache_info())
    square.cache_clear()
    return squares, info, kind(values[0]), kind(values), Access(values[0]).value


def copies(first):
    stack = Stack(first)
    shallow, deep = copy.copy(stack), copy.deepcopy(stack)
    stack.items.append(1)
    return shallow.items, deep.items, deep < stack, shallow <= stack, deep > stack


def draws(seed, values):
    own = random.Random(seed)
    own.shuffle(values)
    picks = own.sample(range(99), 7), own.sample(values, 2), own.choices(values, values, k=3)
    return picks, own.randint(-3, 9), own.getrandbits(40), own.gauss(0, 1), own.normalvariate(), SHARED.random()


CASES = [(cached, [3, 1, 3, 2, 1]), (cached, [4]), (copies, 7), (draws, 1, [4, 5, 6]), (draws, -(2**40), [1, 2])]
