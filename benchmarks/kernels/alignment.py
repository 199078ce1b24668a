"""Dynamic programming cell by cell: the Smith-Waterman table of two sequences."""

import numpy as np

import msc


@msc.export("u8[m], u8[n], int")
def alignment(a, b, gap):
    score = np.zeros((len(a) + 1, len(b) + 1), dtype=np.int32)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            match = 2 if a[i - 1] == b[j - 1] else -1
            score[i, j] = max(0, score[i - 1, j - 1] + match, score[i - 1, j] - gap, score[i, j - 1] - gap)
    return score


def inputs(rng):
    return rng.integers(0, 4, 1200, dtype=np.uint8), rng.integers(0, 4, 1500, dtype=np.uint8), 1
