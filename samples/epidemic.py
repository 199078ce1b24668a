"""Fits an epidemic's rates to case counts: a gradient through an ODE solver with adaptive steps, handed to SciPy.

    msc build samples/epidemic.py && python samples/epidemic.py dist/epidemic

Without the folder, the same file runs with no build.
"""

import sys

import numpy as np

import msc


def slope(state, infection, recovery):
    susceptible, infected = state
    new_cases = infection * susceptible * infected
    return np.array([-new_cases, new_cases - recovery * infected])


def runge_kutta(state, dt, rates):
    k1 = slope(state, *rates)
    k2 = slope(state + dt / 2 * k1, *rates)
    k3 = slope(state + dt / 2 * k2, *rates)
    k4 = slope(state + dt * k3, *rates)
    return state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def one_day(state, rates, tolerance=1e-9):
    """Halves each step until two half steps agree with one whole."""
    left, dt = 1.0, 1.0
    while left > 0:
        careful = runge_kutta(runge_kutta(state, dt / 2, rates), dt / 2, rates)
        if np.abs(careful - runge_kutta(state, dt, rates)).max() > tolerance:
            dt /= 2
        else:
            state, left = careful, left - dt
    return state


@msc.export("f64[3], int")
def infected(logs, days):
    """The infected share on each day, for the logarithms of (infection rate, recovery rate, share on day 0)."""
    infection, recovery, start = np.exp(logs)
    state, shares = np.array([1 - start, start]), []
    for _ in range(days):
        shares.append(state[1])
        state = one_day(state, (infection, recovery))
    return np.array(shares)


def misfit(logs, observed):
    return (np.log(infected(logs, len(observed)) / observed) ** 2).mean()


@msc.export("f64[3], f64[days]")
def misfit_and_gradient(logs, observed):
    return msc.value_and_grad(misfit)(logs, observed)


def fit(objective, observed):
    from scipy.optimize import minimize

    bounds = [(-4, 1), (-4, 1), (-12, -1)]
    return np.exp(minimize(objective, np.log([1.0, 0.5, 0.01]), (observed,), jac=True, bounds=bounds).x)


if __name__ == "__main__":
    noise = np.random.default_rng(0).lognormal(0, 0.05, 60)
    objective = msc.load(sys.argv[1]).misfit_and_gradient if sys.argv[1:] else misfit_and_gradient
    print("rates and first share:", fit(objective, infected(np.log([0.45, 0.15, 0.001]), 60) * noise))
