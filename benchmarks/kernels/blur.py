"""A convolution as loops over the filter's taps."""

import numpy as np

import msc


@msc.export("f64[h, w], f64[p, q]")
def blur(image, taps):
    height = image.shape[0] - taps.shape[0] + 1
    width = image.shape[1] - taps.shape[1] + 1
    out = np.zeros((height, width))
    for i in range(taps.shape[0]):
        for j in range(taps.shape[1]):
            out += taps[i, j] * image[i : i + height, j : j + width]
    return out


def inputs(rng):
    return rng.random((1200, 1200)), rng.random((7, 7))
