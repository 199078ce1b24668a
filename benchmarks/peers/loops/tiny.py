"""Tiny arrays in long loops, with no allocation. The annotations keep Pythran's inferred types from exploding."""

import numpy as np

# pythran export kalman(float64[:, :], float)
# pythran export lorenz(float64[:], float, float, int)


# The filter's matrices, each in the corner of one 4 x 4 layer of a single array.
F = 0
FT = 1
H = 2
HT = 3
EYE = 4
X = 5
P = 6
FX = 7
FP = 8
HP = 9
PH = 10
S = 11
INVERSE = 12
GAIN = 13
MISS = 14
CHANGE = 15


def multiply(w, out, a, b, m, k, n):
    for i in range(m):
        for j in range(n):
            total: float = 0.0
            for c in range(k):
                total += w[a, i, c] * w[b, c, j]
            put(w, out, i, j, total)


def add(w, out, scale, a, m, n):
    for i in range(m):
        for j in range(n):
            put(w, out, i, j, w[out, i, j] + scale * w[a, i, j])


def put(w, layer, i, j, value):
    entry: float = value
    w[layer, i, j] = entry


def step(w, east, north):
    multiply(w, FX, F, X, 4, 4, 1)
    multiply(w, FP, F, P, 4, 4, 4)
    multiply(w, P, FP, FT, 4, 4, 4)
    add(w, P, 0.01, EYE, 4, 4)
    multiply(w, PH, P, HT, 4, 4, 2)
    multiply(w, HP, H, P, 2, 4, 4)
    multiply(w, S, HP, HT, 2, 4, 2)
    add(w, S, 0.5, EYE, 2, 2)
    determinant: float = w[S, 0, 0] * w[S, 1, 1] - w[S, 0, 1] * w[S, 1, 0]
    for i in range(2):
        put(w, INVERSE, i, i, w[S, 1 - i, 1 - i] / determinant)
        put(w, INVERSE, i, 1 - i, -w[S, i, 1 - i] / determinant)
    multiply(w, GAIN, PH, INVERSE, 4, 2, 2)
    multiply(w, MISS, H, FX, 2, 4, 1)
    put(w, MISS, 0, 0, east - w[MISS, 0, 0])
    put(w, MISS, 1, 0, north - w[MISS, 1, 0])
    multiply(w, X, GAIN, MISS, 4, 2, 1)
    add(w, X, 1.0, FX, 4, 1)
    multiply(w, CHANGE, GAIN, HP, 4, 2, 4)
    add(w, P, -1.0, CHANGE, 4, 4)


def kalman(measured, dt):
    w = np.zeros((16, 4, 4))
    for layer in (F, FT, EYE, P):
        for i in range(4):
            put(w, layer, i, i, 1.0)
    for i in range(2):
        put(w, F, i, i + 2, dt)
        put(w, FT, i + 2, i, dt)
        put(w, H, i, i, 1.0)
        put(w, HT, i, i, 1.0)
    track = np.empty((len(measured), 4))
    for t in range(len(measured)):
        step(w, measured[t, 0], measured[t, 1])
        for i in range(4):
            track[t, i] = w[X, i, 0]
    return track


def lorenz(state, rho, dt, steps):
    path = np.empty((steps, 3))
    x: float = state[0]
    y: float = state[1]
    z: float = state[2]
    for t in range(steps):
        x1: float = 10.0 * (y - x)
        y1: float = x * (rho - z) - y
        z1: float = x * y - 8.0 / 3.0 * z
        u1: float = x + dt / 2 * x1
        v1: float = y + dt / 2 * y1
        w1: float = z + dt / 2 * z1
        x2: float = 10.0 * (v1 - u1)
        y2: float = u1 * (rho - w1) - v1
        z2: float = u1 * v1 - 8.0 / 3.0 * w1
        u2: float = x + dt / 2 * x2
        v2: float = y + dt / 2 * y2
        w2: float = z + dt / 2 * z2
        x3: float = 10.0 * (v2 - u2)
        y3: float = u2 * (rho - w2) - v2
        z3: float = u2 * v2 - 8.0 / 3.0 * w2
        u3: float = x + dt * x3
        v3: float = y + dt * y3
        w3: float = z + dt * z3
        x4: float = 10.0 * (v3 - u3)
        y4: float = u3 * (rho - w3) - v3
        z4: float = u3 * v3 - 8.0 / 3.0 * w3
        x += dt / 6 * (x1 + 2 * x2 + 2 * x3 + x4)
        y += dt / 6 * (y1 + 2 * y2 + 2 * y3 + y4)
        z += dt / 6 * (z1 + 2 * z2 + 2 * z3 + z4)
        path[t, 0], path[t, 1], path[t, 2] = x, y, z
    return path
