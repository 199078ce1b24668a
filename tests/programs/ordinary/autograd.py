"""A scalar autograd engine, whose nodes and closures refer to each other."""

import math


class Value:
    def __init__(self, data, _children=(), _op=""):
        self.data = data
        self.grad = 0
        self._backward = lambda: None
        self._prev = set(_children)
        self._op = _op

    def __add__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        out = Value(self.data + other.data, (self, other), "+")

        def _backward():
            self.grad += out.grad
            other.grad += out.grad

        out._backward = _backward
        return out

    def __mul__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        out = Value(self.data * other.data, (self, other), "*")

        def _backward():
            self.grad += other.data * out.grad
            other.grad += self.data * out.grad

        out._backward = _backward
        return out

    def tanh(self):
        out = Value(math.tanh(self.data), (self,), "tanh")

        def _backward():
            self.grad += (1 - out.data**2) * out.grad

        out._backward = _backward
        return out

    def backward(self):
        topo, visited = [], set()

        def build(v):
            if v not in visited:
                visited.add(v)
                for c in v._prev:
                    build(c)
                topo.append(v)

        build(self)
        self.grad = 1
        for v in reversed(topo):
            v._backward()

    def __neg__(self):
        return self * -1

    def __radd__(self, o):
        return self + o

    def __sub__(self, o):
        return self + (-o)

    def __rmul__(self, o):
        return self * o


def train(xs, steps):
    w = [Value(0.1 * i) for i in range(len(xs))]
    for k in range(steps):
        err = sum(wi * xi for wi, xi in zip(w, xs)).tanh() - 0.5
        loss = err * err
        for p in w:
            p.grad = 0
        loss.backward()
        for p in w:
            p.data -= 0.1 * p.grad
        print(f"step {k} loss {loss.data:.5f}")
    return [p.data for p in w]


CASES = [(train, [1.0, -2.0, 0.5], 3)]
