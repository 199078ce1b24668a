"""A model that is built, and then called by whole.py."""

from typing import NamedTuple

import numpy as np

import msc
from msc import nn

net = nn.SequentialCell(nn.Dense(3, 4, dtype=np.float64), nn.Tanh(), nn.Dropout())
history = []


class Summary(NamedTuple):
    total: float
    label: str


@msc.export("f64[n, 3], float")
def encode(x, gain=2.0):
    net.set_train(False)
    return net(x) * gain


@msc.export("f64[2]")
@msc.export("f64[n]")
@msc.export("{a: int, b: (i8, str)}")
def describe(value):
    if isinstance(value, dict):
        return Summary(value["a"] / 2 + int(value["b"][0]), value["b"][1] + "!")
    return {"rest": value[1:], "count": fibonacci(len(value))}


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@msc.export("f64[n]")
def accumulate(x):
    for i in range(1, len(x)):
        if x[i] < 0:
            raise ValueError("negative")
        x[i] += x[i - 1]
    history.append(len(x))
    return sum(history)


@msc.export("list[int]")
def total(numbers):
    return sum(numbers)
