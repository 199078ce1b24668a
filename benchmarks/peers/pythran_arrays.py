"""Elementary functions for Pythran, which gives xsimd only whole-array expressions: here, of small blocks."""

import numpy as np

# pythran export black_scholes(float64[:], float64[:], float64[:], float, float)
# pythran export haversine(float64[:], float64[:], float64[:], float64[:])
# pythran export softmax(float32[:, :])

BLOCK = 1024


def normal_cdf(d):
    k = (1.0 / (1.0 + 0.2316419 * np.abs(d))).copy()
    series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
    tail = (0.3989422804014327 * np.exp(-0.5 * d * d) * series).copy()
    for i in range(len(d)):
        tail[i] = 1.0 - tail[i] if d[i] > 0 else tail[i]
    return tail


def black_scholes(spot, strike, years, rate, volatility):
    call, put = np.empty_like(spot), np.empty_like(spot)
    # omp parallel for
    for i in range(0, len(spot), BLOCK):
        s, k, t = spot[i : i + BLOCK], strike[i : i + BLOCK], years[i : i + BLOCK]
        spread = (volatility * np.sqrt(t)).copy()
        d1 = ((np.log(s / k) + (rate + 0.5 * volatility**2) * t) / spread).copy()
        discounted = (k * np.exp(-rate * t)).copy()
        n1, n2 = normal_cdf(d1), normal_cdf((d1 - spread).copy())
        for j in range(len(d1)):
            price = s[j] * n1[j] - discounted[j] * n2[j]
            call[i + j] = price
            put[i + j] = price - s[j] + discounted[j]
    return call, put


def haversine(lat1, lon1, lat2, lon2):
    out = np.empty(len(lat1))
    # omp parallel for
    for i in range(0, len(lat1), BLOCK):
        north = np.sin(0.5 * (lat2[i : i + BLOCK] - lat1[i : i + BLOCK])).copy()
        east = np.sin(0.5 * (lon2[i : i + BLOCK] - lon1[i : i + BLOCK])).copy()
        cosines = (np.cos(lat1[i : i + BLOCK]) * np.cos(lat2[i : i + BLOCK])).copy()
        a = np.empty(len(north))
        for j in range(len(north)):
            term: float = north[j] ** 2 + cosines[j] * east[j] ** 2
            a[j] = term
        angles = np.arctan2(np.sqrt(a), np.sqrt(1.0 - a)).copy()
        for j in range(len(north)):
            distance: float = 2 * 6371.0 * angles[j]
            out[i + j] = distance
    return out


def softmax(x):
    out = np.empty_like(x)
    # omp parallel for
    for i in range(len(x)):
        top = x[i, 0]
        for j in range(x.shape[1]):
            top = max(top, x[i, j])
        e = np.exp(x[i] - top).copy()
        total = e.sum()
        for j in range(x.shape[1]):
            out[i, j] = e[j] / total
    return out
