"""What is asked of a function `f` from a vector to a float, compiled, and what plain Python says it should be."""

import numpy as np

import msc

STEP = 1e-3


def _slope(g):
    """Of a function of one number, at 0, to the fourth order."""
    return (8 * (g(STEP) - g(-STEP)) - (g(2 * STEP) - g(-2 * STEP))) / (12 * STEP)


def _value(f, x):
    return float(f(x.copy()))


def _gradient(f, x):
    return np.array([_slope(lambda t, unit=unit: _value(f, x + t * unit)) for unit in np.eye(len(x))])


def _curvature(f, x, v):
    return _slope(lambda s: _slope(lambda t: _value(f, x + (s + t) * v)))


def first_order(f):
    def check(x, v):
        value, gradient = msc.value_and_grad(f)(x)
        return value, gradient, msc.jvp(f, (x,), (v,))[1]

    def expected(x, v):
        return _value(f, x), _gradient(f, x), _gradient(f, x) @ v

    return check, expected


def second_order(f):
    def check(x, v):
        forward_over_reverse = msc.jvp(msc.grad(f), (x,), (v,))[1]
        reverse_over_reverse = msc.grad(lambda u: msc.grad(f)(u) @ v)(x)
        reverse_over_forward = msc.grad(lambda u: msc.jvp(f, (u,), (v,))[1])(x)
        apart = np.abs(forward_over_reverse - reverse_over_reverse) + np.abs(
            reverse_over_reverse - reverse_over_forward
        )
        return forward_over_reverse @ v, apart * 1e4

    return check, lambda x, v: (_curvature(f, x, v), np.zeros(len(x)))


def taylor(f):
    def check(x, v):
        return msc.jet(f, (x,), ([v, 0 * v, 0 * v],))[1][:2]

    return check, lambda x, v: [_gradient(f, x) @ v, _curvature(f, x, v)]


def batched(f):
    def rows(x, v):
        return np.stack((x, x + 0.01 * v))

    def check(x, v):
        values, gradients = msc.vmap(msc.value_and_grad(f))(rows(x, v))
        return values, gradients, msc.grad(lambda both: msc.vmap(lambda row: f(row.copy()))(both).sum())(rows(x, v))

    def expected(x, v):
        gradients = np.array([_gradient(f, row) for row in rows(x, v)])
        return np.array([_value(f, row) for row in rows(x, v)]), gradients, gradients

    return check, expected


CHECKS = {each.__name__: each for each in (first_order, second_order, taylor, batched)}
X = np.array([0.37, -1.21, 0.83, 1.59, -0.48, 0.66])
V = np.array([0.4, -0.7, 0.2, 0.9, -0.3, 0.55])
