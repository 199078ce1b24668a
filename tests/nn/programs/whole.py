"""A model that calls the artifact of part.py, which test_parts.py builds beside a copy of this file."""

from pathlib import Path

import numpy as np

import msc
from msc import nn

part = msc.load(Path(__file__).with_name("part"))
part.__msc__.parameters["net.0.bias"] = np.arange(4.0)
head = nn.Dense(4, 1, dtype=np.float64)
tuned = nn.GraphCell(msc.load(Path(__file__).with_name("part")).encode)
X = np.arange(12.0).reshape(4, 3) / 10


def chained(x):
    return head(part.encode(x)) + part.encode(x[::-1], gain=1).reshape(len(x), 2, 2)[:, 0]


def structures(x, n):
    described = part.describe(x)
    described["rest"][0] = 7
    return described["count"], part.describe({"a": n, "b": (n, "hi")})


def in_place(x):
    try:
        return part.accumulate(x[::2])
    except ValueError:
        return -1


def shrink(x):
    for parameter in tuned.trainable_params():
        parameter *= 0.5
    return tuned(x)


CASES = [
    (chained, X),
    (chained, X.T.copy()),
    (structures, np.ones(2), 3),
    (structures, np.ones(9), 3),
    (structures, np.ones(9), 300),
    (in_place, np.arange(7.0)),
    (in_place, np.array([1.0, 1, 1, 1, -1])),
    (in_place, np.arange(3.0)),
    (shrink, X),
    (shrink, X),
]
