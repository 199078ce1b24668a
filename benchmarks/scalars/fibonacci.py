"""Recursion on ints."""

import msc


@msc.export("int")
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def inputs(rng):
    return (32,)
