"""A scalar recurrence: the gradient of a GARCH model's likelihood with respect to its three parameters."""

import math

import msc

SIGNATURE = "f64[3], f64[n]"


@msc.export(SIGNATURE)
def function(theta, returns):
    omega, alpha, beta = theta
    variance, cost = 1.0, 0.0
    for r in returns:
        cost += math.log(variance) + r * r / variance
        variance = omega + alpha * r * r + beta * variance
    return cost


@msc.export(SIGNATURE)
def garch(theta, returns):
    return msc.grad(function)(theta, returns)


def inputs(rng):
    return rng.random(3) * 0.1 + [0.05, 0.05, 0.75], rng.standard_normal(200_000)
