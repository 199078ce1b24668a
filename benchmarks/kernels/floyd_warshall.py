"""Dynamic programming on whole arrays: all shortest paths."""

import numpy as np

import msc


@msc.export("i32[n, n]")
def floyd_warshall(distance):
    for k in range(distance.shape[0]):
        distance[:] = np.minimum(distance, distance[:, k, None] + distance[k, :])


def inputs(rng):
    distance = rng.integers(1, 1000, (500, 500), dtype=np.int32)
    np.fill_diagonal(distance, 0)
    return (distance,)
