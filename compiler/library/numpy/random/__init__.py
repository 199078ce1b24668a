"""`numpy.random.default_rng`, with NumPy's own streams."""
