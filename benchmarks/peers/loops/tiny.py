"""Tiny arrays in long loops, without allocation."""

import numpy as np

# pythran export kalman(float64[:, :], float)
# pythran export lorenz(float64[:], float, float, int)


def multiply(a, b, out, m, k, n):
    for i in range(m):
        for j in range(n):
            total = 0.0
            for c in range(k):
                total += a[i, c] * b[c, j]
            out[i, j] = total


def kalman(measured, dt):
    f, h = np.eye(4), np.zeros((2, 4))
    f[0, 2] = f[1, 3] = dt
    h[0, 0] = h[1, 1] = 1.0
    ft, ht = f.T, h.T
    x, p = np.zeros((4, 1)), np.eye(4)
    fx, hx, fp, hp, change = np.empty((4, 1)), np.empty((2, 1)), np.empty((4, 4)), np.empty((2, 4)), np.empty((4, 4))
    ph, gain, s, inverse = np.empty((4, 2)), np.empty((4, 2)), np.empty((2, 2)), np.empty((2, 2))
    track = np.empty((len(measured), 4))
    for t in range(len(measured)):
        multiply(f, x, fx, 4, 4, 1)
        multiply(f, p, fp, 4, 4, 4)
        multiply(fp, ft, p, 4, 4, 4)
        for i in range(4):
            p[i, i] += 0.01
        multiply(p, ht, ph, 4, 4, 2)
        multiply(h, p, hp, 2, 4, 4)
        multiply(hp, ht, s, 2, 4, 2)
        determinant = (s[0, 0] + 0.5) * (s[1, 1] + 0.5) - s[0, 1] * s[1, 0]
        inverse[0, 0], inverse[0, 1] = (s[1, 1] + 0.5) / determinant, -s[0, 1] / determinant
        inverse[1, 0], inverse[1, 1] = -s[1, 0] / determinant, (s[0, 0] + 0.5) / determinant
        multiply(ph, inverse, gain, 4, 2, 2)
        multiply(h, fx, hx, 2, 4, 1)
        multiply(gain, hp, change, 4, 2, 4)
        for i in range(4):
            x[i, 0] = fx[i, 0] + gain[i, 0] * (measured[t, 0] - hx[0, 0]) + gain[i, 1] * (measured[t, 1] - hx[1, 0])
            track[t, i] = x[i, 0]
            for j in range(4):
                p[i, j] -= change[i, j]
    return track


def slope(x, y, z, rho):
    return 10.0 * (y - x), x * (rho - z) - y, x * y - 8.0 / 3.0 * z


def lorenz(state, rho, dt, steps):
    path = np.empty((steps, 3))
    x, y, z = state[0], state[1], state[2]
    for t in range(steps):
        x1, y1, z1 = slope(x, y, z, rho)
        x2, y2, z2 = slope(x + dt / 2 * x1, y + dt / 2 * y1, z + dt / 2 * z1, rho)
        x3, y3, z3 = slope(x + dt / 2 * x2, y + dt / 2 * y2, z + dt / 2 * z2, rho)
        x4, y4, z4 = slope(x + dt * x3, y + dt * y3, z + dt * z3, rho)
        x += dt / 6 * (x1 + 2 * x2 + 2 * x3 + x4)
        y += dt / 6 * (y1 + 2 * y2 + 2 * y3 + y4)
        z += dt / 6 * (z1 + 2 * z2 + 2 * z3 + z4)
        path[t, 0], path[t, 1], path[t, 2] = x, y, z
    return path
