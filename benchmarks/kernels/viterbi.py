"""Dynamic programming with a traceback: the likeliest path of a hidden Markov model, from log probabilities."""

import numpy as np

import msc


@msc.export("f64[s, s], f64[s, v], i64[t]")
def viterbi(transition, emission, observed):
    steps = len(observed)
    back = np.zeros((steps, len(transition)), dtype=np.int64)
    best = emission[:, observed[0]]
    for t in range(1, steps):
        scores = best[:, None] + transition
        back[t] = scores.argmax(axis=0)
        best = scores.max(axis=0) + emission[:, observed[t]]
    path = np.zeros(steps, dtype=np.int64)
    path[-1] = best.argmax()
    for t in range(steps - 1, 0, -1):
        path[t - 1] = back[t, path[t]]
    return path


def inputs(rng):
    return np.log(rng.dirichlet(np.ones(64), 64)), np.log(rng.dirichlet(np.ones(20), 64)), rng.integers(0, 20, 5000)
