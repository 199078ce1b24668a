"""Exercises each kind of generated code, on sizes with tails, and prints the same on every target."""

import numpy as np

import msc

WEIGHTS = np.sin(np.arange(45 * 131, dtype=np.float32)).reshape(45, 131)


def _numbers(*shape):
    return np.cos(np.arange(np.prod(np.array(shape)))).reshape(shape)


@msc.export("int")
def layer(one):
    scores = _numbers(267 * one, 45).astype(np.float32) @ WEIGHTS
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return round(float((weights / weights.sum(axis=1, keepdims=True) * scores).sum()))


@msc.export("int")
def stencil(one):
    grid = _numbers(301 * one, 203 * one)
    for _ in range(3):
        grid[1:-1, 1:-1] = 0.25 * (grid[2:, 1:-1] + grid[:-2, 1:-1] + grid[1:-1, 2:] + grid[1:-1, :-2])
    return round(float(np.abs(grid).sum())), len(grid[grid > 0.25])


class Link:
    def __init__(self, label):
        self.label, self.next = label, self


@msc.export("int")
def heap(one):
    links = {}
    for k in range(300 * one):
        try:
            links[k % 7].next = Link(str(k))
        except KeyError:
            links[k % 7] = Link("first")
    return [link.next.label for link in links.values()]


@msc.export("int")
def spin(rounds):
    state = 1
    for k in range(rounds):
        state = (state * 31 + k) % 1009
    return state


@msc.export("int")
def nest(rounds):
    held, state = np.ones(rounds % 5 + 3, np.int64), 1
    for i in range(rounds):
        for j in range(len(held)):
            state = (state * 31 + held[j] + i % 3) % 1009
    return int(state)


@msc.export("int")
def nest_of_long_rows(rounds):
    state = 1
    for i in range(min(rounds, 3)):
        for j in range(rounds):
            state = (state * 31 + j % 7 + i) % 1009
            if j == 70_000 + rounds // 2:
                break
    return state


@msc.export("int")
def tree(depth):
    return 1 if depth % 100 == 0 else (tree(depth - 1) + tree(depth - 1)) % 7


@msc.export("int")
def on_threads(rounds):
    """Only the last row is long, so the caller's thread has to wait for a worker."""
    limits, out = np.zeros(4000 + rounds % 2), np.zeros(4000 + rounds % 2)
    limits[-1] = rounds
    for i in range(len(out)):
        x = 0.0
        while x < limits[i]:
            x += 1.0
        out[i] = x
    return int(out.sum())


@msc.export("u8[n]")
def census(x):
    flipped = x[::-1] + np.uint8(1)
    return len(x), int(x.sum()), int(x.argmax()), int(flipped[0]), int(flipped[-1])
