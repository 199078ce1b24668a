"""A convolution layer as loops over the output's pixels, in f32."""

import numpy as np

import msc


@msc.export("f32[b, h, w, c], f32[k, k, c, f]")
def conv2d(images, weights):
    k = weights.shape[0]
    batch, height, width, _ = images.shape
    out = np.empty((batch, height - k + 1, width - k + 1, weights.shape[3]), dtype=np.float32)
    for i in range(height - k + 1):
        for j in range(width - k + 1):
            out[:, i, j, :] = np.sum(images[:, i : i + k, j : j + k, :, None] * weights[None], axis=(1, 2, 3))
    return out


def inputs(rng):
    return rng.random((8, 48, 48, 32), dtype=np.float32), rng.random((3, 3, 32, 64), dtype=np.float32)
