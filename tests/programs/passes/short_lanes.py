"""Many short lanes, which a network sorts side by side, and rows that each change a temporary of their own."""

import numpy as np

RNG = np.random.default_rng(0)


def _awkward(*shape):
    return RNG.choice([np.nan, -np.inf, np.inf, 0.0, -0.0, *range(1, 9)], shape)


def ordered(x):
    return np.sort(x), np.argsort(x, axis=0, kind="stable")


def zeros_in_order(x):
    return np.signbit(np.sort(x, stable=True))


def edit_distances(words, target):
    found = np.empty(len(words), np.int64)
    for w in range(len(words)):
        row = np.arange(len(target) + 1)
        for i in range(words.shape[1]):
            corner, row[0] = row[0], i + 1
            for j in range(len(target)):
                best = min(row[j] + 1, row[j + 1] + 1, corner + (words[w, i] != target[j]))
                corner, row[j + 1] = row[j + 1], best
        found[w] = row[len(target)]
    return found


CASES = [
    *[(ordered, _awkward(*shape)) for shape in ((8, 2), (9, 17), (19, 8), (3, 9), (0, 9), (9, 1))],
    (ordered, RNG.integers(0, 255, (17, 2, 9), np.uint8)),
    (zeros_in_order, _awkward(9, 12)),
    (edit_distances, RNG.integers(0, 3, (9, 4)), RNG.integers(0, 3, 5)),
]
