"""Arrays as text."""

import numpy as np


def as_text(x):
    print(x)
    return f"{x!r}"


rng = np.random.default_rng(0)
VECTORS = [[1.5, -2.25, 0.0], [1e-5, 1.0, np.nan], [1e100, -1.0], [1 / 3, -np.inf, 100.0], [], [np.nan], [1e9, 2e9]]
CASES = [
    *[(as_text, np.array(values)) for values in (*VECTORS, rng.random(14), np.arange(2000.0))],
    *[(as_text, x) for x in (np.arange(-2, 10).reshape(2, 3, 2), np.ones((20, 2, 30), int), np.zeros((2, 0, 1), int))],
    *[(as_text, np.array(z)) for z in ([1 + 2j, -1.25 - 0.5j], [1e-9j, complex(1, np.nan)])],
    *[(as_text, np.array(values, np.float16)) for values in ([1, 0.1, 3.3], [1e-3, 60000])],
]
