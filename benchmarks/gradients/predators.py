"""An ODE solve: the gradient of a misfit with respect to the rates of a predator-prey model, through Runge-Kutta."""

import numpy as np

import msc

SIGNATURE = "f64[4], f64[n, 2], float"


def slope(state, rates):
    prey, hunters = state
    return np.array([rates[0] * prey - rates[1] * prey * hunters, rates[2] * prey * hunters - rates[3] * hunters])


@msc.export(SIGNATURE)
def function(rates, observed, dt):
    state, misfit = np.ones(2), 0.0
    for seen in observed:
        k1 = slope(state, rates)
        k2 = slope(state + dt / 2 * k1, rates)
        k3 = slope(state + dt / 2 * k2, rates)
        k4 = slope(state + dt * k3, rates)
        state = state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        misfit += ((state - seen) ** 2).sum()
    return misfit


@msc.export(SIGNATURE)
def predators(rates, observed, dt):
    return msc.grad(function)(rates, observed, dt)


def inputs(rng):
    return rng.random(4) + 0.5, rng.random((20_000, 2)) * 2, 1e-3
