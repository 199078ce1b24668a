"""Heat spreading through a plate. Each rank has a band of rows, and gets its neighbours' edges at every step.

RANKS=2 msc build samples/heat.py
mpiexec -n 2 msc run dist/heat diffuse plate.npy 0.2 1e-6
"""

import os

import numpy as np

import msc

RANKS = int(os.environ.get("RANKS", 2))
MAX_STEPS = 10_000


def settle(start, rate, tolerance):
    plate = start.copy()
    for step in range(MAX_STEPS):
        around = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
        change = rate * (around - 4 * plate[1:-1, 1:-1])
        plate[1:-1, 1:-1] += change
        if np.max(np.abs(change), initial=0.0) <= tolerance:
            return plate, step + 1
    return plate, MAX_STEPS


@msc.export("f64[rows, columns], float, float")
def diffuse(start, rate, tolerance):
    """Holds the edges fixed until no point changes by more than the tolerance. Returns the plate and the steps."""
    return msc.shard(settle, in_strategy=((RANKS, 1), None, None))(start, rate, tolerance)
