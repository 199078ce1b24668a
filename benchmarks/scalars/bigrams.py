"""Counting in a dict: how many different pairs of neighbouring tokens there are, and the count of the commonest."""

import msc


@msc.export("i64[n]")
def bigrams(tokens):
    counts = {}
    for i in range(len(tokens) - 1):
        pair = (tokens[i], tokens[i + 1])
        counts[pair] = counts.get(pair, 0) + 1
    return len(counts), max(counts.values())


def inputs(rng):
    return (rng.zipf(1.3, 500_000) % 5000,)
