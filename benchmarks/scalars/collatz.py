"""Integer arithmetic in a while loop: the start below a limit with the longest Collatz chain."""

import msc


@msc.export("int")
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


def inputs(rng):
    return (100_000,)
