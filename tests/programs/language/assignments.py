"""Assignments that are easy to miss: after an operator has worked in place, and in a dataclass's `__init__`."""

from dataclasses import dataclass

import numpy as np


class Grid:
    def __init__(self, cells):
        self.cells = cells

    def __getitem__(self, key):
        return self.cells[key]

    def __setitem__(self, key, value):
        self.cells[key] = value

    @property
    def scaled(self):
        return self.cells * 2

    @scaled.setter
    def scaled(self, value):
        self.cells[...] = value / 2


@dataclass(frozen=True)
class Frozen:
    cells: np.ndarray


GRID, FROZEN = Grid(np.zeros(3)), Frozen(np.zeros(2))


def through_copies(x):
    Grid(x)[x > 1] *= 3
    x.flat[::2] += 1
    GRID.scaled += x
    items = [1, 2, 3]
    items[:1] += [len(x)]
    return items, GRID.cells.copy()


def refused_after_the_update(x):
    pair, failures = ([1], x), 0
    try:
        pair[0] += [2]
    except TypeError:
        failures += 1
    try:
        FROZEN.cells += 1
    except AttributeError:
        failures += 1
    return pair[0], FROZEN.cells.copy(), failures


@dataclass
class Clamped:
    level: int

    def __setattr__(self, name, value):
        object.__setattr__(self, name, max(value, 0))


def through_a_hook(n):
    return [Clamped(i - 1).level for i in range(n)]


CASES = [(through_a_hook, 3), (through_copies, np.arange(3.0)), (refused_after_the_update, np.arange(3.0))]
