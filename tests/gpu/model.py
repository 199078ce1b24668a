"""What the tests of the GPU's runtime call."""

import numpy as np

import msc

WEIGHTS = np.linspace(-1, 1, 24 * 24, dtype=np.float32).reshape(24, 24)
TOTAL = np.zeros(300, np.float32)
KEPT = [np.zeros(1, np.float32)]


@msc.export("f32[n]")
@msc.export("i16[n]")
def doubled(x):
    return x + x


@msc.export("f32[n, 24]")
def layers(x):
    for _ in range(3):
        x = np.tanh(x @ WEIGHTS)
    return x


@msc.export("f32[n, m]")
def softmax(x):
    e = np.exp(x - x.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


@msc.export("f32[n], int")
def diffuse(u, steps):
    for _ in range(steps):
        u[1:-1] = (u[2:] + u[:-2]) / 2
        u[0] = 1


@msc.export("f32[n], f32[n]")
def add_into(out, x):
    out += x
    return out, out[1::2]


@msc.export("f32[n], int")
def bump(x, at):
    x += 1
    return x[at]


@msc.export("f32[n]")
def running(x):
    for i in range(1, len(x)):
        x[i] += x[i - 1]
    return np.sort(-x), f"{len(x)} items"


@msc.export("f32[n]")
def horner(x):
    total = 0.0
    for term in x:
        total = total * 0.5 + float(term)
    return total


@msc.export("f32[300]")
def accumulate(x):
    TOTAL[:] += x
    return TOTAL[::-3]


@msc.export("f32[n]")
def swap(x):
    previous, KEPT[0] = KEPT[0], x
    return previous * 2


@msc.export("int")
def squares(n):
    return np.arange(n) ** 2
