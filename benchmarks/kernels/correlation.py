"""An f64 product with work around it: the correlations between columns."""

import msc


@msc.export("f64[m, n]")
def correlation(data):
    z = (data - data.mean(axis=0)) / data.std(axis=0)
    return z.T @ z / len(data)


def inputs(rng):
    return (rng.normal(size=(2000, 600)),)
