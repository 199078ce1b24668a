"""Plain NumPy kernels. Each file exports a function of its own name, and has `inputs(rng)` to make its arguments."""
