"""An f64 product, scaled and added in place."""

import msc


@msc.export("float, f64[m, k], f64[k, n], float, f64[m, n]")
def gemm(alpha, a, b, beta, c):
    c[:] = alpha * a @ b + beta * c


def inputs(rng):
    return 1.5, rng.random((700, 800)), rng.random((800, 750)), 1.2, rng.random((700, 750))
