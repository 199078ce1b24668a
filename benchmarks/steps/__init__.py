"""Training steps. Each file has a `net`, exports a step of its own name that gives the loss, and has `inputs(rng)`."""
