"""Plain programs on scalars and containers, laid out as those in `benchmarks.kernels` are."""
