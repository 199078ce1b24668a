"""Tiny matrices in a long loop: a Kalman filter that tracks a point in the plane."""

import numpy as np

import msc


@msc.export("f64[t, 2], float")
def kalman(measured, dt):
    f = np.array([[1.0, 0.0, dt, 0.0], [0.0, 1.0, 0.0, dt], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]])
    h = np.array([[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0]])
    q, r = 0.01 * np.eye(4), 0.5 * np.eye(2)
    x, p = np.zeros(4), np.eye(4)
    track = np.empty((len(measured), 4))
    for t in range(len(measured)):
        x = f @ x
        p = f @ p @ f.T + q
        gain = p @ h.T @ np.linalg.inv(h @ p @ h.T + r)
        x = x + gain @ (measured[t] - h @ x)
        p = p - gain @ h @ p
        track[t] = x
    return track


def inputs(rng):
    return np.cumsum(rng.normal(size=(20_000, 2)), axis=0), 0.1
