"""Gathers by arrays of indices: an image sampled between its pixels."""

import numpy as np

import msc


@msc.export("f64[h, w], f64[n], f64[n]")
def bilinear(image, y, x):
    i = np.clip(np.floor(y).astype(np.int64), 0, image.shape[0] - 2)
    j = np.clip(np.floor(x).astype(np.int64), 0, image.shape[1] - 2)
    dy, dx = y - i, x - j
    top = image[i, j] * (1 - dx) + image[i, j + 1] * dx
    bottom = image[i + 1, j] * (1 - dx) + image[i + 1, j + 1] * dx
    return top * (1 - dy) + bottom * dy


def inputs(rng):
    n = 2_000_000
    return rng.random((512, 512)), rng.uniform(0, 511, n), rng.uniform(0, 511, n)
