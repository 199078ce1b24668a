"""Broadcast and reduce, then masks: Lloyd's algorithm."""

import numpy as np

import msc


@msc.export("f64[n, d], int, int")
def kmeans(points, k, steps):
    centres = points[:k].copy()
    labels = np.zeros(len(points), dtype=np.int64)
    for _ in range(steps):
        distances = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2)
        labels = distances.argmin(axis=1)
        for j in range(k):
            centres[j] = points[labels == j].mean(axis=0)
    return centres, labels


def inputs(rng):
    return rng.normal(size=(20_000, 16)), 12, 8
