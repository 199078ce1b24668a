"""Products with enough blocks for each larger tiling: many batches of just over half a tile, and a ragged sum."""

import numpy as np

rng = np.random.default_rng(0)


def batched(a, b):
    return a @ b


def aligned(a, b):
    """Sizes that are known to be multiples of four are fetched and finished four at a time."""
    return a.reshape(-1, 68, 20) @ b.reshape(-1, 36, 20).transpose(0, 2, 1) + 1


def covariance(x):
    """Factors that are computed as they are fetched leave the largest tile few registers."""
    x = x - x.mean(axis=1, keepdims=True)
    return x.transpose(0, 2, 1) @ x


def floats(*shape, dtype=np.float32):
    return rng.standard_normal(shape).astype(dtype)


CASES = [
    *(
        (batched, floats(batch, rows, depth, dtype=dtype), floats(batch, depth, columns, dtype=dtype))
        for batch, rows, depth, columns in [(64, 129, 17, 65), (128, 33, 33, 33), (120, 17, 65, 5)]
        for dtype in (np.float32, np.float64)
    ),
    *((aligned, floats(batch * 68 * 20), floats(batch * 36 * 20)) for batch in (1, 20, 64, 256)),
    (aligned, floats(256 * 68 * 20, dtype=np.float64), floats(256 * 36 * 20, dtype=np.float64)),
    (covariance, floats(256, 9, 65, dtype=np.float64)),
]
