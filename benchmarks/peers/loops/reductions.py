"""Broadcasts that are reduced, and dynamic programming, with the contiguous axis innermost."""

import numpy as np
from numba import prange

# pythran export pairwise(float64[:, :], float64[:, :])
# pythran export kmeans(float64[:, :], int, int)
# pythran export nbody(float64[:, :], float64[:, :], float64[:], float, int)
# pythran export floyd_warshall(int32[:, :])
# pythran export alignment(uint8[:], uint8[:], int)
# pythran export viterbi(float64[:, :], float64[:, :], int64[:])


def pairwise(x, y):
    out = np.empty((len(x), len(y)))
    # omp parallel for
    for i in prange(len(x)):
        for j in range(len(y)):
            total = 0.0
            for k in range(x.shape[1]):
                total += (x[i, k] - y[j, k]) ** 2
            out[i, j] = np.sqrt(total)
    return out


def label(points, centres, labels):
    # omp parallel for
    for i in prange(len(points)):
        nearest, least = 0, 1e300
        for j in range(len(centres)):
            total = 0.0
            for c in range(points.shape[1]):
                total += (points[i, c] - centres[j, c]) ** 2
            if total < least:
                nearest, least = j, total
        labels[i] = nearest


def kmeans(points, k, steps):
    centres = points[:k].copy()
    labels = np.zeros(len(points), dtype=np.int64)
    for _ in range(steps):
        label(points, centres, labels)
        sums, counts = np.zeros(centres.shape), np.zeros(k)
        for i in range(len(points)):
            j = labels[i]
            counts[j] += 1
            for c in range(points.shape[1]):
                sums[j, c] += points[i, c]
        for j in range(k):
            for c in range(points.shape[1]):
                centres[j, c] = sums[j, c] / counts[j]
    return centres, labels


def kick(xs, ys, zs, velocity, mass, dt):
    # omp parallel for
    for i in prange(len(xs)):
        ax, ay, az = 0.0, 0.0, 0.0
        for j in range(len(xs)):
            dx, dy, dz = xs[j] - xs[i], ys[j] - ys[i], zs[j] - zs[i]
            squared = dx * dx + dy * dy + dz * dz + 0.1**2
            pull = mass[j] / (squared * np.sqrt(squared))
            ax += dx * pull
            ay += dy * pull
            az += dz * pull
        velocity[i, 0] += dt * ax
        velocity[i, 1] += dt * ay
        velocity[i, 2] += dt * az


def nbody(position, velocity, mass, dt, steps):
    for _ in range(steps):
        kick(position[:, 0].copy(), position[:, 1].copy(), position[:, 2].copy(), velocity, mass, dt)
        position += dt * velocity


def shorten(distance, k, onward):
    # omp parallel for
    for i in prange(len(distance)):
        row = distance[i]
        first = row[k]
        for j in range(len(onward)):
            row[j] = min(row[j], np.int32(first + onward[j]))


def floyd_warshall(distance):
    for k in range(len(distance)):
        shorten(distance, k, distance[k].copy())


def alignment(a, b, gap):
    score = np.zeros((len(a) + 1, len(b) + 1), dtype=np.int32)
    for i in range(len(a)):
        above, row, letter = score[i], score[i + 1], a[i]
        for j in range(len(b)):
            diagonal = np.int32(above[j] + (2 if letter == b[j] else -1))
            row[j + 1] = max(max(diagonal, np.int32(above[j + 1] - gap)), np.int32(0))
        left = 0
        for j in range(len(b)):
            left = max(int(row[j + 1]), left - gap)
            row[j + 1] = left
    return score


def viterbi(transition, emission, observed):
    steps, states = len(observed), len(transition)
    back = np.zeros((steps, states), dtype=np.int64)
    best, top = emission[:, observed[0]].copy(), np.empty(states)
    for t in range(1, steps):
        origin = back[t]
        for j in range(states):
            top[j] = best[0] + transition[0, j]
        for i in range(states):
            so_far = best[i]
            for j in range(states):
                score, old, old_origin = so_far + transition[i, j], top[j], origin[j]
                origin[j] = i if score > old else old_origin
                top[j] = max(score, old)
        for j in range(states):
            best[j] = top[j] + emission[j, observed[t]]
    path = np.zeros(steps, dtype=np.int64)
    path[-1] = best.argmax()
    for t in range(steps - 1, 0, -1):
        path[t - 1] = back[t, path[t]]
    return path
