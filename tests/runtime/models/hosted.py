"""A model that calls back into its host, returns closures and has parameters."""

import functools
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import msc

SEEN = []


class Point(NamedTuple):
    x: float
    y: int


class Refusal(ValueError):
    pass


@msc.callback
def log(*values, **named):
    SEEN.append((values, named))


@msc.callback("f64[?]")
def fetch(step, like):
    if step < 0:
        raise Refusal(f"no step {step}")
    return np.arange(2.0 * len(like))[::2] + step


@msc.callback
def describe(text) -> "(dict[str, list[Point]], str | None, f16, c64, bool, i8)":  # noqa: F821
    return {text: [Point(0.5, 2)]}, text * 2, np.float16(1.5), np.complex64(1 - 2j), True, np.int8(-3)


now = msc.callback(time.time, "float")


@msc.export("f64[n], int")
def accumulate(x, steps):
    total = np.zeros_like(x)
    for step in range(steps):
        batch = fetch(step, total)
        batch *= x
        total += batch
    return total


@msc.export("f64[n], int")
def guarded(x, step):
    try:
        return str(fetch(step, x).sum())
    except Refusal as error:
        return f"caught {error}"


@msc.export("f64[n], int")
def unguarded(x, step):
    return fetch(step, x)


@msc.export("f64[n], str")
def report(x, text):
    log(x[::-1], [len(text), 2], (np.float32(x[0]), np.int8(-2), x[0] > 0, 1j), label=text)
    return describe(text), now() > 0


@msc.export("int")
def counter(count):
    def advance(by: int = 1):
        nonlocal count
        if by < 0:
            raise ValueError(f"can't go back {-by}")
        count += by
        return count

    return advance


@msc.export("f64[n]")
def linear(w):
    doubled = 2 * w

    @msc.export("f64[n]")
    def forward(x):
        return doubled * x

    def update(x: "f64[n]", rate: float):  # noqa: F821
        doubled[:] -= rate * x
        x[:] = 0

    return forward, update


@dataclass
class Tally:
    items: list

    def add(self, point: Point):
        self.items.append(point.y)
        return self.items


def _scaled(factor, x: float):
    return factor * x


@msc.export("int")
def assorted(n):
    def curried(a: int):
        def last(b: int):
            return n + a + b

        return last

    return Tally([n]).add, curried, [functools.partial(_scaled, k) for k in range(n)], (lambda: n) if n else None


@msc.export("f64[n], int")
def shifter(w, k):
    return lambda x: x + k * w[0]


@msc.export("f64[n]")
def linearized(x):
    return msc.vjp(lambda x: np.cumsum(x * x), x)


@msc.export("int")
def quoting(n):
    raise ValueError(HOSTILE if n else HOSTILE + str(n))


HOSTILE = "\"} */ \\22 %0 @f ${x} {} ??/ \n''' </script>"
WEIGHT = msc.Parameter(np.arange(6, dtype=np.float32).reshape(2, 3), name='dense."wéight"')
PHASE = msc.Parameter(np.array(1j), name="phase")
STEPS = msc.Parameter(np.zeros(1, np.int64), name="steps", requires_grad=False)


@msc.export("f32[n, 2]")
def predict(x):
    STEPS[0] += 1
    return x @ WEIGHT, PHASE[()] * STEPS[0]
