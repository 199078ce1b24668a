"""A periodic stencil on bytes in a time loop: the game of life."""

import numpy as np

import msc


@msc.export("u8[m, n], int")
def life(board, steps):
    for _ in range(steps):
        columns = board + np.roll(board, 1, axis=0) + np.roll(board, -1, axis=0)
        neighbours = columns + np.roll(columns, 1, axis=1) + np.roll(columns, -1, axis=1) - board
        board = ((neighbours == 3) | ((board == 1) & (neighbours == 2))).astype(np.uint8)
    return board


def inputs(rng):
    return (rng.random((1000, 1000)) < 0.3).astype(np.uint8), 60
