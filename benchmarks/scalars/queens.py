"""Recursion that backtracks over a list: the ways to place n queens."""

import msc


def place(columns, n):
    row = len(columns)
    if row == n:
        return 1
    ways = 0
    for column in range(n):
        for earlier, taken in enumerate(columns):
            if taken == column or abs(taken - column) == row - earlier:
                break
        else:
            columns.append(column)
            ways += place(columns, n)
            columns.pop()
    return ways


@msc.export("int")
def queens(n):
    return place([], n)


def inputs(rng):
    return (10,)
