"""An elementwise chain of trigonometry: great-circle distances."""

import numpy as np

import msc


@msc.export("f64[n], f64[n], f64[n], f64[n]")
def haversine(lat1, lon1, lat2, lon2):
    a = np.sin((lat2 - lat1) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6371.0 * np.arctan2(np.sqrt(a), np.sqrt(1 - a))


def inputs(rng):
    n = 1_000_000
    return rng.uniform(-1.5, 1.5, n), rng.uniform(-3, 3, n), rng.uniform(-1.5, 1.5, n), rng.uniform(-3, 3, n)
