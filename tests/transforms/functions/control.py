"""Branches, loops, recursion and exceptions."""

import contextlib
import math

import numpy as np

import msc


def branches(x):
    total = 0
    for value in x:
        if value > 1:
            total += math.log(value) * x[0]
        elif value < 0:
            continue
        else:
            total *= value + 2
    return total


def early_exits(x):
    total = 1.0
    for i in range(len(x)):
        for j in range(i):
            if x[j] > 1.5:
                return total * x[j]
            total += math.sin(x[i] * x[j] * total)
            if j == 2:
                break
    return total


def long_while(x):
    y, steps = x[0], 0
    while steps < 40:
        y = 0.9 * y + 0.1 * math.cos(y * x[steps % len(x)])
        steps += 1
    return y


def fixed_point(x):
    y = np.zeros_like(x)
    while True:
        new = 0.3 * np.tanh(y[::-1] + x)
        if np.abs(new - y).max() < 1e-13:
            return (new * x).sum()
        y = new


def _tree_product(x, low, high):
    if high - low == 1:
        return x[low]
    middle = (low + high) // 2
    return math.sin(_tree_product(x, low, middle)) * _tree_product(x, middle, high)


def recursion(x):
    return _tree_product(x, 0, len(x))


def _halves(x):
    if len(x) == 1:
        return x * x
    middle = len(x) // 2
    return np.concatenate((np.tanh(_halves(x[middle:])), _halves(x[:middle]) * x[0]))


def recursion_on_arrays(x):
    return _halves(x) @ x


def _even(y, n):
    return y if n == 0 else _odd(math.cos(y), n - 1)


def _odd(y, n):
    return -y if n == 0 else _even(y * y + 0.3, n - 1)


def tail_calls(x):
    return _even(x[0] * x[1], len(x))


def _risky(x, log):
    for i in range(len(x)):
        log[i] = x[i] * log[i - 1] + 1
        if x[i] > 1.5:
            raise ValueError("too large")
    return 0.0


def handled(x):
    log = np.ones(len(x))
    try:
        y = x[0] ** 2
        y = y * _risky(x, log)
    except ValueError:
        y = y * x[1]
    finally:
        log *= x
    return y + log.sum()


def _descend(x, at, seen):
    seen.append(x[at] * x[at - 1])
    return math.sqrt(x[at] + 1) * _descend(x, at + 2, seen)


def raised_in_recursion(x):
    seen = [x[0]]
    with contextlib.suppress(IndexError):
        _descend(x, 0, seen)
    return sum(value**2 for value in seen)


def _squares(x):
    running = 0.0
    for value in x:
        running = running * 0.5 + value
        yield running**2


def generator(x):
    return sum(a * b for a, b in zip(_squares(x), _squares(x[::-1])))


def maybe_array(x):
    previous, total = None, 0.0
    for k in range(len(x)):
        current = np.sin(x * (k + 1))
        if previous is not None:
            total += previous @ current
        previous = current if k % 2 else previous
    return total


def checkpointed(x):
    def layer(h):
        for _ in range(len(x) // 2):
            h = np.tanh(h * x + h[0])
        return h

    h = x
    for _ in range(len(x) // 3):
        h = msc.checkpoint(layer)(h)
    return msc.checkpoint(lambda u: (u * np.exp(u)).sum())(h)
