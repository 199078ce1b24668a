"""Writes, views, containers and objects."""

import heapq
import math
from dataclasses import dataclass

import numpy as np

SCRATCH = np.zeros(8)


def in_place(x):
    x *= x
    x[1:] += np.sin(x[:-1])
    x[::2] = x[1::2] * x[::2]
    x[0] = 3.0
    return x @ x


def cholesky(x):
    a = np.outer(x, x) + np.diag(x * x + 1)
    for j in range(len(a)):
        a[j, j] = math.sqrt(a[j, j] - a[j, :j] @ a[j, :j])
        a[j + 1 :, j] = (a[j + 1 :, j] - a[j + 1 :, :j] @ a[j, :j]) / a[j, j]
    return np.tril(a).sum()


def swapped_buffers(x):
    u, v = x.copy(), np.zeros_like(x)
    for _ in range(len(x)):
        v[1:-1] = u[1:-1] + 0.2 * (u[2:] - 2 * u[1:-1] + u[:-2]) * np.cos(u[1:-1])
        u, v = v, u
    return (u * x).sum()


def filled_each_step(x):
    u = np.zeros(len(x))
    u[:] = x
    for _ in range(len(x)):
        new = u.copy()
        new[1:] += 0.3 * np.sin(u[:-1])
        u = new
    return (u * u).sum()


def chosen_view(x):
    a, b = x * 2, np.sin(x)
    target = a if x[0] > 0 else b
    target[2:] *= x[:-2]
    return a @ b


def global_buffer(x):
    SCRATCH[: len(x)] = x * x
    SCRATCH[1:] *= SCRATCH[0]
    return SCRATCH[: len(x)] @ x


def masks(x):
    y = x.copy()
    y[y < 0] = y[y < 0] ** 2
    y[[0, 0, 3]] += x[:3]
    np.add.at(y, np.array([1, 1, 2]), x[3:] * y[:3])
    return np.log(x[x > 0]).sum() * y.prod()


def sorting(x):
    order = np.argsort(x * x)
    return np.sort(x) @ x[order] + np.median(x) * sorted(x, key=abs)[1] + np.cumsum(x) @ np.cumprod(x)


def growing_lists(x):
    numbers, rows = [x[0]], [x]
    while len(numbers) < 2 * len(x):
        numbers.append(math.sin(numbers[-1] + numbers[len(numbers) // 2]))
        rows.append(rows[-1] * numbers[-1] + rows[0])
    return numbers.pop(1) * (np.array(rows) ** 2).sum() + np.stack(rows)[3, 2]


def tables(x):
    totals, heap = {}, []
    for i, value in enumerate(x):
        totals[i % 3] = totals.get(i % 3, 1.0) * value
        heapq.heappush(heap, (value * value, i))
    return sum(totals.values()) * heapq.heappop(heap)[0] * heap[0][0]


class _Node:
    def __init__(self, value):
        self.value, self.left, self.right = value, None, None

    def insert(self, value):
        side = "left" if value < self.value else "right"
        if side == "left" and self.left is not None:
            self.left.insert(value)
        elif side == "right" and self.right is not None:
            self.right.insert(value)
        elif side == "left":
            self.left = _Node(value * self.value)
        else:
            self.right = _Node(value + self.value)

    def fold(self):
        left = self.left.fold() if self.left else 1.0
        return math.sin(self.value * left) + (self.right.fold() if self.right else 0.0)


def tree(x):
    root = _Node(x[0])
    for value in x[1:]:
        root.insert(value)
    return root.fold()


@dataclass
class _Layer:
    cache: np.ndarray
    gain: float = 1.0


LAYER = _Layer(np.zeros(1))


def lasting_object(x):
    LAYER.cache, LAYER.gain = np.tanh(x), x[1]
    for _ in range(len(x) // 3):
        LAYER.cache = LAYER.cache * x * LAYER.gain
    return LAYER.cache.sum()


def closures(x):
    def scaler(factor):
        return lambda y: math.tanh(y * factor)

    steps = [scaler(value) for value in x]
    y = 1.0
    for step in steps:
        y = step(y + 1)
    return y


def substitution(x):
    y = np.sin(x)
    for _ in range(len(x) // 3):
        for i in range(len(y)):
            y[i] = np.tanh(y[i] + y[:i] @ x[:i] + (y * y).max())
    return y @ y
