"""Elementwise chains and gathers, each fused into one loop."""

import numpy as np
from numba import prange

# pythran export black_scholes(float64[:], float64[:], float64[:], float, float)
# pythran export haversine(float64[:], float64[:], float64[:], float64[:])
# pythran export softmax(float32[:, :])
# pythran export mandelbrot(float64[:], float64[:], int)
# pythran export sigma_clip(float64[:], float, int)
# pythran export spmv(int64[:], int32[:], float64[:], float64[:])
# pythran export bilinear(float64[:, :], float64[:], float64[:])
# pythran export deposit(float64[:], float64[:], int)


def normal_cdf(d):
    k = 1.0 / (1.0 + 0.2316419 * abs(d))
    series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
    tail = 0.3989422804014327 * np.exp(-0.5 * d * d) * series
    return 1.0 - tail if d > 0 else tail


def black_scholes(spot, strike, years, rate, volatility):
    call, put = np.empty_like(spot), np.empty_like(spot)
    # omp parallel for
    for i in prange(len(spot)):
        spread = volatility * np.sqrt(years[i])
        d1 = (np.log(spot[i] / strike[i]) + (rate + 0.5 * volatility**2) * years[i]) / spread
        discounted = strike[i] * np.exp(-rate * years[i])
        price = spot[i] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
        call[i] = price
        put[i] = price - spot[i] + discounted
    return call, put


def haversine(lat1, lon1, lat2, lon2):
    out = np.empty_like(lat1)
    # omp parallel for
    for i in prange(len(out)):
        across = np.cos(lat1[i]) * np.cos(lat2[i]) * np.sin((lon2[i] - lon1[i]) / 2) ** 2
        a = np.sin((lat2[i] - lat1[i]) / 2) ** 2 + across
        out[i] = 2 * 6371.0 * np.arctan2(np.sqrt(a), np.sqrt(1 - a))
    return out


def softmax(x):
    out = np.empty_like(x)
    # omp parallel for
    for i in prange(x.shape[0]):
        top = x[i, 0]
        for j in range(x.shape[1]):
            top = max(top, x[i, j])
        total = np.float32(0)
        for j in range(x.shape[1]):
            e = np.exp(x[i, j] - top)
            out[i, j] = e
            total += e
        for j in range(x.shape[1]):
            out[i, j] /= total
    return out


def mandelbrot(xs, ys, steps):
    count = np.empty((len(ys), len(xs)), dtype=np.int64)
    # omp parallel for
    for i in prange(len(ys)):
        for j in range(len(xs)):
            re, im, n = 0.0, 0.0, 0
            while n < steps and re * re + im * im < 4.0:
                re, im = re * re - im * im + xs[j], 2 * re * im + ys[i]
                n += 1
            count[i, j] = n
    return count


def moments(x, n):
    total = 0.0
    # omp parallel for reduction(+:total)
    for i in prange(n):
        total += x[i]
    mean = total / n
    squares = 0.0
    # omp parallel for reduction(+:squares)
    for j in prange(n):
        squares += (x[j] - mean) ** 2
    return mean, np.sqrt(squares / n)


def keep_near(x, n, mean, reach, kept):
    count = 0
    for i in range(n):
        if abs(x[i] - mean) < reach:
            kept[count] = x[i]
            count += 1
    return count


def sigma_clip(x, sigmas, rounds):
    kept = np.empty_like(x)
    n = len(x)
    mean, deviation = moments(x, n)
    for turn in range(rounds):
        n = keep_near(kept if turn else x, n, mean, sigmas * deviation, kept)
        mean, deviation = moments(kept, n)
    return mean, deviation, n


def spmv(starts, columns, values, x):
    y = np.empty(len(starts) - 1)
    # omp parallel for
    for i in prange(len(y)):
        total = 0.0
        for k in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            total += values[k] * x[np.uint32(columns[k])]
        y[i] = total
    return y


def bilinear(image, y, x):
    out = np.empty_like(y)
    # omp parallel for
    for k in prange(len(y)):
        i = min(max(int(np.floor(y[k])), 0), image.shape[0] - 2)
        j = min(max(int(np.floor(x[k])), 0), image.shape[1] - 2)
        dy, dx = y[k] - i, x[k] - j
        top = image[i, j] * (1 - dx) + image[i, j + 1] * dx
        bottom = image[i + 1, j] * (1 - dx) + image[i + 1, j + 1] * dx
        out[k] = top * (1 - dy) + bottom * dy
    return out


def deposit(position, charge, cells):
    pieces = 16
    partial = np.zeros((pieces, cells))
    # omp parallel for
    for piece in prange(pieces):
        for k in range(piece * len(position) // pieces, (piece + 1) * len(position) // pieces):
            x = position[k] * cells
            left = int(np.floor(x))
            share = x - left
            if not 0 <= left < cells:
                left %= cells
            partial[piece, left] += charge[k] * (1 - share)
            partial[piece, left + 1 if left + 1 < cells else 0] += charge[k] * share
    return partial.sum(axis=0)
