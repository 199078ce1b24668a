"""Containers on the heap whose items have several types, as NumPy and the transforms see them."""

import numpy as np

import msc


def from_text(text):
    rows = [line.split() for line in text.splitlines()]
    return np.array(rows, float), np.asarray(rows[0], dtype=np.int32), np.array(["1e3", "nan"], np.float32)


def columns_of_records(n):
    records = [{"id": i, "name": f"p{i}", "place": np.full(2, i, np.float32), "mass": i / 2} for i in range(n)]
    ids, places = ([record[key] for record in records] for key in ("id", "place"))
    pairs, table = [(at, at) for at in ids], [[at, n] if at < 3 else [at, 0.5] for at in ids]
    return (
        np.arange(9)[ids],
        np.array(pairs),
        np.array(table),
        np.array(ids),
        np.stack(places),
        np.zeros(records[-1]["id"]),
    )


def over_leaves(function, first, *others):
    if isinstance(first, dict):
        return {key: over_leaves(function, first[key], *[other[key] for other in others]) for key in first}
    return function(first, *others)


def descent_on_a_nest(x, steps):
    """The loop moves the dicts to the heap, where their values have several types."""
    nest = {"layer": {"w": x}, "gain": 2.0}
    for _ in range(steps):
        slopes = msc.grad(lambda p: (p["layer"]["w"] ** 2).sum() * p["gain"])(nest)
        nest = over_leaves(lambda p, slope: p - 0.25 * slope, nest, slopes)
    return nest["layer"]["w"], nest["gain"]


def descent_on_a_nest_expected(x, steps):
    gain = 2.0
    for _ in range(steps):
        x, gain = x - 0.5 * gain * x, gain - 0.25 * float((x**2).sum())
    return x, gain


CASES = [
    *[(from_text, text) for text in ("1 2\n3 -4.5", "1.5", "1 x")],
    *[(columns_of_records, n) for n in (3, 4)],
    (descent_on_a_nest, np.arange(3.0), 2),
]
